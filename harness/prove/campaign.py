"""From a suite to its faults, and through them all, with every result kept as it comes."""

import json
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from queue import SimpleQueue

from harness.plan import make_plan
from harness.plan.model import Request, all_steps
from harness.prove.copies import ProjectCopy, import_root, project_root
from harness.prove.faults import Edit, Fault
from harness.prove.faults.mutants import mutants
from harness.prove.faults.nudges import Sensitivity, nudges, sensitivities
from harness.prove.faults.source import Source
from harness.prove.faults.written import written_faults
from harness.prove.reach import Reach, measured
from harness.prove.trial import Bench, Result
from harness.record import hashing
from harness.record.inputs import Inputs
from harness.record.open_run import OpenRun
from harness.run.lifecycle import execute_run
from harness.run.opening import new_run
from harness.verdict import FAILED
from tipc_common.errors import InputError, RunError
from tipc_common.files import atomic
from tipc_common.files.versioned import read_versioned
from tipc_common.guards import on_signals
from tipc_common.machine import cores

FORMAT = 1
RECORD = "proof.json"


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

    def trials(self) -> Iterator[tuple[Fault, Result]]:
        return ((self.faults[number], self.results[number]) for number in sorted(self.results))


def _python_files(places: Sequence[Path]) -> list[Path]:
    files = set()
    for place in places:
        found = {path.resolve() for path in hashing.code_below(place) if path.suffix == ".py"}
        if not found:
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
        self.revision = ""
        # test_tipc/output, with the checkpoints of other configs too.
        self.outputs = {(s.cwd / s.driver.folder).parents[1] for s in all_steps(suites) if s.driver}

    def name_of(self, path: Path) -> str:
        return os.path.relpath(
            path, self.root if path.is_relative_to(self.root) else import_root(path)
        )

    def _copy_project(self, import_paths: Sequence[Path]) -> ProjectCopy:
        """A package that lies outside the project, as an installed one does, is copied too."""
        edited = [*self.files, *(f.how.file for f in self.written if isinstance(f.how, Edit))]
        outside = {path: import_root(path) for path in edited if not path.is_relative_to(self.root)}
        packages = {root / path.relative_to(root).parts[0] for path, root in outside.items()}
        roots = [self.root, *sorted(p if p.is_dir() else p.parent for p in packages)]
        copy = ProjectCopy(self.scratch / "pristine", list(dict.fromkeys(roots)), [])
        copy.fill(skipped=[self.out, self.scratch, *self.outputs])
        inside = [path for path in import_paths if path.is_relative_to(self.root)]
        packaged = {import_root(path) for path in edited if (path.parent / "__init__.py").exists()}
        firsts = dict.fromkeys([*inside, *sorted(packaged | set(outside.values()))])
        copy.import_roots = list(firsts)
        return copy

    def _baseline(self, jobs: int | None) -> tuple[OpenRun, ProjectCopy, Reach]:
        opened = new_run(self.request, self.scratch / "baseline")
        self.revision = opened.inputs.revision(opened.run.request.values) + opened.run.expectations
        copy = self._copy_project(opened.inputs.import_paths)
        lines = self.scratch / "lines"
        suites = [
            replace(suite, steps=tuple(measured(step, copy, lines) for step in suite.steps))
            for suite in copy.plan(self.request, opened.run.folder)
        ]
        opened = replace(opened, suites=suites, inputs=Inputs(suites, opened.run.folder, ()))
        if not execute_run(opened, jobs):
            raise KeyboardInterrupt
        for record in opened.run.records:
            for verdict in (v for v in record.verdicts if v.status == FAILED):
                raise RunError(
                    "the suite is red without any fault, so it would prove nothing. "
                    f"{record.name}: {verdict.check}: {verdict.message}"
                )
        return opened, copy, Reach.read(opened.steps, copy, lines)

    def prepare(self, jobs: int | None) -> tuple[Proof, ProjectCopy]:
        choice = self.choice
        baseline, copy, reach = self._baseline(jobs)
        omitted = [path.resolve() for path in choice.omit]
        files = self.files or sorted(path for path in reach.steps if path.suffix == ".py")
        sources = [Source(f) for f in files if not any(map(f.is_relative_to, omitted))]
        finished = {record.key for record in baseline.run.steps if record.finished}
        layers = list(sensitivities([step for step in baseline.steps if step.key in finished]))
        faults = mutants(sources, choice.mutants, choice.seed, self.name_of) + self.written
        faults += nudges(layers, choice.nudges, choice.seed)
        if not faults:
            raise InputError("there is no fault to plant; name the code to mutate with --source")
        title = baseline.run.title
        proof = Proof(title, choice.seed, self.name_of, baseline, reach, sources, layers, faults)
        self._load_results(proof)
        return proof, copy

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

    def run(
        self,
        proof: Proof,
        pristine: ProjectCopy,
        jobs: int | None,
        on_result: Callable[[int], None],
    ) -> bool:
        """Try the faults that have no result yet. False if it was interrupted."""
        waiting = [number for number in range(len(proof.faults)) if number not in proof.results]
        on_gpu = any(r.finished and r.device == "gpu" for r in proof.baseline.run.steps)
        workers = max(min(jobs or (1 if on_gpu else cores()), len(waiting)), 1)
        benches = [
            Bench(
                proof.baseline,
                pristine,
                pristine.clone(self.scratch / f"copy{n}"),
                self.scratch / f"run{n}",
            )
            for n in range(workers)
        ]
        free: SimpleQueue[Bench] = SimpleQueue()
        for bench in benches:
            free.put(bench)

        def try_one(number: int) -> Result | None:
            fault = proof.faults[number]
            how = fault.how
            reached = proof.reach.of_edit(how) if isinstance(how, Edit) else {how.step}
            bench = free.get()
            try:
                result = None if bench.stopped else bench.try_fault(fault, reached)
                return None if bench.stopped else result
            finally:
                free.put(bench)

        def stop() -> None:
            for bench in benches:
                bench.stop()

        identity = self._identity(proof)
        with on_signals((signal.SIGINT, signal.SIGTERM), stop), ThreadPoolExecutor(workers) as pool:
            futures = {pool.submit(try_one, number): number for number in waiting}
            try:
                for future in as_completed(futures):
                    if result := future.result():
                        proof.results[futures[future]] = result
                        self._save(proof, identity)
                        on_result(futures[future])
            finally:
                stop()
        return len(proof.results) == len(proof.faults)
