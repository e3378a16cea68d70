"""A classic config to the steps that TIPC's shell driver would run, in its order."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product, zip_longest
from math import prod
from pathlib import Path
from typing import NamedTuple

from harness.plan.classic.config import ClassicConfig
from harness.plan.classic.lines import Line
from harness.plan.classic.matrix import cells
from harness.plan.model import LAUNCHER, MAX_STEPS, DriverEntry, Request, Step, safe_name
from tipc_common.errors import InputError, nearest

AMP = ["Global.use_amp=True", "Global.scale_loss=1024.0", "Global.use_dynamic_loss_scaling=True"]
HOUR = 3600
LITE_TIMEOUT = 2 * HOUR
WHOLE_TIMEOUT = 14 * 24 * HOUR
EXPORTED_FILES = ("**/inference.*", "**/*.pdmodel", "**/*.pdiparams", "**/*.onnx")


class Devices(NamedTuple):
    hosts: str
    text: str
    ids: tuple[int, ...]  # empty for -1, the CPU
    use_gpu: str = ""


CPU = Devices("", "-1", (), "False")


class Trainer(NamedTuple):
    name: str
    train: list[str]
    export: list[str]
    quantised: bool = False


@dataclass(frozen=True)
class _Chain:
    """What the steps that share one model have in common."""

    name: str
    workspace: str
    devices: Devices


def _combinations(*lines: Line) -> int:
    return prod(len(line.items) for line in lines)


class ClassicPlanner:
    def __init__(self, config: ClassicConfig, request: Request, suite: str, cwd: Path) -> None:
        self.config = config
        self.mode = request.mode
        self.on_cpu = request.on_cpu
        self.suite = suite
        self.cwd = cwd
        self.model = config.model_name.value
        self.python = config.python.script()
        if not self.model or not self.python:
            raise (config.python if self.model else config.model_name).error("it needs a value")
        self.folder = f"./test_tipc/output/{self.model}/{self.mode}"
        self.names: Counter[str] = Counter()

    def steps(self) -> list[Step]:
        config = self.config
        whole_infer = self.mode == "whole_infer"
        if whole_infer:
            chains = _combinations(config.infer_models)
        else:
            chains = _combinations(config.gpu_list, config.autocast, config.trainer_list)
        engines = max(
            _combinations(config.mkldnn, config.cpu_threads), _combinations(config.tensorrt)
        )
        matrix = engines * _combinations(config.infer_use_gpu, config.infer_batch, config.precision)
        if chains * (3 + matrix) > MAX_STEPS:
            raise InputError(f"{config.path} expands past the limit of {MAX_STEPS:,} steps")
        return list(self._whole_infer() if whole_infer else self._trainings())

    def _step(self, chain: _Chain, stage: str, words: list[str], log: str, cell: str = "") -> Step:
        name = safe_name("-".join(filter(None, (stage, chain.name, cell))))
        self.names[name] += 1
        first = stage == ("export" if self.mode == "whole_infer" else "train")
        products: tuple[str, ...] = ()
        if stage == "export":
            products = ("**/*",) if first else EXPORTED_FILES
        return Step(
            self.suite,
            name if self.names[name] == 1 else f"{name}-{self.names[name]}",
            stage,
            (*self.python, *words),
            self.cwd,
            any_gpus=False,
            timeout_s=LITE_TIMEOUT if self.mode == "lite_train_lite_infer" else WHOLE_TIMEOUT,
            labels={"model": chain.name},
            driver=DriverEntry(self.model, self.folder, log, chain.workspace, first, products),
        )

    def _device_entries(self) -> list[Devices]:
        line = self.config.gpu_list
        wishes = self.config.train_use_gpu.items[: len(line.items)]
        entries = []
        for entry, wish in zip_longest(line.items, wishes, fillvalue=""):
            hosts, _, text = entry.rpartition(";")
            if not re.fullmatch(r"-1|\d+(,\d+)*", text):
                raise line.error(f"{entry!r} is not -1, GPU numbers, or HOSTS;GPU numbers")
            ids = () if text == "-1" else tuple(map(int, text.split(",")))
            entries.append(Devices(hosts, text, ids, wish))
        if not self.on_cpu:
            return entries
        # On the CPU, all the entries of this machine would be the same training.
        return list(dict.fromkeys(entry if entry.hosts else CPU for entry in entries))

    def _trainer(self, name: str) -> Trainer:
        config = self.config
        for lines in config.special:
            if name == lines.train.key:
                return Trainer(name, lines.train.script(), lines.export.script(), lines.quantised)
        normal = Trainer(name, config.normal.train.script(), config.normal.export.script())
        if config.to_static and name == config.to_static.key:
            return normal._replace(train=normal.train + config.to_static.script())
        known = {config.normal.train.key, config.spare_trainer.key, "norm_train", "to_static_train"}
        if name in known:
            return normal
        known = {*known, *(lines.train.key for lines in config.special)} - {"null"}
        raise config.trainer_list.error(f"no trainer named {name!r}. {nearest(name, known)}")

    def _trainings(self) -> Iterator[Step]:
        trainers = [self._trainer(name) for name in self.config.trainer_list.items]
        casts = self.config.autocast.items
        for devices, cast, trainer in product(self._device_entries(), casts, trainers):
            if trainer.train:
                yield from self._training(devices, cast, trainer)

    def _train_words(self, devices: Devices, cast: str, trainer: Trainer, run: str) -> list[str]:
        config = self.config
        words = []
        if devices.hosts:
            words = [*LAUNCHER, f"--ips={devices.hosts}", f"--gpus={devices.text}"]
        elif len(devices.ids) > 1:
            words = [*LAUNCHER, f"--gpus={devices.text}"]
        words += trainer.train + config.train_use_gpu.option(devices.use_gpu)
        words += config.save_model_dir.option(run)
        epochs = config.epochs.for_mode(self.mode)
        start = config.pretrained_model.option()
        words += start + epochs if devices.hosts else epochs + start
        words += config.train_batch.for_mode(self.mode)
        if cast == "amp":
            words += AMP
        return words + config.train_option.option()

    def _training(self, devices: Devices, cast: str, trainer: Trainer) -> Iterator[Step]:
        config = self.config
        name = f"{trainer.name}_gpus_{devices.text}_autocast_{cast}"
        nodes = f"{self.folder}/{name}_nodes_{devices.hosts.count(',') + 1}"
        run = nodes if devices.hosts else f"{self.folder}/{name}"
        chain = _Chain(name, run, devices)
        weights = f"{run}/{config.checkpoint_name.value}"
        gpus = () if devices.use_gpu.lower() in ("false", "cpu") else devices.ids
        words = self._train_words(devices, cast, trainer, run)
        train = self._step(chain, "train", words, f"{run}.log")
        yield replace(train, gpus=gpus, ranks=max(len(devices.ids), 1), hosts=devices.hosts)
        if words := config.eval_script.script():
            words += config.pretrained_model.option(weights)
            words += config.train_use_gpu.option(devices.use_gpu) + config.eval_option.option()
            evaluation = self._step(chain, "eval", words, f"{nodes}_eval.log")
            yield replace(evaluation, needs=(train.name,), gpus=gpus[:1])
        if trainer.export:
            words = trainer.export + config.export_weights.option(weights)
            words += config.export_dir.option(run)
            export = self._step(chain, "export", words, f"{nodes}_export.log")
            yield replace(export, needs=(train.name,))
            inner = config.inference_dir.value
            model = run if inner in ("null", "##") else f"{run}/{inner}"
            images = config.train_images.value
            yield from self._matrix(chain, model, images, str(trainer.quantised), (export.name,))

    def _whole_infer(self) -> Iterator[Step]:
        config = self.config
        scripts = dict(enumerate(config.infer_exports.items))
        quantised = dict(enumerate(config.infer_quantised.items))
        for index, model in enumerate(config.infer_models.items):
            chain = _Chain(f"model{index}", model, Devices("", "0", (0,)))
            needs: tuple[str, ...] = ()
            if words := config.infer_exports.script(scripts.get(index, "null")):
                words += config.export_weights.option(model) + config.export_dir.option(model)
                export = self._step(chain, "export", words, f"{self.folder}_export_{index}.log")
                needs = (export.name,)
                yield export
            images = config.images.value
            yield from self._matrix(chain, model, images, quantised.get(index, ""), needs)

    def _matrix(
        self, chain: _Chain, model: str, images: str, quantised: str, needs: tuple[str, ...]
    ) -> Iterator[Step]:
        config = self.config
        script = config.infer_script.script()
        for cell in cells(config, quantised, self.on_cpu) if script else ():
            words = script + cell.before + config.model_dir.option(model)
            words += config.infer_batch.option(cell.labels["batch"]) + config.images.option(images)
            words += config.benchmark.option() + cell.after + config.infer_option.option()
            log = f"python_infer_{cell.device}_gpus_{chain.devices.text}_{cell.log}.log"
            variant = "-".join([cell.device, *(f"{k}_{v}" for k, v in cell.labels.items())])
            step = self._step(chain, "infer", words, f"{self.folder}/{log}", variant)
            threads = cell.labels.get("threads", "")
            yield replace(
                step,
                needs=needs,
                labels={**step.labels, **cell.labels},
                threads=max(int(threads), 1) if threads.isdecimal() else 1,
                gpus=(chain.devices.ids[:1] or (0,)) if cell.device == "gpu" else (),
            )
