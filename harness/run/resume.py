"""Which steps a resumed run may keep: those whose files are as the run left them."""

from contextlib import suppress
from functools import cache, partial
from itertools import chain, islice
from pathlib import Path

from harness.plan.model import Step, written_folder
from harness.record.hashing import quick_hash
from harness.record.inputs import Inputs
from harness.record.open_run import OpenRun
from harness.record.run import StepRecord
from harness.record.secrets import digest
from harness.run.flakes import set_back
from harness.run.unnamed_inputs import UnnamedInputs, settle_notes
from harness.verdict import PASSED

MAX_ENTRIES = 200
MAX_HASHED_BYTES = 16 << 20  # these are hashed after every step, so most go by size and time


def _hash(opened: OpenRun, path: Path) -> str:
    plain = quick_hash(path, MAX_HASHED_BYTES)
    return digest(plain, opened.run.started) if path in opened.private_files else plain


def _entries(folder: Path) -> list[Path]:
    """One by one, so that a later step may add to the folder."""
    with suppress(OSError):
        entries = [p for p in islice(folder.iterdir(), MAX_ENTRIES + 1) if p.name[0] != "."]
        return entries if len(entries) <= MAX_ENTRIES else [folder]
    return []


class FileWatch:
    """Notes in each step's record the files that it wrote or may have read."""

    def __init__(self, opened: OpenRun) -> None:
        self.opened = opened
        mentioned = {path for step in opened.steps for path in opened.inputs.paths(step).mentioned}
        self._at_start = {path: _hash(opened, path) for path in mentioned}

    def step_ended(self, step: Step, record: StepRecord) -> None:
        if record.status != PASSED:
            return
        settle_notes(self.opened, step)
        written = _entries(self.opened.run.results(record))
        layer = written_folder(self.opened.run.folder, step.key)
        written += [layer] if layer.exists() else []
        if step.workspace and step.stage in ("train", "export"):
            written += _entries(step.workspace)
        record.files = {str(path): _hash(self.opened, path) for path in written}
        mentioned = self.opened.inputs.paths(step).mentioned
        record.files |= {str(path): self._at_start[path] for path in mentioned}

    def run_ended(self) -> None:
        """Steps may share an output, or write what another names, so these are hashed last."""
        opened = self.opened
        inputs = Inputs(opened.suites, opened.run.folder, ())
        hashed = cache(partial(_hash, opened))
        for step, record in zip(opened.steps, opened.run.steps, strict=True):
            if record.status == PASSED:
                paths = inputs.paths(step)
                appeared = paths.named - opened.inputs.paths(step).named
                files = {str(path): hashed(path) for path in paths.outputs | appeared}
                record.files |= opened.redactor.data(files)


def drop_outdated(opened: OpenRun) -> list[str]:
    """Keep the steps that passed, unless their files changed or a step they need runs again.

    Returns a line for each that is dropped because of its files.
    """
    records = {record.key: record for record in opened.run.steps}
    hashed = cache(partial(_hash, opened))
    unnamed = UnnamedInputs(opened)
    kept: dict[str, StepRecord] = {}
    notes = []
    for step in opened.steps:
        record = records.get(step.key)
        if not record or record.status != PASSED or any(k not in kept for k in step.needed_keys):
            continue
        files = record.files.items()
        changed = (n for n, then in files if hashed(Path(opened.redactor.restored(n))) != then)
        if name := next(chain(changed, unnamed.changed_for(step)), None):
            notes.append(f"{step.name} runs again, as {name} has changed")
        else:
            kept[step.key] = record
    for key in records.keys() - kept.keys():
        set_back(records[key], opened.run)
    opened.run.steps = list(kept.values())
    return notes
