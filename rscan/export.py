"""A checkpoint to a static graph: Paddle Inference's, ONNX's, and ONNX's in int8."""

from collections.abc import Iterable
from pathlib import Path

from rscan import runtime
from rscan.checkpoint import Checkpoint, load_checkpoint
from rscan.data.batches import Batch
from rscan.exported import GROUP, ONNX_FILES, write_record
from rscan.spec import ModelSpec
from tipc_common import atomic
from tipc_common.errors import RunError

ONNX_OPSET = 16


def export_model(
    prefix: str | Path,
    spec: ModelSpec,
    folder: Path,
    onnx: bool,
    calibration: Iterable[Batch] | None = None,
) -> None:
    """With `calibration`, an int8 model is written beside the float32 ONNX one."""
    if onnx:
        runtime.require("paddle2onnx")
    with atomic.publishing(folder, GROUP) as draft:
        _save_static(load_checkpoint(prefix), spec, draft)
        if onnx:
            _save_onnx(draft)
        if calibration is not None:
            from rscan.quantise import quantise

            quantise(draft / ONNX_FILES["fp32"], draft / ONNX_FILES["int8"], calibration)
        write_record(draft, spec)


def _save_static(checkpoint: Checkpoint, spec: ModelSpec, folder: Path) -> None:
    runtime.start_paddle(gpu=False)
    import paddle

    from rscan.model.network import trained_network

    network = trained_network(checkpoint, spec)
    del checkpoint
    inputs = [
        paddle.static.InputSpec(
            [None, spec.image_channels, spec.height, spec.max_width], name="image"
        ),
        paddle.static.InputSpec([None], name="valid_ratio"),
    ]
    static = paddle.jit.to_static(network, input_spec=inputs, full_graph=True)
    paddle.jit.save(static, str(folder / GROUP))
    # Paddle does not report a failed write, as on a full disk.
    values = sum(int(parameter.size) for parameter in network.parameters())
    if (folder / "inference.pdiparams").stat().st_size < 4 * values:
        raise RunError(f"the weights were not written whole to {folder.parent}; is the disk full?")


def _save_onnx(folder: Path) -> None:
    import paddle2onnx

    program = next(path for path in folder.iterdir() if path.suffix in (".json", ".pdmodel"))
    # From version 2 on, its default optimiser tries to install packages.
    options = {} if paddle2onnx.__version__.startswith("1.") else {"optimize_tool": "None"}
    paddle2onnx.export(
        str(program),
        str(folder / "inference.pdiparams"),
        str(folder / ONNX_FILES["fp32"]),
        opset_version=ONNX_OPSET,
        verbose=False,
        **options,
    )
