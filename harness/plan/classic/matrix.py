"""The inference matrix of a classic config, without the cells that TIPC's driver leaves out."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from harness.plan.classic.config import ClassicConfig

DEVICE_WORDS = {"True": "gpu", "gpu": "gpu", "False": "cpu", "cpu": "cpu"}


class Cell(NamedTuple):
    """Its options stand on each side of the model's and the images'."""

    device: str
    before: list[str]
    after: list[str]
    log: str
    labels: dict[str, str]


def _cpu_cells(config: ClassicConfig, flag: list[str], quantised: str) -> Iterator[Cell]:
    axes = config.mkldnn, config.cpu_threads, config.infer_batch, config.precision
    for mkldnn, threads, batch, precision in product(*(line.items for line in axes)):
        if mkldnn == "False" and precision == "fp16":
            continue
        if quantised == "True" and precision != "int8":
            continue
        yield Cell(
            "cpu",
            flag + config.mkldnn.option(mkldnn) + config.cpu_threads.option(threads),
            config.precision.option(precision),
            f"usemkldnn_{mkldnn}_threads_{threads}_precision_{precision}_batchsize_{batch}",
            {"mkldnn": mkldnn, "threads": threads, "batch": batch, "precision": precision},
        )


def _gpu_cells(config: ClassicConfig, flag: list[str], quantised: str) -> Iterator[Cell]:
    axes = config.tensorrt, config.precision, config.infer_batch
    for tensorrt, precision, batch in product(*(line.items for line in axes)):
        lowered = "fp16" in precision or "int8" in precision
        if (quantised == "False" and "int8" in precision) or (lowered and tensorrt == "False"):
            continue
        yield Cell(
            "gpu",
            flag + config.tensorrt.option(tensorrt) + config.precision.option(precision),
            [],
            f"usetrt_{tensorrt}_precision_{precision}_batchsize_{batch}",
            {"tensorrt": tensorrt, "precision": precision, "batch": batch},
        )


def cells(config: ClassicConfig, quantised: str, on_cpu: bool) -> Iterator[Cell]:
    line = config.infer_use_gpu
    wishes = [wish for wish in line.items if wish != "null"]
    for wish in wishes:
        if wish not in DEVICE_WORDS:  # the driver would go on, with less inference than was meant
            raise line.error(f"{wish!r} is none of {', '.join(DEVICE_WORDS)}")
    if on_cpu:
        wishes = ["False" if wish in ("True", "False") else "cpu" for wish in wishes[:1]]
    for wish in wishes:
        of_device = _cpu_cells if DEVICE_WORDS[wish] == "cpu" else _gpu_cells
        yield from of_device(config, line.words(f"{line.key}={wish}"), quantised)
