"""A classic config to the steps that TIPC's shell driver would run, in its order.

Bare numbers in this file are the config's lines; docs/classic.md lists them.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from math import prod
from pathlib import Path
from typing import Any, NamedTuple

from harness.suite.classic_file import ClassicFile
from harness.suite.plan import LAUNCHER, MOST_STEPS, DriverEntry, Step, safe_name
from tipc_common.errors import InputError, nearest

AMP = ["Global.use_amp=True", "Global.scale_loss=1024.0", "Global.use_dynamic_loss_scaling=True"]
DEVICE_WORDS = {"True": "gpu", "gpu": "gpu", "False": "cpu", "cpu": "cpu"}
HOUR = 3600
LITE_TIMEOUT, WHOLE_TIMEOUT = 2 * HOUR, 14 * 24 * HOUR


class Devices(NamedTuple):
    hosts: str
    text: str
    ids: tuple[int, ...]  # empty for -1, the CPU


class Trainer(NamedTuple):
    name: str
    train: list[str]
    export: list[str]
    quantised: bool


@dataclass(frozen=True)
class _Chain:
    """What the steps that share one model have in common."""

    name: str
    workspace: str
    devices: Devices


class ClassicPlanner:
    def __init__(self, file: ClassicFile, mode: str, suite: str, cwd: Path) -> None:
        self.file, self.mode, self.suite, self.cwd = file, mode, suite, cwd
        self.model, self.python = file[2].value, file.script(3)
        if not self.model or not self.python:
            raise file.error(3 if self.model else 2, "this line needs a value")
        self.folder = f"./test_tipc/output/{self.model}/{mode}"
        self.names: Counter[str] = Counter()

    def steps(self) -> list[Step]:
        def size(*positions: int) -> int:
            return prod(len(self.file.items(position)) for position in positions)

        chains = size(37) if self.mode == "whole_infer" else size(4, 6, 15)
        if chains * (3 + size(41, 44, 46) * max(size(42, 43), size(45))) > MOST_STEPS:
            raise InputError(f"{self.file.path} expands past the limit of {MOST_STEPS:,} steps")
        return list(self._whole_infer() if self.mode == "whole_infer" else self._trainings())

    def _step(
        self, chain: _Chain, stage: str, words: list[str], log: str, variant: str = "", **rest: Any
    ) -> Step:
        name = safe_name("-".join(filter(None, (stage, chain.name, variant))))
        self.names[name] += 1
        first = stage == ("export" if self.mode == "whole_infer" else "train")
        return Step(
            self.suite,
            name if self.names[name] == 1 else f"{name}-{self.names[name]}",
            stage,
            (*self.python, *words),
            self.cwd,
            any_gpus=False,
            timeout_s=LITE_TIMEOUT if self.mode == "lite_train_lite_infer" else WHOLE_TIMEOUT,
            labels={"model": chain.name, **rest.pop("labels", {})},
            driver=DriverEntry(self.model, self.folder, log, chain.workspace, first),
            **rest,
        )

    def _devices(self, entry: str) -> Devices:
        hosts, _, text = entry.rpartition(";")
        if not re.fullmatch(r"-1|\d+(,\d+)*", text):
            raise self.file.error(4, f"{entry!r} is not -1, GPU numbers, or HOSTS;GPU numbers")
        return Devices(hosts, text, () if text == "-1" else tuple(map(int, text.split(","))))

    def _trainer(self, name: str) -> Trainer:
        file, to_static = self.file, self.file.to_static_position()
        for line, export in ((17, 31), (18, 32), (19, 33)):
            if name == file[line].key:
                return Trainer(name, file.script(line), file.script(export), line == 17)
        if to_static and name == file[to_static].key:
            return Trainer(name, file.script(16) + file.script(to_static), file.script(30), False)
        if name == file[21].key:
            return Trainer(name, file.script(21), file.script(35), False)
        if name in (file[16].key, file[20].key, "norm_train", "to_static_train"):
            return Trainer(name, file.script(16), file.script(30), False)
        known = {file[line].key for line in range(16, 22)} - {"null"}
        raise file.error(15, f"no trainer named {name!r}. {nearest(name, known)}")

    def _trainings(self) -> Iterator[Step]:
        file, wishes = self.file, self.file.items(5)
        trainers = [self._trainer(name) for name in file.items(15)]
        for index, entry in enumerate(file.items(4)):
            wish = wishes[index] if index < len(wishes) else ""
            for cast, trainer in product(file.items(6), trainers):
                if trainer.train:
                    yield from self._training(self._devices(entry), wish, cast, trainer)

    def _training(self, devices: Devices, wish: str, cast: str, trainer: Trainer) -> Iterator[Step]:
        file, hosts = self.file, devices.hosts
        name = f"{trainer.name}_gpus_{devices.text}_autocast_{cast}"
        nodes = f"{self.folder}/{name}_nodes_{hosts.count(',') + 1}"
        run = nodes if hosts else f"{self.folder}/{name}"
        chain, weights = _Chain(name, run, devices), f"{run}/{file[11].value}"
        gpus = () if wish.lower() in ("false", "cpu") else devices.ids
        use_gpu, epochs, start = file.option(5, wish), file.for_mode(7, self.mode), file.option(10)
        launcher = []
        if hosts or len(devices.ids) > 1:
            launcher = [*LAUNCHER, *[f"--ips={hosts}"] * bool(hosts), f"--gpus={devices.text}"]
        words = [*launcher, *trainer.train, *use_gpu, *file.option(8, run)]
        words += start + epochs if hosts else epochs + start
        words += file.for_mode(9, self.mode) + AMP * (cast == "amp") + file.option(13)
        ranks = max(len(devices.ids), 1)
        train = self._step(chain, "train", words, f"{run}.log", gpus=gpus, ranks=ranks, hosts=hosts)
        yield train
        if script := file.script(24):
            words = script + file.option(10, weights) + use_gpu + file.option(25)
            log = f"{nodes}_eval.log"
            yield self._step(chain, "eval", words, log, needs=(train.name,), gpus=gpus[:1])
        if trainer.export:
            words = trainer.export + file.option(29, weights) + file.option(28, run)
            export = self._step(chain, "export", words, f"{nodes}_export.log", needs=(train.name,))
            yield export
            inner = file[36].value
            model = run if inner in ("null", "##") else f"{run}/{inner}"
            yield from self._matrix(
                chain, model, file[12].value, str(trainer.quantised), (export.name,)
            )

    def _whole_infer(self) -> Iterator[Step]:
        file = self.file
        scripts, flags = (dict(enumerate(file.items(line))) for line in (38, 39))
        for index, model in enumerate(file.items(37)):
            chain, needs = _Chain(f"model{index}", model, Devices("", "0", (0,))), []
            if script := file.script(38, scripts.get(index, "null")):
                words = script + file.option(29, model) + file.option(28, model)
                export = self._step(chain, "export", words, f"{self.folder}_export_{index}.log")
                needs.append(export.name)
                yield export
            yield from self._matrix(
                chain, model, file[48].value, flags.get(index, ""), tuple(needs)
            )

    def _matrix(
        self, chain: _Chain, model: str, images: str, quantised: str, needs: tuple[str, ...]
    ) -> Iterator[Step]:
        file, script = self.file, self.file.script(40)
        for wish in file.items(41) if script else ():
            device = DEVICE_WORDS.get(wish)
            if device is None:  # the driver would go on, with less inference than was meant
                if wish == "null":
                    continue
                raise file.error(41, f"{wish!r} is none of {', '.join(DEVICE_WORDS)}")
            cases = _cpu_cases if device == "cpu" else _gpu_cases
            for case in cases(file, quantised):
                words = [*script, *file.words(41, f"{file[41].key}={wish}"), *case.before]
                words += file.option(47, model) + file.option(44, case.labels["batch"])
                words += file.option(48, images) + file.option(50) + case.after + file.option(51)
                log = f"python_infer_{device}_gpus_{chain.devices.text}_{case.log}.log"
                variant = "-".join([device, *(f"{k}_{v}" for k, v in case.labels.items())])
                threads = case.labels.get("threads", "")
                yield self._step(
                    *(chain, "infer", words, f"{self.folder}/{log}", variant),
                    needs=needs,
                    labels=case.labels,
                    threads=max(int(threads), 1) if threads.isdecimal() else 1,
                    gpus=(chain.devices.ids[:1] or (0,)) if device == "gpu" else (),
                )


class _Case(NamedTuple):
    """One cell of the inference matrix: its options on each side of the model's and images'."""

    before: list[str]
    after: list[str]
    log: str
    labels: dict[str, str]


def _cpu_cases(file: ClassicFile, quantised: str) -> Iterator[_Case]:
    for mkldnn, threads, batch, precision in product(*map(file.items, (42, 43, 44, 46))):
        if (mkldnn == "False" and precision == "fp16") or (
            quantised == "True" and precision != "int8"
        ):
            continue
        yield _Case(
            file.option(42, mkldnn) + file.option(43, threads),
            file.option(46, precision),
            f"usemkldnn_{mkldnn}_threads_{threads}_precision_{precision}_batchsize_{batch}",
            {"mkldnn": mkldnn, "threads": threads, "batch": batch, "precision": precision},
        )


def _gpu_cases(file: ClassicFile, quantised: str) -> Iterator[_Case]:
    for tensorrt, precision, batch in product(*map(file.items, (45, 46, 44))):
        lowered = "fp16" in precision or "int8" in precision
        if (quantised == "False" and "int8" in precision) or (lowered and tensorrt == "False"):
            continue
        yield _Case(
            file.option(45, tensorrt) + file.option(46, precision),
            [],
            f"usetrt_{tensorrt}_precision_{precision}_batchsize_{batch}",
            {"tensorrt": tensorrt, "precision": precision, "batch": batch},
        )
