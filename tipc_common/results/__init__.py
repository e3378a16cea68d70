"""The files that a step leaves in its results folder, stated once for writer and reader.

docs/own-model.md describes them for users.
"""

FOLDER_VARIABLE = "TIPC_RESULTS"

METRICS = "metrics.json"
RUNTIME = "runtime.json"
OUTPUTS = "outputs.json"
SAMPLES = "samples.csv"
COMPARED = "compared.csv"
CURVE = "curve.csv"
TENSORS = "tensors.npz"
PICTURES = "pictures.zip"
FILES = (METRICS, RUNTIME, OUTPUTS, SAMPLES, COMPARED, CURVE, TENSORS, PICTURES)
TRACE = "trace"  # a folder, which the probe writes

SAMPLE_COLUMNS = ("id", "label", "text", "confidence", "correct")
COMPARED_COLUMNS = ("label", "text")
STEP_COLUMN = "step"
IDS = "ids"  # the array of TENSORS that names the samples

OUTPUTS_FORMAT = 1
GREEDY = "greedy"


def picture_name(row: int) -> str:
    """In PICTURES, for a row of SAMPLES, counted from 0."""
    return f"{row}.jpg"
