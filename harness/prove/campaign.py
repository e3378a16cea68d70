"""From a suite to its faults, and through them all, with every result kept as it comes."""

import json
import os
import signal
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from queue import SimpleQueue

from harness import isolation, probe
from harness.isolation.choice import method_for
from harness.isolation.layer import substitution
from harness.isolation.wrapper import COPY
from harness.plan import make_plan
from harness.plan.model import Request
from harness.prove.doubts import Witness
from harness.prove.faults import Edit, Fault
from harness.prove.faults.mutants import mutants
from harness.prove.faults.nudges import Sensitivity, nudges, sensitivities
from harness.prove.faults.source import Source
from harness.prove.faults.written import written_faults
from harness.prove.history import History
from harness.prove.project import import_root, missing_bytecode, project_root
from harness.prove.reach import Reach, measured, patterns_for
from harness.prove.trial import Bench, Result, Trial
from harness.record import hashing
from harness.record.open_run import OpenRun
from harness.run.lifecycle import execute_run
from harness.run.opening import new_run
from harness.verdict import FAILED
from tipc_common.errors import InputError, RunError
from tipc_common.files import atomic
from tipc_common.files.versioned import read_versioned
from tipc_common.guards import on_signals
from tipc_common.machine import cores

FORMAT = 2  # adds the outcome `inconclusive`
RECORD = "proof.json"
IN_EVERY_STEP = [Path(package.__path__[0]) for package in (isolation, probe)]
NEVER_RUN = "No step runs any of the code that is mutated"


@dataclass(frozen=True)
class Choice:
    """Which faults to plant."""

    source: Sequence[Path]
    omit: Sequence[Path]
    mutants: int
    nudges: int
    seed: int
    written: Path | None


@dataclass
class Proof:
    title: str
    seed: int
    name_of: Callable[[Path], str]
    baseline: OpenRun
    reach: Reach
    sources: list[Source]
    layers: list[Sensitivity]
    faults: list[Fault]
    results: dict[int, Result] = field(default_factory=dict)  # by the fault's number
    notes: list[str] = field(default_factory=list)  # on what the figures stand for

    def reached_by(self, number: int) -> set[str]:
        """The steps that can notice this fault."""
        how = self.faults[number].how
        return self.reach.of_edit(how) if isinstance(how, Edit) else {how.step}

    def trials(self) -> Iterator[tuple[Fault, Result]]:
        return ((self.faults[number], self.results[number]) for number in sorted(self.results))


def _code_at(place: Path) -> set[Path]:
    return {path.resolve() for path in hashing.code_below(place) if path.suffix == ".py"}


def _drawn_share(sources: Sequence[Source], omitted: Iterable[Path]) -> str:
    drawn = total = sum(len(source.counted) for source in sources)
    for file in omitted:
        with suppress(InputError):  # it may have been left out for that
            total += len(Source(file).counted)
    return (
        f"Mutants are drawn from {drawn:,} of {total:,} statements ({drawn / max(total, 1):.1%}); "
        "--omit leaves out the rest"
    )


def _python_files(places: Sequence[Path]) -> list[Path]:
    files = set()
    for place in places:
        if not (found := _code_at(place)):
            raise InputError(f"there is no Python file at or below {place}")
        files |= found
    return sorted(files)


