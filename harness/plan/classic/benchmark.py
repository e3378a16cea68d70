"""`benchmark_train`: a config's training, with the batches and precisions of its last section."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import NamedTuple

from harness.checks.metrics.speed import Speed
from harness.plan.classic.kinds import Unsupported
from harness.plan.classic.lines import ClassicFile, Line
from harness.plan.classic.matrix import combinations
from harness.plan.classic.training import TrainingPlanner
from harness.plan.model import BENCHMARK, THROUGHPUT, Request, Step
from tipc_common.errors import InputError

SECTION = "train_benchmark_params"
TO_STATIC = "dynamicTostatic"
USUAL_GPUS = 4
_CASE = re.compile(
    rf"(dynamic|{TO_STATIC})_bs(?P<batch>\d+)_(?P<precision>[^_]+)_[^_]+"
    r"_N(?P<nodes>[1-9]\d{0,2})C(?P<cards>[1-9]\d{0,3})"
)


class _Cases(NamedTuple):
    batches: list[str]
    precisions: list[str]
    epochs: str
    gpus: int


def _unless_set(line: Line, value: str) -> Line:
    return line if line.overridden else line.with_value(value)


class BenchmarkPlanner(TrainingPlanner):
    def __init__(self, file: ClassicFile, request: Request, cwd: Path) -> None:
        super().__init__(file, request, cwd)
        if not (first := file.section(SECTION)):
            raise Unsupported(file.path, f"it has no {SECTION} section, which {BENCHMARK} needs")
        self.batches, self.precisions, self.epochs, self.profiler, self.flags = (
            file[first + offset] for offset in range(5)
        )
        self.case = request.case or ""
        if self.case.startswith(TO_STATIC) and not self.config.to_static:
            reason = "it has no to_static_train_benchmark_params section, so it would train eagerly"
            raise Unsupported(file.path, reason)
        self.whole_config = self.config

    def _cases(self) -> _Cases:
        for line, key in ((self.batches, "batch_size"), (self.epochs, "epoch")):
            if not (line.items and all(map(str.isdecimal, line.items))):
                raise line.error(f"expected {key} and a whole number")
        if not self.precisions.items:
            raise self.precisions.error("expected fp_items and a precision")
        epochs = self.epochs.items[0]
        if self.case in ("", TO_STATIC):
            return _Cases(self.batches.items, self.precisions.items, epochs, USUAL_GPUS)
        if not (case := _CASE.fullmatch(self.case)):
            raise InputError(f"{self.case} is no benchmark case, such as dynamic_bs8_fp32_DP_N1C1")
        nodes, cards = int(case["nodes"]), int(case["cards"])
        precision = "amp" if case["precision"] == "fp16" else case["precision"]
        epochs = str(int(epochs) * nodes * cards)
        return _Cases([case["batch"]], [precision], epochs, (cards - 1) // nodes + 1)

    def _variables(self) -> dict[str, str]:
        pairs = [flag.strip().partition("=") for flag in self.flags.value.split(";")]
        return {name: value for name, equals, value in pairs if equals and name.isidentifier()}

    def _case(self, cases: _Cases, batch: str, precision: str, profiled: bool) -> Iterator[Step]:
        config = self.whole_config
        trainers = config.trainer_list
        if self.case.startswith(TO_STATIC):
            trainers = trainers.with_value(re.sub("^norm_train", "to_static_train", trainers.value))
        self.config = replace(
            config,
            gpu_list=_unless_set(config.gpu_list, ",".join(map(str, range(cases.gpus)))),
            autocast=config.autocast.with_value(precision),
            epochs=_unless_set(config.epochs, cases.epochs),
            train_batch=_unless_set(config.train_batch, batch),
            train_option=self.profiler if profiled else self.file.blank(),
            trainer_list=trainers,
            eval_script=self.file.blank(),
            normal=config.normal._replace(export=self.file.blank()),
        )
        size = "".join(self.config.train_batch.for_mode(self.mode)).rpartition("=")[2]
        self.training_suffix = f"bs{size}" + "-profiled" * profiled
        for step in self._trainings():
            step = replace(step, env=self._variables(), is_watchable=False)  # the probe takes time
            is_timed = step.stage == "train" and not profiled
            yield (
                replace(step, is_timed=True, checks=(Speed(name=THROUGHPUT),)) if is_timed else step
            )

    def _steps(self) -> Iterator[Step]:
        cases = self._cases()
        trainings = combinations(self.whole_config.trainer_list, self.whole_config.gpu_list)
        chain = 3 + self.whole_config.inference.size
        self._check_size(len(cases.batches) * len(cases.precisions) * trainings * chain)
        for batch, precision in product(cases.batches, cases.precisions):
            if cases.gpus == 1 and not self.on_cpu and self.profiler.option():
                yield from self._case(cases, batch, precision, profiled=True)
            yield from self._case(cases, batch, precision, profiled=False)
