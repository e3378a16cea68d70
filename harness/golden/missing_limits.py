"""Limits for the checks that have none, from the noise of the steps that they compare."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from harness.checks.base import Comparison
from harness.checks.context import Context, Noise, Outputs
from harness.compare.traces.limits import AMPLIFIED_FACTOR
from harness.golden.tolerances import FACTOR, MIN_NOISE, Tolerances, entry_for, max_noise
from harness.golden.update import recorders
from harness.plan.model import Step, Suite
from harness.verdict import Uncheckable, Verdict
from tipc_common.errors import InputError


@dataclass(frozen=True)
class Unset:
    """A check without a limit, and a step whose noise bears on it."""

    file: Path
    check: Comparison
    key: str
    context: Context

    def between(self, ours: Outputs, reference: Outputs) -> list[Verdict]:
        """Never the check's own comparison, which is the change under test."""
        context = Context(ours, limits=self.context.limits, precision=self.context.precision)
        check = self.check.model_copy(update={"dtype": None})
        with suppress(Uncheckable, InputError):
            return [v for v in check.compare(context, reference) if v.lacks_tolerance]
        return []


def unset_limits(
    suites: Sequence[Suite], context_of: Callable[[Step], Context | None]
) -> Iterator[Unset]:
    """What a lower precision costs is no noise of either step: `tolerances` measures that."""
    makers = {path: found[0][0] for path, found in recorders(suites).items()}
    for suite in suites:
        by_name = {step.name: step for step in suite.steps}
        for step in suite.steps:
            for check in step.checks:
                if not isinstance(check, Comparison) or check.measures_own_limits:
                    continue
                other = makers[check.golden] if check.golden else by_name[check.step or ""]
                context = context_of(step)
                if not (context and suite.tolerances and context_of(other)):
                    continue
                unset = Unset(suite.tolerances, check, step.key, context)
                if other.precision == step.precision and unset.between(
                    context.results, context.results
                ):
                    yield from (Unset(unset.file, check, one.key, context) for one in (step, other))


def measured_limits(
    unset: Sequence[tuple[Unset, Mapping[str, Noise]]],
) -> tuple[dict[Path, Tolerances], list[str]]:
    """The entries for each file, and a line on each limit."""
    seen: dict[tuple[Path, str], list[float]] = defaultdict(list)
    scales: dict[tuple[Path, str], float] = defaultdict(float)
    for one, noises in unset:
        noise = noises[one.key]
        for runs, weight in ((noise.others, 1.0), (noise.amplified, AMPLIFIED_FACTOR / FACTOR)):
            for verdict in (v for run in runs for v in one.between(run, noise.repeat)):
                key = one.file, verdict.tolerance
                seen[key].append(weight * (verdict.observed or 0.0))
                scales[key] = max(scales[key], verdict.detail.get("scale", 1.0))
    entries: dict[Path, Tolerances] = defaultdict(dict)
    lines = []
    for (file, name), errors in seen.items():
        scale = scales[file, name]
        if max(errors) > FACTOR * max_noise(name) * scale:
            lines.append(f"{name} is too chaotic to gate: its noise is {max(errors):.2g}")
            continue
        entry = entries[file][name] = entry_for(errors, FACTOR, MIN_NOISE * scale)
        lines.append(
            f"{name} gets a limit of {entry['limit']:g}, for a noise of {entry['noise']:g}"
        )
    return entries, lines
