"""The keys of a YAML suite."""

import re
import shlex
from math import ceil, inf
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    TypeAdapter,
    create_model,
    model_validator,
)

from harness.checks import CHECKS, Check
from harness.checks.watch.rules import RuleNames
from harness.plan.model import ALL_MODES, MODES
from harness.text.sets import SetsSection
from tipc_common.errors import nearest
from tipc_common.files.yamlfile import Section, Words

FORMAT = 1
SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}


def _seconds(text: Any) -> float:
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhd]?)", str(text))
    if not match or not float(match[1]):
        raise ValueError("expected a time such as 90s, 5m, 2h or 7d")
    return float(match[1]) * SECONDS[match[2]]


def _seconds_or_never(text: Any) -> float:
    try:
        return inf if text == "never" else _seconds(text)
    except ValueError as error:
        raise ValueError(f"{error}, or never") from None


def _megabytes(text: Any) -> int:
    match = re.fullmatch(r"(?i)(\d+(?:\.\d+)?) ?([MGT])(?:i?B)?", str(text))
    if not match or not float(match[1]):
        raise ValueError("expected a size such as 500M or 16G")
    return ceil(float(match[1]) * 1024 ** "MGT".index(match[2].upper()))


def _mode(name: str) -> str:
    if name not in ALL_MODES:
        raise ValueError(f"no such mode. {nearest(name, ALL_MODES)}")
    return name


def _pattern(text: str) -> str:
    try:
        if re.compile(text).groups != 1:
            raise ValueError("the pattern needs exactly one (group), around the number")
    except re.error as error:
        raise ValueError(f"not a regular expression: {error}") from None
    return text


def _name(text: str) -> str:
    if not re.fullmatch(r"\w[\w.-]{0,99}", text):
        raise ValueError("a name is up to 100 letters, digits, dots, hyphens and underscores")
    return text


def _by_mode(value: Any) -> Any:
    return (
        value
        if isinstance(value, dict)
        else dict.fromkeys(ALL_MODES, "" if value is None else value)
    )


Name = Annotated[str, AfterValidator(_name)]
Mode = Annotated[str, AfterValidator(_mode)]
Count = Annotated[int, Field(ge=1, le=4096)]
Patience = Annotated[float, Field(allow_inf_nan=True), BeforeValidator(_seconds_or_never)]
Split = Annotated[
    tuple[str, ...], BeforeValidator(lambda v: shlex.split(v) if isinstance(v, str) else v)
]
Variable = Annotated[dict[Mode, str | list[str]], BeforeValidator(_by_mode)]


class _OneCheck(Section):
    @model_validator(mode="after")
    def _one(self) -> "_OneCheck":
        if len(self.model_fields_set) != 1:
            raise ValueError("each entry is one check with its settings, as in `speed: {}`")
        return self

    @property
    def check(self) -> Check:
        (kind,) = self.model_fields_set
        check: Check = getattr(self, kind)
        return check


_KINDS: dict[str, Any] = {check.kind: (check | None, None) for check in CHECKS}
CheckEntry: Any = create_model("CheckEntry", __base__=_OneCheck, **_KINDS)


class WatchSection(Section):
    steps: Annotated[int, Field(ge=1)] | None = None
    batches: Annotated[int, Field(ge=1)] | None = None
    ignore: Words = ()
    may_fail: Words = ()


def _watch(value: Any) -> Any:
    """`true` stands for all the defaults."""
    if isinstance(value, dict):
        return value
    try:
        return {} if TypeAdapter(bool).validate_python(value) else None
    except ValueError:
        raise ValueError("expected true, false, or settings such as {steps: 100}") from None


class StageSection(Section):
    """What a YAML suite can say of a classic config's stage, and of any step of its own."""

    timeout: Annotated[float, BeforeValidator(_seconds)] | None = None
    idle_warning: Patience | None = None
    idle_timeout: Patience | None = None
    retries: Annotated[int, Field(ge=0, le=100)] = 0
    threads: Count | Literal["all"] | None = None
    memory: Annotated[int, BeforeValidator(_megabytes)] = 0
    env: dict[Annotated[str, Field(pattern=r"^\w+$")], str] = Field(default_factory=dict)
    watch: Annotated[WatchSection | None, BeforeValidator(_watch)] = None
    allow: RuleNames = ()
    expected_warnings: Words = ()
    requires: Split = ()
    preload: Split | None = None
    reads: Words = ()
    dataset: str = ""
    engine: str = ""
    metrics: dict[str, Annotated[str, AfterValidator(_pattern)]] = Field(default_factory=dict)
    checks: list[CheckEntry] = Field(default_factory=list)


class ResumeSection(Section):
    file: str
    add: Words


class StepSection(StageSection):
    stage: Literal["train", "eval", "export", "infer"] = "eval"
    device: Literal["cpu", "gpu"] | None = None
    ranks: Count | None = None  # by default, one a node
    nodes: Count = 1
    needs: Words = ()
    in_place: bool = False
    on_resume: ResumeSection | None = None

    @model_validator(mode="after")
    def _even_nodes(self) -> "StepSection":
        if (self.ranks or 0) % self.nodes:
            raise ValueError(f"{self.ranks} ranks cannot be shared evenly by {self.nodes} nodes")
        return self


class StepShape(Section):
    """The keys that decide which steps exist. The others are read once their {names} are filled."""

    ignored_keys = frozenset(StepSection.model_fields)
    run: str | list[str]
    modes: tuple[Mode, ...] = ALL_MODES
    matrix: dict[Name, Annotated[list[str], Field(min_length=1)]] = Field(default_factory=dict)
    exclude: list[dict[str, str]] = Field(default_factory=list)
    each_set: bool = False

    @model_validator(mode="after")
    def _excludes_exist(self) -> "StepShape":
        for axis, value in (pair for combination in self.exclude for pair in combination.items()):
            if value not in self.matrix.get(axis, ()):
                raise ValueError(f"exclude names {axis}: {value}, which is not in the matrix")
        return self


class InputSection(Section):
    help: str
    modes: tuple[Mode, ...] = ALL_MODES


class SuiteFile(Section):
    format: Annotated[int, Field(ge=1, le=FORMAT)] = FORMAT
    name: Name | None = None
    cwd: str = "."
    modes: tuple[Mode, ...] = MODES
    tolerances: str | None = None
    vars: dict[Name, Variable] = Field(default_factory=dict)
    public_vars: Words = ()
    preload: Split = ()
    inputs: dict[Name, InputSection] = Field(default_factory=dict)
    sets: SetsSection = SetsSection()
    steps: dict[Name, StepShape] = Field(default_factory=dict)
    classic: str | None = None
    stages: dict[Literal["train", "eval", "export", "infer"], dict[str, Any]] = Field(
        default_factory=dict
    )

    @model_validator(mode="after")
    def _has_work(self) -> "SuiteFile":
        if not self.steps and not self.classic:
            raise ValueError("a suite needs steps, or a classic config")
        if self.stages and not self.classic:
            raise ValueError("stages belong to a classic config; name one with `classic`")
        return self
