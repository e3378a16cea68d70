"""What the planners of all kinds of config share."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from harness.plan.classic.lines import ClassicFile
from harness.plan.classic.matrix import Cell
from harness.plan.model import MAX_STEPS, MODES, DriverEntry, Request, Step, safe_name
from tipc_common.errors import InputError

HOUR = 3600
LITE_TIMEOUT = 2 * HOUR
WHOLE_TIMEOUT = 14 * 24 * HOUR


class Chain(NamedTuple):
    """What the steps that share one model have in common."""

    name: str
    workspace: str
    gpu: int = 0


class Planner(ABC):
    """Its steps are those that the kind's shell driver would run, in that order."""

    only_mode = ""  # if it has one thing to do, whatever mode was asked for
    status_file = "results_python.log"

    def __init__(self, file: ClassicFile, request: Request, cwd: Path) -> None:
        self.file = file
        self.mode = self.only_mode or request.mode
        self.on_cpu = request.on_cpu
        self.cwd = cwd
        self.model = file[2].value
        self.python = file[3].script()
        if not self.model or not self.python:
            raise (file[3] if self.model else file[2]).error("it needs a value")
        self.folder = f"./test_tipc/output/{self.model}/{self.mode}"
        self.warnings: dict[str, None] = {}
        self._names: Counter[str] = Counter()

    @staticmethod
    @abstractmethod
    def checked(file: ClassicFile) -> ClassicFile:
        """The file, if each of its lines is in its place."""

    @abstractmethod
    def _steps(self) -> Iterator[Step]: ...

    def steps(self) -> list[Step]:
        """They belong to no suite yet."""
        return list(self._steps())

    def _check_size(self, steps: int) -> None:
        if steps > MAX_STEPS:
            raise InputError(f"{self.file.path} expands past the limit of {MAX_STEPS:,} steps")

    def _step(
        self,
        chain: Chain,
        stage: str,
        argv: list[str],
        log: str,
        cell: str = "",
        rewrites: bool = False,
        products: tuple[str, ...] = (),
    ) -> Step:
        name = safe_name("-".join(filter(None, (stage, chain.name, cell))))
        self._names[name] += 1
        return Step(
            "",
            name if self._names[name] == 1 else f"{name}-{self._names[name]}",
            stage,
            tuple(argv),
            self.cwd,
            any_gpus=False,
            timeout_s=LITE_TIMEOUT if self.mode == MODES[0] else WHOLE_TIMEOUT,
            labels={"model": chain.name},
            driver=DriverEntry(
                self.model, self.folder, self.status_file, log, chain.workspace, rewrites, products
            ),
        )

    def _inference(
        self, chain: Chain, cell: Cell, words: list[str], log: str, needs: tuple[str, ...]
    ) -> Step:
        step = self._step(chain, "infer", self.python + words, f"{self.folder}/{log}", cell.name)
        threads = cell.labels.get("threads", "")
        return replace(
            step,
            needs=needs,
            labels={**step.labels, **cell.labels},
            threads=max(int(threads), 1) if threads.isdecimal() else 1,
            gpus=(chain.gpu,) if cell.device == "gpu" else (),
        )

    def _float_inference(self, chain: Chain, cell: Cell, words: list[str]) -> Step:
        """The one step that the drivers lack: the model as it was before it was converted."""
        step = self._inference(chain._replace(name=f"float_{chain.name}"), cell, words, "", ())
        assert step.driver
        driver = replace(step.driver, status_file="", workspace="")
        return replace(step, watch=True, driver=driver)
