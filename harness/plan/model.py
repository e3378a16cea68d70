"""The plan: every step that a call would run, as plain values."""

import os
import re
import zlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from harness.checks.base import Check, Comparison
from harness.isolation.layer import Layer

WHOLE_INFER = "whole_infer"
MODES = ("lite_train_lite_infer", "lite_train_whole_infer", "whole_train_whole_infer", WHOLE_INFER)
BENCHMARK = "benchmark_train"  # only for classic configs, and for suites that list it
ALL_MODES = (*MODES, BENCHMARK)
THROUGHPUT = "ips"  # the metric of a timed training, in samples a second
STAGES = ("train", "eval", "export", "infer")
LAUNCHER = ("-m", "paddle.distributed.launch")
BEST = "best"  # for --baseline
MAX_STEPS = 100_000
VALUE_OPTIONS = (
    *("mode", "case", "device", "data", "python", "threads", "baseline", "against"),
    *("executor", "partition", "account"),
)
OWN_INTERPRETER = re.compile(r"python(3(\.\d+)?)?")


class Reference(NamedTuple):
    """The folder of the commit that --against names."""

    folder: Path

    @property
    def layer(self) -> Path:
        return self.folder / "commit"

    def stand_in(self, golden: Path) -> Path:
        return self.folder / "golden" / f"{zlib.crc32(os.fsencode(golden.parent)):x}" / golden.name


@dataclass(frozen=True)
class Request:
    """What the user asked for. A run stores it, so that the run can be planned again."""

    suites: tuple[str, ...]
    cwd: str
    mode: str = MODES[0]
    case: str | None = None  # of benchmark_train
    device: str = "auto"
    data: str | None = None
    only: tuple[str, ...] = ()
    values: Mapping[str, str] = field(default_factory=dict)
    python: str | None = None
    threads: int | None = None
    baseline: str | None = None
    require_extras: bool = False
    on_cpu: bool = False
    executor: str = "local"
    partition: str | None = None
    account: str | None = None
    against: str | None = None  # the commit that stands in for the stored goldens
    reference_folder: str = ""  # where that commit's files, run and goldens go
    is_reference: bool = False  # this is the run of that commit
    recording: bool = False  # for `golden diff` or `golden update`
    placeholders: bool = False  # for a plan that is only shown: names stand in for missing inputs

    def path(self, given: str) -> Path:
        return Path(os.path.normpath(Path(self.cwd, given)))

    @property
    def reference(self) -> Reference | None:
        return Reference(Path(self.reference_folder)) if self.against else None

    def source_of(self, path: Path) -> Path:
        """Where a suite's file is to be read from."""
        if self.reference and self.is_reference:
            stored = Layer(self.reference.layer).stored(path.resolve())
            return stored if stored.exists() else path
        return path

    def options(self) -> list[str]:
        """The command-line options that ask for this, but for --only."""
        usual = Request((), "")
        words = []
        for name in VALUE_OPTIONS:
            if getattr(self, name) != getattr(usual, name):
                words += [f"--{name}", str(getattr(self, name))]
        if self.require_extras:
            words.append("--require-extras")
        if self.on_cpu:
            words.append("--on-cpu")
        return words + [f"--set={name}={value}" for name, value in self.values.items()]


@dataclass(frozen=True)
class DriverEntry:
    """How TIPC's shell driver would have recorded a step."""

    model: str
    folder: str
    status_file: str  # in that folder; empty for a step that the driver does not have
    log: str
    workspace: str  # the folder of weights and exports that the step uses
    rewrites_workspace: bool = False
    products: tuple[str, ...] = ()  # patterns in the workspace, of which it must write one anew
    other_workspaces: tuple[str, ...] = ()  # that it reads too


