"""After a red: an engine's step and its reference run again, to say where the export goes wrong.

The engine's step goes first, and leaves its input. The reference is then given that very input, so
the two need not have had the same batches. Each ends as soon as it has listed its values.
"""

import json
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from pathlib import Path

from harness.checks.watch.agrees import Agrees
from harness.checks.watch.trace import Watch
from harness.compare.exports import Location, against_golden, locate, not_located
from harness.compare.traces import Trace
from harness.compare.traces.agreement import Match, matches_between, paired_inputs, samples_of
from harness.judge.step import Judge
from harness.plan.model import Step, log_file, results_folder
from harness.probe import LOCATE_VARIABLE
from harness.probe.locate import FEED_FILE, LISTING_FILE, Listing, Order
from harness.probe.trace import Event, Happening, Kind, Mode, Samples
from harness.record.open_run import OpenRun
from harness.record.run import StepRecord
from harness.run.calibration import run_again
from harness.verdict import FAILED, Uncheckable, Verdict

MAX_FAULTS = 12  # of one run
MAX_STEP_S = 1800  # a step that took longer is not run again
SLOWDOWN = 2
LISTING_S = 300  # on top of the step's own time
MUCH_LESS = 10


@dataclass(frozen=True)
class _Call:
    step: Step
    event: Event
    is_engine: bool

    def order(self) -> Order:
        kinds = Kind.INPUT, Kind.OUTPUT
        rows = zip(self.event.entries, self.event.values.tolist(), strict=True)
        fingerprints = [row for entry, row in rows if entry.kind in kinds]
        return Order(self.event.subject, self.event.layer, fingerprints, self.is_engine)


@dataclass
class _Case:
    """One engine call that is wrong, with what it is held against."""

    served: _Call
    reference: _Call | None = None
    pairs: dict[str, str] | None = None
    sample: int = 0
    golden: Sequence[list[float]] = ()  # its outputs' fingerprints, if there is no reference

    @property
    def identity(self) -> object:
        return (
            self.served.step.key,
            id(self.served.event),
            self.reference and self.reference.step.key,
        )


class _Reds:
    def __init__(self, opened: OpenRun) -> None:
        self.opened = opened
        self.steps = {step.key: step for step in opened.steps}
        self.records = {record.key: record for record in opened.run.steps}
        self._traces: dict[str, Trace] = {}

    @cached_property
    def judge(self) -> Judge:
        return Judge(self.opened, explain=False)

    def __iter__(self) -> Iterator[tuple[Step, Agrees | Watch, Verdict]]:
        for step in self.opened.steps:
            record = self.records[step.key]
            failed = {v.check: v for v in record.verdicts if v.status == FAILED}
            for check in step.checks:
                verdict = failed.get(check.title)
                # The others failed for want of a limit, or of a golden that is up to date.
                if verdict and isinstance(check, Agrees) and not verdict.lacks_tolerance:
                    yield step, check, verdict
                if verdict and isinstance(check, Watch) and verdict.story:
                    yield step, check, verdict

    def _trace(self, step: Step) -> Trace:
        if step.key not in self._traces:
            self._traces[step.key] = self.opened.run.outputs(self.records[step.key]).trace
        return self._traces[step.key]

    def _call(self, step: Step, samples: Samples) -> _Call:
        process = next(
            p for p in self._trace(step).processes if any(one is samples for one in p.samples)
        )
        calls = (event for event in process.events if event.what is Happening.CALL)
        event = next(
            event
            for event in calls
            if (event.subject, event.layer, event.number) == samples.call
            if event.mode is Mode.EVALUATION
        )
        return _Call(step, event, samples.is_engine)

    def _case(self, step: Step, other: Step, match: Match) -> _Case | None:
        sides = [(step, match.ours), (other, match.theirs)]
        rows = match.rows
        if not match.ours.is_engine:
            sides.reverse()
            rows = rows[1], rows[0]
        if not sides[0][1].is_engine:
            return None
        pairs = paired_inputs(sides[0][1], sides[1][1], rows)
        return _Case(self._call(*sides[0]), self._call(*sides[1]), pairs, rows[1])

    def of_agreement(self, step: Step, check: Agrees) -> _Case | None:
        other = self.steps[f"{step.suite}/{check.step}"]
        matches = matches_between(*(samples_of(self._trace(one)) for one in (step, other)))
        worst = max(matches, key=lambda match: match.error, default=None)
        return self._case(step, other, worst) if worst and worst.error else None

    def of_golden(self, step: Step, check: Watch) -> _Case | Location | None:
        context = self.judge.context(step, self.records[step.key])
        reference = context.golden(check.golden) if check.golden else context.step(check.step or "")
        comparison = context.compare_traces(reference, check.rtol if check.step else None)
        first = comparison.first
        if not first or first.our_row < 0:
            return None
        process, event, entry = comparison.ours.rows[first.our_row]
        engines = {one.call[0] for one in process.samples if one.is_engine}
        if entry.kind is not Kind.OUTPUT or event.subject not in engines:
            return None
        drift = float(comparison.pairing.errors[first.row].max()) if first.row >= 0 else 1.0
        for other, matches in self._against_eager(step, event.subject):
            worst = max(matches, key=lambda match: match.error)
            if worst.error > drift / MUCH_LESS:
                return self._case(step, other, worst)
            if any(match.ours.call[2] == event.number for match in matches):
                text = f"the export is faithful: the eager model of {other.name} agrees with it"
                return Location([("engine", f"{text}, so look at the model and its weights")])
        rows = comparison.expected.rows_of(first.event)
        outputs = [row for row in rows if comparison.expected.rows[row].entry.kind is Kind.OUTPUT]
        return _Case(_Call(step, event, True), golden=comparison.expected.values[outputs].tolist())

    def _against_eager(self, step: Step, engine: str) -> Iterator[tuple[Step, list[Match]]]:
        """The steps whose eager models saw an input of this engine, with the latest first."""
        calls = [one for one in samples_of(self._trace(step)) if one.call[0] == engine]
        for other in reversed(self.opened.steps):
            if other.suite == step.suite and other.watch and self.records[other.key].finished:
                with suppress(Uncheckable):
                    eager = [one for one in samples_of(self._trace(other)) if not one.is_engine]
                    if matches := list(matches_between(calls, eager)):
                        yield other, matches


