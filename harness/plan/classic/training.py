"""A config that trains: its trainings, each with its evaluation, export and inference."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import product, zip_longest
from pathlib import Path
from typing import NamedTuple

from harness.plan.classic.config import training_config
from harness.plan.classic.lines import ClassicFile, Line
from harness.plan.classic.matrix import combinations, usually_runs
from harness.plan.classic.planner import Chain, Planner
from harness.plan.classic.positions import check_training_positions
from harness.plan.model import LAUNCHER, WHOLE_INFER, Request, Step
from tipc_common.errors import nearest

AMP = ["Global.use_amp=True", "Global.scale_loss=1024.0", "Global.use_dynamic_loss_scaling=True"]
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


class TrainingPlanner(Planner):
    training_suffix = ""  # tells apart trainings that share a folder

    def __init__(self, file: ClassicFile, request: Request, cwd: Path) -> None:
        super().__init__(file, request, cwd)
        self.config = training_config(file)

    @staticmethod
    def checked(file: ClassicFile) -> ClassicFile:
        check_training_positions(file)
        return file

    def _steps(self) -> Iterator[Step]:
        config = self.config
        whole_infer = self.mode == WHOLE_INFER
        if whole_infer:
            chains = combinations(config.infer_models)
        else:
            chains = combinations(config.gpu_list, config.autocast, config.trainer_list)
        self._check_size(chains * (3 + config.inference.size))
        return self._whole_infer() if whole_infer else self._trainings()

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

    def _for_mode(self, line: Line) -> list[str]:
        words = line.for_mode(self.mode)
        if not words and line.value.isdecimal():
            advice = f"write {self.mode}={line.value}"
            self.warnings[f"{line.place}: a value with no mode is left out; {advice}"] = None
        return words

    def _train_words(self, devices: Devices, cast: str, trainer: Trainer, run: str) -> list[str]:
        config = self.config
        words = []
        if devices.hosts:
            words = [*LAUNCHER, f"--ips={devices.hosts}", f"--gpus={devices.text}"]
        elif len(devices.ids) > 1:
            words = [*LAUNCHER, f"--gpus={devices.text}"]
        words += trainer.train + config.train_use_gpu.option(devices.use_gpu)
        words += config.save_model_dir.option(run)
        epochs = self._for_mode(config.epochs)
        start = config.pretrained_model.option()
        words += start + epochs if devices.hosts else epochs + start
        words += self._for_mode(config.train_batch)
        if cast == "amp":
            words += AMP
        return words + config.train_option.option()

    def _training(self, devices: Devices, cast: str, trainer: Trainer) -> Iterator[Step]:
        config = self.config
        name = f"{trainer.name}_gpus_{devices.text}_autocast_{cast}"
        nodes = f"{self.folder}/{name}_nodes_{devices.hosts.count(',') + 1}"
        run = nodes if devices.hosts else f"{self.folder}/{name}"
        chain = Chain(name, run, next(iter(devices.ids), 0))
        weights = f"{run}/{config.checkpoint_name.value}"
        gpus = () if devices.use_gpu.lower() in ("false", "cpu") else devices.ids
        argv = self.python + self._train_words(devices, cast, trainer, run)
        train = self._step(chain, "train", argv, f"{run}.log", self.training_suffix, rewrites=True)
        yield replace(train, gpus=gpus, ranks=max(len(devices.ids), 1), hosts=devices.hosts)
        if words := config.eval_script.script():
            words += config.pretrained_model.option(weights)
            words += config.train_use_gpu.option(devices.use_gpu) + config.eval_option.option()
            evaluation = self._step(chain, "eval", self.python + words, f"{nodes}_eval.log")
            yield replace(evaluation, needs=(train.name,), gpus=gpus[:1])
        if trainer.export:
            words = self.python + trainer.export + config.export_weights.option(weights)
            words += config.export_dir.option(run)
            export = self._step(
                chain, "export", words, f"{nodes}_export.log", products=EXPORTED_FILES
            )
            yield replace(export, needs=(train.name,))
            inner = config.inference_dir.value
            model = run if inner in ("null", "##") else f"{run}/{inner}"
            images = config.train_images.value
            yield from self._matrix(
                chain, devices.text, model, images, str(trainer.quantised), (export.name,)
            )

    def _whole_infer(self) -> Iterator[Step]:
        config = self.config
        scripts = dict(enumerate(config.infer_exports.items))
        quantised = dict(enumerate(config.infer_quantised.items))
        for index, model in enumerate(config.infer_models.items):
            chain = Chain(f"model{index}", model)
            needs: tuple[str, ...] = ()
            if words := config.infer_exports.script(scripts.get(index, "null")):
                words += config.export_weights.option(model) + config.export_dir.option(model)
                log = f"{self.folder}_export_{index}.log"
                argv = self.python + words
                export = self._step(chain, "export", argv, log, rewrites=True, products=("**/*",))
                needs = (export.name,)
                yield export
            images = config.inference.images.value
            yield from self._matrix(chain, "0", model, images, quantised.get(index, ""), needs)

    def _matrix(
        self,
        chain: Chain,
        gpus: str,
        model: str,
        images: str,
        quantised: str,
        needs: tuple[str, ...],
    ) -> Iterator[Step]:
        lines = self.config.inference
        for cell in lines.cells(self.on_cpu):
            if usually_runs(cell, quantised):
                log = f"python_infer_{cell.device}_gpus_{gpus}_{cell.log}.log"
                yield self._inference(chain, cell, lines.words(cell, model, images), log, needs)
