"""What a run would change in the goldens, and changing it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from harness import evidence
from harness.checks.accuracy import number
from harness.checks.verdict import FAILED, SKIPPED, Uncheckable, Verdict
from harness.comparer import Comparer
from harness.golden import provenance
from harness.records import RESULTS_CHECK, Run, StepRecord
from harness.run.environment import comparable
from harness.suite import check_schema as kinds
from harness.suite.plan import Step, Suite, all_steps
from tipc_common import atomic
from tipc_common.arrays import npz_bytes
from tipc_common.bundled import INSTALLED_ROOT
from tipc_common.errors import InputError, RunError

NOT_GOLDENS = (provenance.FILE, "tolerances.json", "README.md")


@dataclass(frozen=True)
class Change:
    path: Path
    state: str  # new, changed, stale (only its inputs changed) or unchanged
    step: Step
    record: StepRecord
    verdicts: list[Verdict]
    content: bytes


def recorders(suites: Sequence[Suite]) -> dict[Path, Step]:
    """Of the steps that check a golden, the first records it. A GPU's does only if no other can."""
    chosen: dict[Path, Step] = {}
    for step in sorted(all_steps(suites), key=lambda step: bool(step.gpus)):
        for check in step.checks:
            if check.golden_file:
                chosen.setdefault(check.golden_file, step)
    return chosen


def _content(checks: Sequence[kinds.Check], folder: Path, record: StepRecord) -> bytes:
    """What these checks, which share one golden, need of the step's results."""
    first = checks[0]
    if isinstance(first, kinds.Metrics):
        names = [
            name for check in checks if isinstance(check, kinds.Metrics) for name in check.names
        ]
        return atomic.json_bytes({name: number(record.metrics, name) for name in names})
    if isinstance(first, kinds.Samples | kinds.NoWorse):
        evidence.read_samples(folder / "samples.csv")
        return (folder / "samples.csv").read_bytes()
    if isinstance(first, kinds.Curve):
        arrays, content = (
            evidence.read_curve(folder / "curve.csv"),
            (folder / "curve.csv").read_bytes(),
        )
    else:
        ids, arrays = list[str](), {}
        for check in checks:
            assert isinstance(check, kinds.Tensors | kinds.Fingerprints)
            ids, more = evidence.read_arrays(folder / "tensors.npz", check.arrays)
            arrays |= more
        content = npz_bytes({"ids": np.array(ids), **arrays} if ids else arrays)
    for name, array in arrays.items():
        if not array.size or not np.isfinite(array).all():
            raise Uncheckable(f"{name} is empty, or holds NaN or infinity")
    return content


def changes(suites: Sequence[Suite], run: Run, comparer: Comparer) -> Iterator[Change]:
    records = {record.key: record for record in run.steps}
    for path, step in recorders(suites).items():
        record = records.get(step.key)
        if record is None or (record.status == SKIPPED and step.gpus):
            continue
        try:
            if not record.finished:
                raise Uncheckable(record.verdicts[0].message)
            for verdict in record.verdicts:
                if verdict.check == RESULTS_CHECK:
                    raise Uncheckable(verdict.message)
            for source in step.reads:
                if not source.exists():
                    raise Uncheckable(f"{source}, which it reads, is missing")
            # Other steps may want more of the same file.
            checks = [c for s in all_steps(suites) for c in s.checks if c.golden_file == path]
            content = _content(checks, run.results(record), record)
            entry = provenance.read_provenance(path.parent).get(path.name, {})
        except Uncheckable as reason:
            raise RunError(
                f"{step.name} cannot make {path.name}: {reason}. No golden changed"
            ) from None
        verdicts = [v for check, v in comparer.verdicts(step, record) if check.golden_file == path]
        differs = any(verdict.status == FAILED and verdict.observed != 0 for verdict in verdicts)
        stale = entry.get("inputs") != provenance.input_hashes(step, path)
        state = "changed" if differs else "stale" if stale else "unchanged"
        yield Change(path, state if path.exists() else "new", step, record, verdicts, content)


def unused(suites: Sequence[Suite], mode: str) -> list[Path]:
    """Files beside these suites' goldens that no check or step names, and no other plan made."""
    goldens, names = set(recorders(suites)), {(suite.name, mode) for suite in suites}
    used = goldens | {path for suite in suites for step in suite.steps for path in step.reads}
    found = []
    for folder in sorted({path.parent for path in goldens if path.parent.is_dir()}):
        entries = provenance.read_provenance(folder)
        for path in sorted(folder.iterdir()):
            entry = entries.get(path.name)
            ours = (
                (entry["suite"], entry["mode"]) in names
                if entry
                else path.suffix in (".npz", ".csv", ".json")
            )
            if ours and path not in used and path.name not in NOT_GOLDENS:
                found.append(path)
    return found


def check_writable(suites: Sequence[Suite]) -> None:
    if any(path.is_relative_to(INSTALLED_ROOT) for path in recorders(suites)):
        raise InputError("an installed copy's goldens are read-only; update them in a checkout")


def apply(accepted: Sequence[Change], run: Run, reason: str) -> None:
    """Everything is written before anything is put in place."""
    by_folder = defaultdict(list)
    for change in accepted:
        by_folder[change.path.parent].append(change)
    with ExitStack() as stack:
        for folder, group in by_folder.items():
            draft = stack.enter_context(atomic.publishing(folder, provenance.GROUP))
            entries = provenance.read_provenance(folder)
            for change in group:
                name, step = change.path.name, change.step
                made = {
                    "suite": step.suite,
                    "mode": run.request.mode,
                    "step": step.name,
                    "recorded": run.started[:10],
                    "commit": run.environment["commit"],
                    "reason": reason,
                    "environment": comparable(run.environment, change.record.runtime),
                }
                if change.state == "stale":  # the numbers stay, and so does their origin
                    made |= entries.get(name, {})
                else:
                    (draft / name).write_bytes(change.content)
                entries[name] = made | {"inputs": provenance.input_hashes(step, change.path)}
            record = {"format": provenance.FORMAT, "files": dict(sorted(entries.items()))}
            (draft / provenance.FILE).write_bytes(atomic.json_bytes(record))
