"""An attempt's files: what is judged or handed on must have been written by it."""

import os
from contextlib import suppress
from pathlib import Path

from harness.execute.base import Attempt, Exit
from harness.execute.isolated import inherited_layers
from harness.execute.programs import hidden_failure, program_verdicts
from harness.isolation import trees
from harness.isolation.layer import Layer
from harness.isolation.wrapper import collect_abandoned
from harness.plan.model import Step, idle_file, log_file, results_folder, written_folder
from harness.record.run import StepRecord
from harness.record.written import note_written_in_place
from harness.verdict import FAILED, PASSED
from tipc_common import results as names
from tipc_common.files import atomic


def _begin_layer(step: Step, run: Path, goes_on: bool) -> None:
    layer = Layer(written_folder(run, step.key))
    over = inherited_layers(step, run)
    if not (step.isolated or over):
        return
    with layer.editing() as changes:
        changes["over"] = [os.path.relpath(folder, layer.folder.resolve()) for folder in over]
        if step.fresh_folder and not goes_on:
            changes["removed"].append(step.fresh_folder.resolve())
            trees.make_folders(layer.files, step.fresh_folder.resolve().parent)


def begin_attempt(step: Step, run: Path, anew: bool = False) -> Attempt:
    """An earlier attempt's files are set aside, unless the step can go on from them."""
    results = results_folder(run, step.key)
    log = log_file(run, step.key)
    layer = Layer(written_folder(run, step.key))
    collect_abandoned(layer.folder)
    saved = results / step.resume_file
    is_saved = saved.exists() or layer.stored(saved.resolve()).exists()
    goes_on = bool(step.resume_file) and is_saved and not anew
    idle_file(run, step.key).unlink(missing_ok=True)
    had_log = log.exists()
    earlier = [log, results / names.TRACE] if goes_on else [log, results, layer.folder]
    kept = atomic.set_aside(earlier)
    _begin_layer(step, run, goes_on)
    # An export's workspace, in whole_infer, also holds the user's weights.
    trains_anew = step.stage == "train" and step.workspace and step.workspace.is_dir()
    if trains_anew and step.workspace and any(step.workspace.iterdir()):
        atomic.set_aside([step.workspace])
    results.mkdir(parents=True, exist_ok=True)
    os.utime(results)
    more_words = step.resume_argv if goes_on else ()
    began_ns = results.stat().st_ctime_ns
    return Attempt(step, results, log, more_words, began_ns, kept[0] if had_log else None)


def _is_old(path: Path, attempt: Attempt) -> bool:
    """By the time of its last change, which `cp -p` and `touch` cannot set back."""
    with suppress(OSError):
        return path.stat().st_ctime_ns < attempt.began_ns
    return False


def _old_products(attempt: Attempt) -> str:
    step = attempt.step
    if not (step.driver and step.workspace and step.workspace.exists()):
        return ""
    found = [p for glob in step.driver.products for p in step.workspace.glob(glob) if p.is_file()]
    found += [step.workspace] if step.driver.rewrites_workspace and step.workspace.is_file() else []
    if found and all(_is_old(path, attempt) for path in found):
        return f"it wrote nothing: what is at {step.workspace} is older than this attempt"
    return ""


def end_attempt(attempt: Attempt, ending: Exit) -> StepRecord:
    """Result files that are older than the attempt are set aside, so that nothing reads them."""
    step = attempt.step
    collect_abandoned(attempt.layer)
    if not step.isolated and (step.watch or step.driver):
        note_written_in_place(step, attempt.run, attempt.began_ns)
    programs = program_verdicts(attempt)
    problem = ending.problem or hidden_failure(attempt, programs) or _old_products(attempt)
    record = StepRecord.of(attempt.step, FAILED if problem else PASSED, problem)
    record.verdicts[0].observed = ending.code
    record.verdicts[0].limit = 0
    if ending.story:
        record.verdicts[0].story = [("", problem)]
    for label, text in ending.story:
        record.verdicts[0].go_on(label, text)
    record.interrupted = ending.cancelled
    record.warnings += filter(None, [ending.warning])
    record.verdicts[0].programs = [
        row.detail["title"] for row in programs if not row.detail["problem"]
    ]
    if len(programs) > 1 or any(row.status == FAILED for row in programs):  # else it says it all
        record.verdicts += programs
    record.argv = ending.argv
    record.cwd = str(attempt.step.cwd)
    record.threads = ending.threads
    record.seconds = round(ending.seconds, 2)
    record.peak_mb = round(ending.peak_mb)
    record.node = ending.node
    record.job = ending.job
    record.ticket = ending.ticket
    record.machine = ending.machine
    record.warnings += Layer(attempt.layer).read().get("notes", ())
    files = (attempt.results / name for name in names.FILES)
    for path in atomic.set_aside(path for path in files if _is_old(path, attempt)):
        record.warnings.append(f"{path.name} is older than this attempt, and was not judged")
    return record