@dataclass(frozen=True)
class Step:
    suite: str
    name: str
    stage: str
    argv: tuple[str, ...]
    cwd: Path
    needs: tuple[str, ...] = ()  # steps of this suite whose results it uses
    after: tuple[str, ...] = ()  # keys of steps that must only be out of its way
    env: Mapping[str, str] = field(default_factory=dict)
    gpus: tuple[int, ...] = ()  # places in the caller's list of GPUs; empty on the CPU
    any_gpus: bool = True  # as many as `gpus`, whichever are free
    ranks: int = 1  # on all its nodes together
    nodes: int = 1
    memory_mb: int = 0  # for each node; only a cluster reserves it
    threads: int | None = 1  # None: one a core
    timeout_s: float = 3600
    idle_warning_s: float = 60
    idle_timeout_s: float | None = None  # None: it is ended early only if it cannot go on
    retries: int = 0
    labels: Mapping[str, str] = field(default_factory=dict)  # its place in a matrix
    requires: tuple[str, ...] = ()
    preload: tuple[str, ...] = ()  # modules that it may find imported, as a fork
    hosts: str = ""
    watch: bool = False  # it runs with the probe loaded
    is_watchable: bool = True  # False if a classic config's goldens leave it unwatched
    is_timed: bool = False  # its log tells its throughput
    allow: tuple[str, ...] = ()  # the rules that are waived
    may_fail: tuple[str, ...] = ()  # patterns for the programs of its shell script
    checks: tuple[Check, ...] = ()
    expected_warnings: tuple[str, ...] = ()  # parts of their texts
    log_metrics: Mapping[str, str] = field(default_factory=dict)
    reads: tuple[Path, ...] = ()  # the inputs from which its goldens were made
    dataset: str = ""
    engine: str = ""
    published: float | None = None
    dated_flag: str = ""  # left out where the installed program no longer has it
    resume_file: str = ""
    resume_argv: tuple[str, ...] = ()
    driver: DriverEntry | None = None
    python: str | None = None  # the interpreter that --python names
    # How it sees the disk:
    in_place: bool = False  # though it is watched, it writes to the real files
    sandboxed: bool = False  # it is isolated even if it is not watched
    substitutes: Path | None = None  # a layer of files that it is shown in place of the project's
    inherits: tuple[Path, ...] = ()  # what steps of another run wrote, as if it needed them
    fresh_folder: Path | None = None  # it finds this one absent
    writable: tuple[Path, ...] = ()  # folders of ours in which it writes directly

    @property
    def isolated(self) -> bool:
        """Whether what it writes goes to the run's folder, and not to the real files."""
        return self.sandboxed or (self.watch and not self.in_place and not self.driver)

    def isolate(self, substitutes: Path | None = None) -> "Step":
        """The step for a run of our own, such as one that measures noise or tries a fault."""
        return replace(
            self,
            sandboxed=True,
            retries=0,  # a second try would hide what such a run is there to see
            substitutes=substitutes or self.substitutes,
            fresh_folder=self.workspace
            if self.driver and self.stage == "train"
            else self.fresh_folder,
            driver=None,
        )

    def held_to(self, check: Comparison) -> "Step":
        """With a check against what the probe saw in another step."""
        needs = tuple(dict.fromkeys((*self.needs, check.step or "")))
        return replace(self, checks=(*self.checks, check), needs=needs, watch=True)

    @property
    def key(self) -> str:
        return f"{self.suite}/{self.name}"

    @property
    def needed_keys(self) -> list[str]:
        return [f"{self.suite}/{name}" for name in self.needs]

    @property
    def device(self) -> str:
        return "gpu" if self.gpus else "cpu"

    @property
    def size(self) -> object:
        """All that decides whether there is room for it."""
        return self.threads, self.ranks, self.nodes, self.gpus, self.any_gpus

    @property
    def precision(self) -> str:
        """Classic configs write null for the default."""
        return self.labels.get("precision", "fp32").replace("null", "fp32")

    @property
    def workspace(self) -> Path | None:
        """Where a classic config keeps this step's model, outside the run's folder."""
        return next(iter(self.workspaces), None)

    @property
    def workspaces(self) -> list[Path]:
        names = (self.driver.workspace, *self.driver.other_workspaces) if self.driver else ()
        return [Path(os.path.normpath(self.cwd / name)) for name in names if name]

    @property
    def goldens(self) -> list[Path]:
        return [check.golden_file for check in self.checks if check.golden_file]

    def to_json(self, with_suite: bool) -> dict[str, Any]:
        cards = {"CUDA_VISIBLE_DEVICES": ",".join(map(str, self.gpus))}
        shown = {
            "name": self.key if with_suite else self.name,
            "stage": self.stage,
            "argv": self.argv,
        }
        needs = self.needed_keys if with_suite else self.needs
        return shown | {"env": {**self.env, **cards}, "needs": needs}


class IdleGate(NamedTuple):
    """A gate that the suite declares, and that no step of this plan carries."""

    name: str
    check: str
    reason: str


class Refusal(NamedTuple):
    """Why a config that was found in a folder has no steps."""

    is_malformed: bool  # or else of a kind that cannot run here
    reason: str


@dataclass(frozen=True)
class Suite:
    name: str
    file: Path
    steps: tuple[Step, ...]
    sources: tuple[Path, ...] = ()  # other files that the plan was made from
    tolerances: Path | None = None
    absent_sets: tuple[str, ...] = ()  # those with a published figure that --data lacks
    idle_gates: tuple[IdleGate, ...] = ()
    public_vars: frozenset[str] = frozenset()
    mean_margin: float | None = None
    settable: frozenset[str] = frozenset()
    takes_data: bool = False
    refusal: Refusal | None = None
    warnings: tuple[str, ...] = ()


def safe_name(text: str) -> str:
    """Text that can name a step's folder and log."""
    return re.sub(r"[^\w.,+-]|^\.", "_", text)[:200]


def results_folder(run: Path, key: str) -> Path:
    return run / "steps" / key


def written_folder(run: Path, key: str) -> Path:
    """The layer that holds what an isolated step wrote outside its results folder."""
    return run / "written" / key


def log_file(run: Path, key: str) -> Path:
    return run / "logs" / f"{key}.log"


def idle_file(run: Path, key: str) -> Path:
    """Where a running step is said to be idle, so that the console can tell from any node."""
    return run / "logs" / f"{key}.idle"


def all_steps(suites: Iterable[Suite]) -> list[Step]:
    return [step for suite in suites for step in suite.steps]


def with_followers(steps: Sequence[Step], keys: Collection[str]) -> set[str]:
    """These keys, and those of all steps that need them. `steps` are in the plan's order."""
    affected = set(keys)
    for step in steps:
        if not affected.isdisjoint(step.needed_keys):
            affected.add(step.key)
    return affected


def with_needs(steps: Sequence[Step], keys: Collection[str]) -> set[str]:
    """These keys, and those of all steps that they need. `steps` are in the plan's order."""
    needed = set(keys)
    for step in reversed(steps):
        if step.key in needed:
            needed.update(step.needed_keys)
    return needed
