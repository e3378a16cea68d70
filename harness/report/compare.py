"""Two runs side by side."""

from collections.abc import Iterator

from harness import evidence
from harness.checks.accuracy import changed_rows, paired, paired_p
from harness.checks.verdict import FAILED, Uncheckable
from harness.records import Run, StepRecord
from harness.report.history import statuses
from harness.run.environment import differences, flat

MOST_SAMPLES_LISTED = 15
# Timings never repeat, so only a change past this share is listed.
TIMINGS, TIMING_NOISE = ("fps", "ips"), 0.1


def _shared_steps(a: Run, b: Run) -> list[tuple[StepRecord, StepRecord]]:
    earlier = {step.key: step for step in a.steps if step.finished}
    return [(earlier[step.key], step) for step in b.steps if step.finished and step.key in earlier]


def _verdicts(a: Run, b: Run) -> Iterator[str]:
    for (suite, step, check), then, now in differences(statuses(a), statuses(b)):
        yield f"{suite}/{step} {check}: {then} -> {now}"


def _metrics(a: Run, b: Run) -> Iterator[str]:
    for then, now in _shared_steps(a, b):
        for name in (name for name in now.metrics if name in then.metrics):
            before, after = then.metrics[name], now.metrics[name]
            if abs(after - before) > abs(before) * (TIMING_NOISE if name in TIMINGS else 0):
                yield f"{now.key} {name}: {before:.6g} -> {after:.6g} ({after - before:+.3g})"


def _samples(a: Run, b: Run) -> Iterator[str]:
    for then, now in _shared_steps(a, b):
        files = a.results(then) / "samples.csv", b.results(now) / "samples.csv"
        if not any(file.exists() for file in files):
            continue
        try:
            theirs, ours = map(evidence.read_samples, files)
            before = paired(ours, theirs)
        except Uncheckable as reason:
            yield f"{now.key}: {reason}"
            continue
        wrong, right = changed_rows(ours, before)
        notes = dict.fromkeys(wrong, "newly wrong") | dict.fromkeys(right, "newly right")
        notes |= {
            r: "changed" for r, s in enumerate(ours) if s.text != before[r].text and r not in notes
        }
        if notes:
            p = paired_p(len(wrong), len(right))
            test = f"{len(wrong)} newly wrong, {len(right)} newly right, p = {p:.2g}"
            yield f"{now.key}: {len(notes)} of {len(ours)} changed" + f"; {test}" * bool(
                wrong or right
            )
        for row, note in list(notes.items())[:MOST_SAMPLES_LISTED]:
            label = f", label {ours[row].label!r}" * bool(ours[row].label)
            yield f"  {note}: {ours[row].id}{label}: {before[row].text!r} -> {ours[row].text!r}"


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
    return "\n".join(lines), newly_red
