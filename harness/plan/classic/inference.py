"""The kinds that start from an exported model: inference only, and post-training quantisation."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

from harness.checks.watch.agrees import Agrees
from harness.plan.classic.lines import ClassicFile
from harness.plan.classic.matrix import Cell, InferenceLines, combinations, cpu_wish, usually_runs
from harness.plan.classic.planner import Chain, Planner
from harness.plan.classic.positions import ANY_KEY, check_positions
from harness.plan.model import WHOLE_INFER, Step
from tipc_common.errors import InputError
from tipc_common.files.yamlfile import read_yaml

MODEL_KEYS = (
    *("infer_model", "infer_export", "infer_quant", "inference", "--use_gpu", "--enable_mkldnn"),
    *("--cpu_threads", "--rec_batch_num", "--use_tensorrt", "--precision", ANY_KEY, "--image_dir"),
)
LAST_KEYS = (ANY_KEY, "--benchmark")
USE_GPU = "Global.use_gpu"


def _log(cell: Cell) -> str:
    return f"python_infer_{cell.device}_{cell.log}.log"


class InferencePlanner(Planner):
    only_mode = WHOLE_INFER

    @staticmethod
    def checked(file: ClassicFile) -> ClassicFile:
        check_positions(file, ("model_name", "python", *MODEL_KEYS), LAST_KEYS)
        return file

    @staticmethod
    def _runs(cell: Cell, quantised: str) -> bool:
        engine = cell.labels["mkldnn" if cell.device == "cpu" else "tensorrt"]
        is_gpu_int8 = cell.device == "gpu" and "int8" in cell.labels["precision"]
        is_left_out = quantised == "True" and (engine == "False" or is_gpu_int8)
        return usually_runs(cell, quantised) and not is_left_out

    def _steps(self) -> Iterator[Step]:
        file = self.file
        models, exports, quantised = file[4], file[5], dict(enumerate(file[6].items))
        lines = InferenceLines.at(file, 7, file[16], file[17], file[18])
        if set(exports.items) - {"null"}:
            raise exports.error("this kind has no keys for an export's weights; write null here")
        self._check_size(combinations(models) * lines.size)
        for index, model in enumerate(models.items):
            for cell in lines.cells(self.on_cpu):
                if self._runs(cell, quantised.get(index, "")):
                    words = lines.words(cell, model, lines.images.value)
                    yield self._inference(
                        Chain(f"model{index}", model), cell, words, _log(cell), ()
                    )


class QuantisationPlanner(Planner):
    only_mode = WHOLE_INFER

    @staticmethod
    def checked(file: ClassicFile) -> ClassicFile:
        if file[2].key == "infer_model" and "kl_quant_params" in file[1].text:
            # The older layout, which PaddleOCR still ships, leaves these four lines out.
            usual = (
                f"model_name:{file.path.resolve().parent.name}",
                "python:python",
                "Global.pretrained_model:",
                "Global.save_inference_dir:",
            )
            added = (file[1]._replace(text=text) for text in usual)
            file = replace(file, lines=(file[1], *added, *file.lines[1:]))
        check_positions(file, ("model_name", "python", ANY_KEY, ANY_KEY, *MODEL_KEYS), LAST_KEYS)
        return file

    def _wants_gpu(self, script: list[str]) -> bool:
        """No line says so: the script takes it from its own config, or from an override."""
        stated = [word.partition("=")[2] for word in script if word.startswith(f"{USE_GPU}=")]
        for flag, value in () if stated else pairwise(script):
            if flag in ("-c", "--config"):
                with suppress(InputError, KeyError, TypeError):
                    stated.append(str(read_yaml(self.cwd / value).data["Global"]["use_gpu"]))
        return bool(stated) and stated[-1].lower() == "true"

    def _quantisation(self, chain: Chain, model: str, script: list[str], index: int) -> Step:
        argv = self.python + script + self.file[4].option(model)
        argv += self.file[5].option(chain.workspace)
        wants_gpu = self._wants_gpu(script)
        argv += [f"{USE_GPU}=False"] if wants_gpu and self.on_cpu else []
        log = f"{self.folder}/{self.mode}_export_{index}.log"
        step = self._step(chain, "export", argv, log, rewrites=True, products=("**/*",))
        gpus = (0,) if wants_gpu and not self.on_cpu else ()
        return replace(step, gpus=gpus, is_watchable=False)

    def _steps(self) -> Iterator[Step]:
        file = self.file
        scripts = dict(enumerate(file[7].items))
        # The driver stops reading before the last three lines.
        lines = InferenceLines.at(file, 9, file.blank(), file.blank(), file.blank())
        images = lines.images.value
        self._check_size(combinations(file[6]) * (1 + 2 * lines.size))
        for index, model in enumerate(file[6].items):
            script = file[7].script(scripts.get(index, "null"))
            chain = Chain(f"model{index}", f"{model}_klquant" if script else model)
            export = [self._quantisation(chain, model, script, index)] if script else []
            yield from export
            floats: dict[str, Step] = {}  # by batch size, as a batch is padded to its widest image
            for cell in lines.cells(self.on_cpu):
                if cell.labels["precision"] != "int8":
                    continue
                batch = cell.labels["batch"]
                if script and batch not in floats:
                    labels = {
                        "mkldnn": "False",
                        "threads": "1",
                        "batch": batch,
                        "precision": "fp32",
                    }
                    plain = Cell("cpu", cpu_wish(cell.wish), labels)
                    words = lines.words(plain, model, images)
                    floats[batch] = self._float_inference(chain, plain, words)
                    yield floats[batch]
                words = lines.words(cell, chain.workspace, images)
                step = self._inference(
                    chain, cell, words, _log(cell), tuple(s.name for s in export)
                )
                yield (
                    step.held_to(Agrees(step=floats[batch].name, quantised=True))
                    if script
                    else step
                )
