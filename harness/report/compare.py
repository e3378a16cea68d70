"""Two runs side by side."""

from collections.abc import Iterator

from harness.compare.samples import changed_rows, differing_rows, paired
from harness.compare.statistics import paired_p
from harness.record.environment import differences, flat
from harness.record.run import Run, StepRecord
from harness.report.history import statuses
from harness.verdict import FAILED, Uncheckable
from tipc_common import results
from tipc_common.errors import InputError
from tipc_common.render import printable

MAX_SAMPLES_LISTED = 15
# Timings never repeat, so only a change past this share is listed.
TIMINGS = ("fps", "ips")
TIMING_NOISE = 0.1


def _shared_steps(a: Run, b: Run) -> list[tuple[StepRecord, StepRecord]]:
    earlier = {step.key: step for step in a.steps if step.finished}
    return [(earlier[step.key], step) for step in b.steps if step.finished and step.key in earlier]


def _verdicts(a: Run, b: Run) -> Iterator[str]:
    for (suite, step, check), then, now in differences(statuses(a), statuses(b)):
        yield f"{suite}/{step} {check}: {then} -> {now}"


def _metrics(a: Run, b: Run) -> Iterator[str]:
    for then, now in _shared_steps(a, b):
        for name in (name for name in now.metrics if name in then.metrics):
            before = then.metrics[name]
            after = now.metrics[name]
            if abs(after - before) > abs(before) * (TIMING_NOISE if name in TIMINGS else 0):
                yield f"{now.key} {name}: {before:.6g} -> {after:.6g} ({after - before:+.3g})"


def _samples(a: Run, b: Run) -> Iterator[str]:
    for then, now in _shared_steps(a, b):
        outputs = a.outputs(then), b.outputs(now)
        if not any(side.file(results.SAMPLES).exists() for side in outputs):
            continue
        try:
            ours = outputs[1].samples
            before = paired(ours, outputs[0].samples)
        except (Uncheckable, InputError) as reason:
            yield f"{now.key}: {reason}"
            continue
        wrong, right = changed_rows(ours, before)
        notes = dict.fromkeys(wrong, "newly wrong") | dict.fromkeys(right, "newly right")
        notes |= {r: "changed" for r in differing_rows(ours.texts, before.texts) if r not in notes}
        if notes:
            line = f"{now.key}: {len(notes)} of {len(ours)} changed"
            p = paired_p(len(wrong), len(right))
            test = f"{len(wrong)} newly wrong, {len(right)} newly right, p = {p:.2g}"
            yield f"{line}; {test}" if wrong or right else line
        for row, note in list(notes.items())[:MAX_SAMPLES_LISTED]:
            label = f", label {ours.labels[row]!r}" if ours.labels[row] else ""
            yield f"  {note}: {ours.ids[row]}{label}: {before.texts[row]!r} -> {ours.texts[row]!r}"


def _environment(a: Run, b: Run) -> Iterator[str]:
    moved = list(differences(flat(a.environment), flat(b.environment)))
    moved += [
        change for x, y in _shared_steps(a, b) for change in differences(x.runtime, y.runtime)
    ]
    return (f"{name}: {then} -> {now}" for name, then, now in dict.fromkeys(moved))


def compare_runs(a: Run, b: Run) -> tuple[str, bool]:
    """The comparison as text, and whether any check is newly red."""
    lines = [f"{letter}: {run.folder} ({run.started[:19]})" for letter, run in (("A", a), ("B", b))]
    sections = {
        "Verdicts": _verdicts,
        "Metrics": _metrics,
        "Samples": _samples,
        "Environment": _environment,
    }
    for title, section in sections.items():
        lines += ["", title, *(f"  {line}" for line in list(section(a, b)) or ["no change"])]
    before = statuses(a)
    newly_red = any(now == FAILED != before.get(key) for key, now in statuses(b).items())
    return printable("\n".join(lines)), newly_red
