"""The paddle2onnx kind: exported models are converted, and then run on ONNX Runtime."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from harness.checks.watch.agrees import Agrees
from harness.plan.classic.lines import ClassicFile, Line
from harness.plan.classic.matrix import DEVICE_WORDS, Cell, cpu_wish, device_wishes
from harness.plan.classic.planner import Chain, Planner
from harness.plan.classic.positions import ANY_KEY, check_positions
from harness.plan.model import WHOLE_INFER, Request, Step

KEYS = (
    *("model_name", "python", "2onnx", ANY_KEY, "--model_filename", "--params_filename"),
    *("--det_save_file", ANY_KEY, "--rec_save_file", "--opset_version", "--enable_onnx_checker"),
    *("inference", "--use_gpu", ANY_KEY, ANY_KEY, "--image_dir"),
)
DATED_FLAG = "--enable_dev_version"  # the driver adds it, and paddle2onnx 1.3 refuses it
TABLE_MODELS = ("slanet", "en_table_structure")  # the driver asks for the newer converter for these
# The float model runs on the CPU. A GPU may multiply in TF32, which keeps ten bits.
LIMITS = {"cpu": 1e-3, "gpu": 3e-2}


class _Model(NamedTuple):
    name: str
    source: Line
    target: Line
    flag: Line  # by which the inference script takes it


class ConversionPlanner(Planner):
    only_mode = WHOLE_INFER
    status_file = "results_paddle2onnx.log"

    def __init__(self, file: ClassicFile, request: Request, cwd: Path) -> None:
        super().__init__(file, request, cwd)
        self.folder = f"./test_tipc/output/{self.model}/paddle2onnx"

    @staticmethod
    def checked(file: ClassicFile) -> ClassicFile:
        """The option that the driver adds becomes a last line, so that --set can change it."""
        check_positions(file, KEYS)
        added = file[1]._replace(text=f"{DATED_FLAG}:{file[2].value in TABLE_MODELS}")
        return replace(file, lines=(*file.lines[: len(KEYS) + 1], added))

    def _models(self) -> list[_Model]:
        file = self.file
        both = _Model("det", file[5], file[8], file[15]), _Model("rec", file[9], file[10], file[16])
        models = [model for model in both if model.source.value not in ("", "null")]
        if not models:
            raise file[5].error("it names no model to convert, here or on line 9")
        for line in (file[4], *(model.target for model in models)):
            if line.value in ("", "null"):
                raise line.error("it needs a value")
        return models

    def _conversion(self, model: _Model) -> Step:
        file = self.file
        argv = [*file[4].script(), *model.source.words(f"--model_dir={model.source.value}")]
        argv += file[6].option() + file[7].option()
        argv += model.target.words(f"--save_file={model.target.value}")
        argv += file[11].option() + file[12].option() + file[18].option()
        chain = Chain(model.name, model.target.value)
        log = f"{self.folder}/trans_model_{model.name}.log"
        step = self._step(chain, "export", argv, log, rewrites=True)
        return replace(step, is_watchable=False, dated_flag=DATED_FLAG)

    def _words(self, wish: str, models: list[list[str]]) -> list[str]:
        words = self.file[13].script() + self.file[14].option(wish) + self.file[17].option()
        return words + [word for option in models for word in option]

    def _steps(self) -> Iterator[Step]:
        models = self._models()
        conversions = list(map(self._conversion, models))
        yield from conversions
        wishes = device_wishes(self.file[14], self.on_cpu)
        if not (wishes and self.file[13].script()):
            return
        self._check_size(len(wishes))
        chain = Chain("onnx", models[0].target.value)
        on_cpu = cpu_wish(wishes[0])
        sources = [model.flag.option(model.source.value) for model in models]
        plain = self._float_inference(
            chain._replace(name="model"), Cell("cpu", on_cpu, {}), self._words(on_cpu, sources)
        )
        yield plain
        targets = [model.flag.option(model.target.value) for model in models]
        for wish in wishes:
            cell = Cell(DEVICE_WORDS[wish], wish, {})
            words = [*self._words(wish, targets), "--use_onnx=True"]
            log = f"paddle2onnx_infer_{cell.device}.log"
            step = self._inference(chain, cell, words, log, tuple(s.name for s in conversions))
            assert step.driver
            others = tuple(model.target.value for model in models[1:])
            step = replace(step, driver=replace(step.driver, other_workspaces=others))
            yield step.held_to(Agrees(step=plain.name, rtol=LIMITS[cell.device]))