class Campaign:
    def __init__(self, request: Request, choice: Choice, out: Path, scratch: Path) -> None:
        self.request = request
        self.choice = choice
        self.out = out
        self.scratch = scratch
        suites = make_plan(request, Path("RUN"))
        self.root = project_root(request, suites).resolve()
        self.files = _python_files(choice.source)
        self.written = list(written_faults(choice.written, self.name_of)) if choice.written else []
        edits = (fault.how for fault in self.written if isinstance(fault.how, Edit))
        self.edited = {*self.files, *(edit.file for edit in edits)}  # those that the caller named
        self.revision = ""

    def name_of(self, path: Path) -> str:
        return os.path.relpath(
            path, self.root if path.is_relative_to(self.root) else import_root(path)
        )

    def _baseline(self, project: set[Path], jobs: int | None) -> tuple[OpenRun, Reach]:
        opened = new_run(self.request, self.scratch / "baseline")
        self.revision = opened.inputs.revision(opened.run.request.values) + opened.run.expectations
        # A step that runs in a copy has code from outside the project there only if it is given it.
        outside = {path: path for path in self.edited if not path.is_relative_to(self.root)}
        shown = substitution(self.scratch / "outside", outside) if outside else None
        lines = self.scratch / "lines"
        files = project | self.edited
        patterns = patterns_for(files)
        suites = [
            replace(s, steps=tuple(measured(t.isolate(shown), patterns, lines) for t in s.steps))
            for s in opened.suites
        ]
        opened = replace(opened, suites=suites)
        if not execute_run(opened, jobs, tell_written=False):
            raise KeyboardInterrupt
        for record in opened.run.records:
            for verdict in (v for v in record.verdicts if v.status == FAILED):
                raise RunError(
                    "the suite is red without any fault, so it would prove nothing. "
                    f"{record.name}: {verdict.check}: {verdict.message}"
                )
        in_copy = method_for(opened.run.folder, opened.steps[0].cwd).name == COPY
        return opened, Reach.read(opened.steps, files, lines, in_copy)

    def _other_code(self, reach: Reach, files: set[Path]) -> list[str]:
        """Notes on code that runs in place of the code that is mutated."""
        copies = reach.copies_of(files)
        lost = [file for file in copies if file in self.edited and file not in reach.steps]
        if not copies:
            return [] if files & reach.steps.keys() or not self.edited else [NEVER_RUN]
        first = [*lost, *copies][0]
        more = f", and likewise for {len(copies) - 1} more" if len(copies) > 1 else ""
        note = f"the steps run {copies[first]} in place of {self.name_of(first)}{more}"
        if lost:
            raise InputError(
                f"the code to mutate is not the code that runs: {note}. Install the project with "
                "`pip install -e`, or name the code that runs with --source"
            )
        return [f"Some code that runs is a copy, which no fault reaches: {note}"]

    def prepare(self, jobs: int | None) -> Proof:
        choice = self.choice
        project = {p for p in _code_at(self.root) if p.is_relative_to(self.root)}
        project -= {path for folder in IN_EVERY_STEP for path in _code_at(folder)}
        baseline, reach = self._baseline(project, jobs)
        omits = [path.resolve() for path in choice.omit]
        files = self.files or sorted(reach.steps)
        omitted = {file for file in files if any(map(file.is_relative_to, omits))}
        sources = [Source(file) for file in files if file not in omitted]
        notes = self._other_code(reach, (self.edited or project) - omitted)
        if choice.omit and choice.mutants:
            notes.append(_drawn_share(sources, omitted))
        finished = {record.key for record in baseline.run.steps if record.finished}
        layers = list(
            sensitivities([step for step in baseline.steps if step.key in finished], baseline.run)
        )
        faults = mutants(sources, choice.mutants, choice.seed, self.name_of) + self.written
        faults += nudges(layers, choice.nudges, choice.seed)
        if not faults:
            raise InputError("there is no fault to plant; name the code to mutate with --source")
        title = baseline.run.title
        proof = Proof(title, choice.seed, self.name_of, baseline, reach, sources, layers, faults)
        proof.notes = notes
        self._load_results(proof)
        return proof

    def _identity(self, proof: Proof) -> str:
        request = self.request
        asked = request.mode, request.device, request.only, request.threads, request.on_cpu
        faults = [(fault.place, fault.change) for fault in proof.faults]
        return hashing.short_hash([self.revision, asked, faults])

    def _load_results(self, proof: Proof) -> None:
        if not (self.out / RECORD).exists():
            return
        stored = read_versioned(self.out / RECORD, FORMAT)
        if stored.get("identity") != self._identity(proof):
            raise InputError(
                f"{self.out} holds a proof of other code or options; name a new folder"
            )
        proof.results = {int(number): Result(**r) for number, r in stored["results"].items()}

    def _save(self, proof: Proof, identity: str) -> None:
        results = {number: asdict(result) for number, result in proof.results.items()}
        content = {"format": FORMAT, "identity": identity, "results": results}
        atomic.write_bytes(self.out / RECORD, json.dumps(content).encode())

    def run(self, proof: Proof, jobs: int | None, on_result: Callable[[int], None]) -> bool:
        """Try the faults that have no result yet. False if it was interrupted."""
        waiting = [number for number in range(len(proof.faults)) if number not in proof.results]
        on_gpu = any(r.finished and r.device == "gpu" for r in proof.baseline.run.steps)
        workers = max(min(jobs or (1 if on_gpu else cores()), len(waiting)), 1)
        bytecode = missing_bytecode(proof.reach.steps, self.scratch / "bytecode")
        witness = Witness()
        history = History()
        benches = [
            Bench(proof.baseline, self.scratch / f"run{n}", bytecode, witness, history)
            for n in range(workers)
        ]
        free: SimpleQueue[Bench] = SimpleQueue()
        for bench in benches:
            free.put(bench)
        identity = self._identity(proof)
        held: dict[int, Trial] = {}  # reds that are not yet known to be their faults' doing

        def try_one(number: int, first: str = "") -> Trial | None:
            bench = free.get()
            try:
                if bench.stopped:
                    return None
                trial = bench.try_fault(proof.faults[number], proof.reached_by(number), first)
                return None if bench.stopped else trial
            finally:
                free.put(bench)

        def stop() -> None:
            for bench in benches:
                bench.stop()

        def keep(number: int, result: Result) -> None:
            held.pop(number)
            proof.results[number] = result
            self._save(proof, identity)
            on_result(number)

        def keep_those_that_are_sure() -> None:
            for number, (result, is_doubtful) in list(held.items()):
                if not is_doubtful and (not result.checks or result.step in witness.green):
                    keep(number, result)

        def settle(number: int) -> None:
            """With no other trial running."""
            result, is_doubtful = held[number]
            if is_doubtful and workers > 1:
                if not (again := try_one(number, first=result.step)):
                    return
                result = again.result
            if result.checks:
                fault = proof.faults[number]
                result = benches[0].confirmed(fault, proof.reached_by(number), result)
            if not benches[0].stopped:
                keep(number, result)

        with on_signals((signal.SIGINT, signal.SIGTERM), stop), ExitStack() as stack:
            for bench in benches:
                stack.enter_context(bench.opened())
            pool = stack.enter_context(ThreadPoolExecutor(workers))
            futures = {pool.submit(try_one, number): number for number in waiting}
            try:
                for future in as_completed(futures):
                    if trial := future.result():
                        held[futures[future]] = trial
                        keep_those_that_are_sure()
                while held and not benches[0].stopped:
                    settle(min(held))
                    keep_those_that_are_sure()
            finally:
                stop()
        return len(proof.results) == len(proof.faults)
