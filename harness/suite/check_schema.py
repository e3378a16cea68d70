"""The checks that a suite can attach to a step, and their settings."""

from pathlib import Path
from typing import Annotated, ClassVar

from pydantic import Field, model_validator

from tipc_common.yamlfile import Section

Limit = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=1)]
Names = Annotated[tuple[str, ...], Field(min_length=1)]


class Check(Section):
    kind: ClassVar[str]
    step_fields: ClassVar[tuple[str, ...]] = ()  # the settings that name another step

    @property
    def title(self) -> str:
        return self.kind

    @property
    def golden_file(self) -> Path | None:
        return None


class Comparing(Check):
    """A check against a stored golden, or against another step of the same run."""

    step_fields = ("step",)
    golden: Path | None = None
    step: str | None = None

    @model_validator(mode="after")
    def _one_reference(self) -> "Comparing":
        if (self.golden_file is None) == (self.step is None):
            raise ValueError("give either a file or a step to compare with")
        return self

    @property
    def golden_file(self) -> Path | None:
        return self.golden

    @property
    def title(self) -> str:
        return self.kind if self.step is None else f"{self.kind} as {self.step}"


class Metric(Check):
    kind = "metric"
    name: str
    at_least: float | None = None
    at_most: float | None = None

    @model_validator(mode="after")
    def _bounded(self) -> "Metric":
        if self.at_least is None and self.at_most is None:
            raise ValueError("give at_least, at_most or both")
        return self

    @property
    def title(self) -> str:
        return f"metric {self.name}"


class Metrics(Comparing):
    kind = "metrics"
    names: Names
    atol: Limit = 1e-9


class Tensors(Comparing):
    kind = "tensors"
    name: str = "logits"
    atol: Limit | None = None
    tolerance: str | None = None  # the stored one to use, if not that of `name`
    most_ties: Share = 0.05

    @property
    def title(self) -> str:
        return super().title.replace(self.kind, self.name, 1)

    @property
    def arrays(self) -> str:
        return self.name


class Parity(Tensors):
    kind = "parity"
    step: str

    @property
    def title(self) -> str:
        return f"parity with {self.step}"


class Fingerprints(Comparing):
    kind = "fingerprints"
    group: str
    rtol: Limit | None = None

    @property
    def title(self) -> str:
        return f"{self.group} {super().title}"

    @property
    def arrays(self) -> str:
        return f"{self.group}/"


class Curve(Comparing):
    kind = "curve"
    rtol: Limit | None = None


class Samples(Comparing):
    kind = "samples"
    atol: Limit | None = None


class NoWorse(Comparing):
    kind = "no_worse"
    golden: Path | None = Field(None, alias="baseline")
    alpha: Annotated[float, Field(gt=0, le=0.5)] = 0.05


class Identical(Check):
    kind = "identical"
    step_fields = ("step",)
    step: str
    files: Names

    @property
    def title(self) -> str:
        return f"identical to {self.step}"


class Retains(Check):
    kind = "retains"
    step_fields = ("step",)
    step: str
    name: str = "acc"
    share: Annotated[float, Field(gt=0)] = 0.99


class ErrorRatio(Check):
    kind = "error_ratio"
    step_fields = ("exact", "yardstick")
    exact: str
    yardstick: str
    name: str = "logits"
    at_most: Limit = 3


class Speed(Check):
    kind = "speed"
    name: str = "fps"
    margin: Annotated[float, Field(ge=0, lt=1)] = 0.25


class CheckEntry(Section):
    metric: Metric | None = None
    metrics: Metrics | None = None
    tensors: Tensors | None = None
    parity: Parity | None = None
    fingerprints: Fingerprints | None = None
    curve: Curve | None = None
    samples: Samples | None = None
    no_worse: NoWorse | None = None
    identical: Identical | None = None
    retains: Retains | None = None
    error_ratio: ErrorRatio | None = None
    speed: Speed | None = None

    @model_validator(mode="after")
    def _one(self) -> "CheckEntry":
        if len(self.model_fields_set) != 1:
            raise ValueError("each entry is one check with its settings, as in `speed: {}`")
        return self

    @property
    def check(self) -> Check:
        check: Check = getattr(self, next(iter(self.model_fields_set)))
        return check
