"""Where goldens go when no path is given, and the checks that a watched step gets."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from harness.checks import Check
from harness.checks.base import Comparison
from harness.checks.watch.agrees import Agrees
from harness.checks.watch.results import Results
from harness.checks.watch.rules import Rules
from harness.checks.watch.trace import Watch
from harness.plan.model import MODES, Step, safe_name

TOLERANCES = "tolerances.json"


def golden_folder(file: Path, suite: str, mode: str) -> Path:
    folder = file.parent / "golden" / suite
    return folder if mode == MODES[0] else folder.with_name(f"{suite}.{mode}")


def with_default_golden(check: Check, folder: Path, step: str) -> Check:
    if not isinstance(check, Comparison) or check.golden or check.step:
        return check
    suffix = check.golden_suffix or Path(check.result_file).suffix
    name = safe_name(f"{step}.{check.kind}")
    return check.model_copy(update={"golden": folder / f"{name}{suffix}"})


def with_results(step: Step, ignore: tuple[str, ...] = ()) -> Step:
    """Each golden of a trace has one of the results beside it."""
    checks: list[Check] = []
    for check in step.checks:
        checks.append(check)
        if isinstance(check, Watch) and (trace := check.golden):
            golden = trace.with_name(f"{trace.stem.removesuffix('.watch')}.results.json")
            checks.append(Results(golden=golden, trace=trace, ignore=ignore))
    return replace(step, checks=tuple(checks))


def watched(step: Step, folder: Path, ignore: tuple[str, ...] = ()) -> Step:
    checks = step.checks
    if not any(isinstance(check, Watch) for check in checks):
        checks = with_default_golden(Watch(), folder, step.name), *checks
    return with_results(replace(step, watch=True, checks=checks), ignore)


def with_rules(step: Step) -> Step:
    """They are a watched step's last check, whether or not the suite lists them."""
    if not step.watch:
        return step
    listed = [name for check in step.checks if isinstance(check, Rules) for name in check.allow]
    others = (check for check in step.checks if not isinstance(check, Rules))
    return replace(step, checks=(*others, Rules(allow=(*step.allow, *listed))))


def _references(step: Step, earlier: Sequence[Step]) -> Iterator[Step]:
    """The evaluation, and the first inference of its batch size, or else of any.

    Only steps of its own device and precision serve, as another may be skipped or round otherwise.
    """
    if step.precision == "fp32":
        yield from (other for other in earlier if other.stage == "eval")
    alike = [
        other
        for other in earlier
        if other.stage == "infer"
        and (other.device, other.precision) == (step.device, step.precision)
    ]
    same_batch = [other for other in alike if other.labels.get("batch") == step.labels.get("batch")]
    yield from (same_batch or alike)[:1]


def with_agreement(steps: Sequence[Step]) -> Iterator[Step]:
    """Hold each watched inference of a classic config against the others of its model."""
    by_model: dict[str, list[Step]] = defaultdict(list)
    for step in steps:
        earlier = by_model[step.labels["model"]]
        if step.watch and step.stage == "infer":
            is_held = any(isinstance(check, Agrees) for check in step.checks)
            for other in () if is_held else _references(step, earlier):
                step = step.held_to(Agrees(step=other.name))
        if step.watch:
            earlier.append(step)
        yield step
