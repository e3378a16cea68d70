"""What a run would change in the goldens, and changing it."""

import shutil
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from harness.checks.base import Check, Comparison, failure_of
from harness.checks.context import Context
from harness.checks.samples.samples import movement
from harness.golden import provenance, tolerances
from harness.golden.origin import Origins
from harness.golden.provenance import Provenance
from harness.plan.model import Step, Suite, all_steps
from harness.record.run import CONFIG_CHECK, RESULTS_CHECK, Run, StepRecord, is_gate
from harness.verdict import FAILED, SKIPPED, Uncheckable, Verdict
from tipc_common.bundled import INSTALLED_ROOT
from tipc_common.errors import InputError, RunError
from tipc_common.files import atomic

NOT_GOLDENS = (provenance.FILE, tolerances.FILE, "README.md")
TRACKED_METRICS = ("acc", "loss")

Recorder = tuple[Step, Comparison]


@dataclass(frozen=True)
class Judged:
    """A step that finished, against today's goldens."""

    record: StepRecord
    context: Context
    verdicts: Sequence[tuple[Check, list[Verdict]]]

    def verdicts_of(self, check: Check) -> list[Verdict]:
        return next(found for one, found in self.verdicts if one is check)


@dataclass(frozen=True)
class Part:
    """What one check records of one step."""

    step: Step
    check: Comparison
    record: StepRecord
    context: Context


@dataclass
class Change:
    path: Path
    parts: list[Part] = field(default_factory=list)
    # `stale` is within tolerance, though its inputs changed.
    state: Literal["new", "changed", "stale", "unchanged"] = "unchanged"
    lines: list[str] = field(default_factory=list)


def recorders(suites: Sequence[Suite]) -> dict[Path, list[Recorder]]:
    """Each part of a golden comes from the first step that checks it; a GPU's only if it must."""
    chosen: dict[Path, list[Recorder]] = defaultdict(list)
    owners: dict[tuple[Path, str], str] = {}
    for step in sorted(all_steps(suites), key=lambda step: bool(step.gpus)):
        for check in step.checks:
            if not (isinstance(check, Comparison) and check.golden):
                continue
            if owners.setdefault((check.golden, check.part), step.key) == step.key:
                chosen[check.golden].append((step, check))
    return dict(chosen)


def _cannot_record(step: Step, path: Path, reason: str) -> RunError:
    return RunError(f"{step.name} cannot make {path.name}: {reason}. No golden changed")


def _unsoundness(step: Step, record: StepRecord, judged: Judged | None, check: Check) -> str:
    if judged is None:
        return record.verdicts[0].message
    problems = [verdict.message for verdict in record.verdicts if verdict.check == RESULTS_CHECK]
    problems += [f"{path}, which it reads, is missing" for path in step.reads if not path.exists()]
    try:
        if check.needs_probe and not judged.context.continued:
            judged.context.results.check_trace()
    except (Uncheckable, InputError) as error:
        problems.append(str(error))
    return "; ".join(problems)


def _reads(change: Change, origins: Origins) -> dict[str, str]:
    return origins.reads(change.parts[0].step, change.path)


def _describe_record(change: Change, entry: dict[str, Any], mode: str) -> None:
    """What the golden's file alone would not show."""
    metrics = change.parts[0].record.metrics
    for name, before in entry.get("metrics", {}).items():
        if name in metrics and metrics[name] != before:
            change.lines.append(movement(name, before, metrics[name]))
    if entry.get("mode", mode) != mode:
        change.lines.append(f"it was last recorded in --mode {entry['mode']}")
    change.lines[:] = dict.fromkeys(change.lines)


def _parts(
    path: Path, makers: Sequence[Recorder], run: Run, judged: Mapping[str, Judged]
) -> Iterator[Part]:
    records = {record.key: record for record in run.steps}
    for step, check in makers:
        record = records.get(step.key)
        if not record or (record.status == SKIPPED and (step.gpus or step.driver)):
            continue
        if reason := _unsoundness(step, record, judged.get(step.key), check):
            if run.request.against:  # a fault of the reference's may be what the change mends
                continue
            raise _cannot_record(step, path, reason)
        yield Part(step, check, record, judged[step.key].context)


def changes(
    suites: Sequence[Suite], run: Run, judged: Mapping[str, Judged], origins: Origins
) -> list[Change]:
    found = []
    for path, makers in recorders(suites).items():
        change = Change(path, list(_parts(path, makers, run, judged)))
        found += [change] if change.parts else []
        if not path.exists():
            change.state = "new"
            continue
        for part in change.parts:
            verdicts = judged[part.step.key].verdicts_of(part.check)
            difference = part.check.difference(part.context, verdicts)
            change.lines += difference.lines
            change.state = "changed" if difference.replaces else change.state
    # A step's results are judged by how near its trace came, so both must be of one run.
    measured = [change for change in found if change.parts[0].check.measures_own_limits]
    renewed = {change.parts[0].step.key for change in measured if change.state != "unchanged"}
    for change in measured:
        if change.state == "unchanged" and change.parts[0].step.key in renewed:
            change.state = "changed"
    for change in found:
        entry = origins.provenance(change.path.parent).entries.get(change.path.name, {})
        if change.state == "changed":
            _describe_record(change, entry, run.request.mode)
        elif change.state == "unchanged":
            has_same_programs = (
                entry.get("programs", []) == change.parts[0].record.verdicts[0].programs
            )
            if entry.get("inputs") != _reads(change, origins) or not has_same_programs:
                change.state = "stale"
    return found