def _listing_of(folder: Path, record: StepRecord, name: str) -> Listing:
    file = results_folder(folder, record.key) / LISTING_FILE
    lines = file.read_text().split("\n")[:-1] if file.exists() else []
    if lines:
        return Listing.from_json(json.loads(lines[-1]))
    how = f"failed ({record.verdicts[0].message})"
    if record.finished:
        how = "did not make the same call with the same result"
    return Listing(problem=f"{name}, when run again, {how}. See {log_file(folder, record.key)}")


def _listings(
    opened: OpenRun, orders: dict[int, tuple[Step, Order]], folder: Path, jobs: int | None
) -> dict[int, tuple[Listing, Path]]:
    """Each with the folder in which its rerun left its files."""
    seconds = {record.key: record.seconds for record in opened.run.steps}
    found = {}
    steps = {}
    for number, (step, order) in orders.items():
        if seconds[step.key] > MAX_STEP_S:
            problem = f"{step.name} took over {MAX_STEP_S // 60} minutes, so it was not run again"
            found[number] = Listing(problem=problem), folder
            continue
        file = folder.with_name(f"{folder.name}-{number}.json")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(vars(order)))
        timeout_s = SLOWDOWN * seconds[step.key] + LISTING_S
        env = {**step.env, LOCATE_VARIABLE: str(file)}
        steps[number] = replace(step, env=env, checks=(), timeout_s=timeout_s)
    records = run_again(opened, list(steps.values()), folder, jobs) if steps else []
    for (number, step), record in zip(steps.items(), records, strict=True):
        found[number] = _listing_of(folder, record, step.name), results_folder(folder, record.key)
    return found


def _locations(opened: OpenRun, cases: list[_Case], jobs: int | None) -> list[Location]:
    print("locating the fault in the export: its steps run again, isolated", flush=True)
    root = next(p for n in count(1) if not (p := opened.run.folder / "locate" / str(n)).exists())
    orders = {at: (case.served.step, case.served.order()) for at, case in enumerate(cases)}
    graphs = _listings(opened, orders, root / "graph", jobs)
    orders = {}
    for at, case in enumerate(cases):
        graph, folder = graphs[at]
        if case.reference and graph.plain:
            order = replace(case.reference.order(), feed=str(folder / FEED_FILE))
            order = replace(order, pairs=case.pairs or {}, sample=case.sample)
            orders[at] = case.reference.step, order
    references = _listings(opened, orders, root / "reference", jobs)
    found = []
    for at, case in enumerate(cases):
        graph, folder = graphs[at]
        (folder / FEED_FILE).unlink(missing_ok=True)  # it is the user's data; runs are published
        if case.reference and at in references:
            found.append(locate(graph, references[at][0], case.reference.step.name))
        else:
            found.append(against_golden(graph, case.golden))
    return found


def _tell(record: StepRecord, verdict: Verdict, location: Location) -> None:
    """A report shows only the first story of a step, so a second one would not be seen."""
    if not any(one.story for one in record.verdicts):
        verdict.story = [
            ("", verdict.check.replace("agrees", "disagrees", 1)),
            ("output", verdict.message),
        ]
    verdict.message = verdict.message.removesuffix(".")
    for label, text in location.lines:
        verdict.go_on(label, text)
    verdict.place = location.place or verdict.place


def _failure(error: BaseException) -> Location:
    is_interrupt = isinstance(error, KeyboardInterrupt)
    return not_located("it was interrupted" if is_interrupt else f"{type(error).__name__}: {error}")


def locate_faults(opened: OpenRun, jobs: int | None) -> None:
    """It only adds to what red verdicts say, whatever goes wrong."""
    began = time.monotonic()
    reds = _Reds(opened)
    told: list[tuple[Step, Verdict, _Case | Location]] = []
    for step, check, verdict in reds:
        found: _Case | Location | None
        try:
            if isinstance(check, Agrees):
                found = reds.of_agreement(step, check)
            else:
                found = reds.of_golden(step, check)
        except Uncheckable:  # there is no trace, as the verdict says
            continue
        except Exception as error:
            found = _failure(error)
        if found:
            told.append((step, verdict, found))
    cases = {case.identity: case for _, _, case in told if isinstance(case, _Case)}
    chosen = list(cases)[:MAX_FAULTS]
    try:
        located = _locations(opened, [cases[key] for key in chosen], jobs) if chosen else []
    except (Exception, KeyboardInterrupt) as error:
        located = [_failure(error)] * len(chosen)
    locations = dict(zip(chosen, located, strict=True))
    too_many = not_located(f"only the first {MAX_FAULTS} faults of a run are")
    for step, verdict, case in told:
        record = reds.records[step.key]
        location = locations.get(case.identity, too_many) if isinstance(case, _Case) else case
        location = Location(
            opened.redactor.data(location.lines), opened.redactor.text(location.place)
        )
        _tell(record, verdict, location)
    if told:
        opened.run.seconds = round(opened.run.seconds + time.monotonic() - began, 2)
        opened.run.save()
