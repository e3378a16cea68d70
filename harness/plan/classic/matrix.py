"""The inference matrix of a classic config."""

from collections.abc import Iterator
from itertools import product
from math import prod
from typing import NamedTuple

from harness.plan.classic.lines import ClassicFile, Line

DEVICE_WORDS = {"True": "gpu", "gpu": "gpu", "False": "cpu", "cpu": "cpu"}


class Cell(NamedTuple):
    device: str
    wish: str  # the config's word for the device
    labels: dict[str, str]

    @property
    def name(self) -> str:
        return "-".join([self.device, *(f"{axis}_{value}" for axis, value in self.labels.items())])

    @property
    def log(self) -> str:
        engine = "usemkldnn_{mkldnn}_threads_{threads}"
        name = engine if self.device == "cpu" else "usetrt_{tensorrt}"
        return (name + "_precision_{precision}_batchsize_{batch}").format_map(self.labels)


def device_wishes(line: Line, on_cpu: bool) -> list[str]:
    wishes = [wish for wish in line.items if wish != "null"]
    for wish in wishes:
        if wish not in DEVICE_WORDS:  # the driver would go on, with less inference than was meant
            raise line.error(f"{wish!r} is none of {', '.join(DEVICE_WORDS)}")
    return [cpu_wish(wish) for wish in wishes[:1]] if on_cpu else wishes


def cpu_wish(wish: str) -> str:
    return "False" if wish in ("True", "False") else "cpu"


def combinations(*lines: Line) -> int:
    return prod(len(line.items) for line in lines)


class InferenceLines(NamedTuple):
    script: Line
    use_gpu: Line
    mkldnn: Line
    threads: Line
    batch: Line
    tensorrt: Line
    precision: Line
    model_dir: Line
    images: Line
    second_model: Line
    benchmark: Line
    option: Line

    @classmethod
    def at(cls, file: ClassicFile, first: int, *last_three: Line) -> "InferenceLines":
        """Every kind has the first nine in a row."""
        return cls(*(file[first + offset] for offset in range(9)), *last_three)

    @property
    def size(self) -> int:
        engines = max(combinations(self.mkldnn, self.threads), combinations(self.tensorrt))
        return engines * combinations(self.use_gpu, self.batch, self.precision)

    def cells(self, on_cpu: bool) -> Iterator[Cell]:
        axes = {
            "cpu": ("mkldnn", "threads", "batch", "precision"),
            "gpu": ("tensorrt", "precision", "batch"),
        }
        for wish in device_wishes(self.use_gpu, on_cpu) if self.script.script() else ():
            names = axes[DEVICE_WORDS[wish]]
            for values in product(*(getattr(self, name).items for name in names)):
                yield Cell(DEVICE_WORDS[wish], wish, dict(zip(names, values, strict=True)))

    def words(self, cell: Cell, model: str, images: str) -> list[str]:
        """In the driver's order, which differs between the devices."""
        chosen = {axis: getattr(self, axis).option(value) for axis, value in cell.labels.items()}
        start = self.script.script() + self.use_gpu.words(f"{self.use_gpu.key}={cell.wish}")
        subject = self.model_dir.option(model) + chosen["batch"]
        data = self.images.option(images) + self.benchmark.option()
        second = self.second_model.option()
        if cell.device == "cpu":
            engine = chosen["mkldnn"] + chosen["threads"]
            return (
                start
                + engine
                + subject
                + second
                + data
                + chosen["precision"]
                + self.option.option()
            )
        engine = chosen["tensorrt"] + chosen["precision"]
        return start + engine + subject + data + self.option.option() + second


def usually_runs(cell: Cell, quantised: str) -> bool:
    """Whether the driver of training configs takes this cell. `quantised` is the config's word."""
    precision = cell.labels["precision"]
    if cell.device == "cpu":
        lacks_engine = cell.labels["mkldnn"] == "False" and precision == "fp16"
        return not (lacks_engine or (quantised == "True" and precision != "int8"))
    lowered = "fp16" in precision or "int8" in precision
    lacks_engine = lowered and cell.labels["tensorrt"] == "False"
    return not (lacks_engine or (quantised == "False" and "int8" in precision))