def failed_gates(run: Run) -> list[str]:
    """What is red for another reason than a golden, which an update would not mend."""
    failed = []
    for step in run.records:
        if step.failed_attempts and step.finished:
            failed.append(f"{step.name} is flaky: {step.attempts_told}")
        for verdict in step.verdicts:
            mended = bool(verdict.golden) or verdict.lacks_tolerance
            mended |= verdict.check == CONFIG_CHECK  # it spoils no other config's goldens
            lost = not step.finished and step.status == FAILED and any(map(is_gate, step.verdicts))
            if (
                verdict.status == FAILED
                and not mended
                and (lost or step.finished or not step.device)
            ):
                failed.append(f"{step.name}: {verdict.check}: {verdict.message}")
    return failed


def unused(suites: Sequence[Suite], mode: str) -> list[Path]:
    """Files beside these suites' goldens that no check or step names, and no other plan made."""
    goldens = set(recorders(suites))
    plans = {(suite.name, mode) for suite in suites}
    used = goldens | {path for step in all_steps(suites) for path in step.reads}
    found = []
    for folder in sorted({path.parent for path in goldens if path.parent.is_dir()}):
        entries = Provenance.read(folder).entries
        for path in sorted(folder.iterdir()):
            if entry := entries.get(path.name):
                ours = (entry.get("suite"), entry.get("mode")) in plans
            else:
                ours = path.suffix in (".npz", ".csv", ".json")
            if ours and path not in used and path.name not in NOT_GOLDENS:
                found.append(path)
    return found


def prepare_folders(suites: Sequence[Suite]) -> None:
    for folder in {path.parent for path in recorders(suites)}:
        if folder.is_relative_to(INSTALLED_ROOT):
            raise InputError("an installed copy's goldens are read-only; update them in a checkout")
        atomic.finish_publishing(folder, provenance.GROUP)
        provenance.remove_unsafe_values(folder)


def _write(change: Change, draft: Path) -> Iterator[str]:
    if change.path.exists():
        shutil.copyfile(change.path, draft)
    for part in change.parts:
        try:
            notes = part.check.record(part.context, draft) or ()
            yield from (f"{change.path.name}: {note}" for note in notes)
        except OSError:
            raise
        except Exception as error:
            raise _cannot_record(part.step, change.path, failure_of(error).message) from None


def _entry(
    change: Change, earlier: dict[str, Any], run: Run, origins: Origins, reason: str
) -> dict[str, Any]:
    maker = change.parts[0]
    today = run.started[:10]
    entry = {
        "suite": maker.step.suite,
        "mode": run.request.mode,
        "recorded": today,
        "commit": run.environment["commit"],
        "reason": "",
        "metrics": {n: v for n, v in maker.record.metrics.items() if n in TRACKED_METRICS},
    } | origins.state(maker.step, maker.record)
    if change.state == "stale":  # the numbers stay, and so does the record of when they were made
        entry |= {k: earlier[k] for k in ("recorded", "commit", "environment") if k in earlier}
    if reason:
        entry |= {"reason": reason, "reason_given": today}
    elif earlier.get("reason"):
        given = earlier.get("reason_given", earlier.get("recorded"))
        entry |= {"reason": earlier["reason"], "reason_given": given}
    if programs := maker.record.verdicts[0].programs:
        entry["programs"] = programs
    return entry | {"inputs": _reads(change, origins)}


def apply(accepted: Sequence[Change], run: Run, origins: Origins, reason: str) -> list[str]:
    """Everything is written before anything is put in place. Returns lines for the user."""
    notes: list[str] = []
    by_folder = defaultdict(list)
    for change in accepted:
        by_folder[change.path.parent.resolve()].append(change)
    with ExitStack() as stack:
        for folder, group in sorted(by_folder.items()):  # one order, so that locks cannot cross
            draft = stack.enter_context(atomic.publishing(folder, provenance.GROUP))
            stored = Provenance.read(folder)
            for change in group:
                name = change.path.name
                if change.state != "stale":
                    notes += _write(change, draft / name)
                earlier = stored.entries.get(name, {})
                stored.entries[name] = _entry(change, earlier, run, origins, reason)
            if not run.request.against:  # it would describe the working tree, and not the commit
                stored.write(draft)
    return notes
