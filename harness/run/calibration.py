"""Running steps again in ways that ought to change nothing, to measure their noise."""

import os
import platform
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from pathlib import Path
from typing import NamedTuple

import psutil

from harness.checks.context import Noise, Outputs
from harness.plan import make_plan
from harness.plan.model import (
    Step,
    Suite,
    all_steps,
    results_folder,
    with_followers,
    with_needs,
    written_folder,
)
from harness.probe import VARIANT_VARIABLE
from harness.record.environment import THREAD_VARIABLES
from harness.record.open_run import OpenRun
from harness.record.run import Run, StepRecord
from harness.record.written import results_among_written
from harness.run.lifecycle import execute_run, warn_of_gaps
from tipc_common.errors import RunError
from tipc_common.machine import cores, cpu_facts

SLOWDOWN = 4  # that older kernels may cause
MEMORY_MARGIN = 2  # over a step's largest process, as it may have several
_DISTRIBUTED = re.compile(r"torchrun|\.distributed\.|\b(accelerate|deepspeed|mpirun)\b")
# What each library reads to choose its kernels, with a choice that every x86 CPU can run.
OTHER_KERNELS = {
    "ATEN_CPU_CAPABILITY": "default",
    "ONEDNN_MAX_CPU_ISA": "AVX",
    "MKL_CBWR": "COMPATIBLE",
    "OPENBLAS_CORETYPE": "Nehalem",
}
# Two threads share one core, so that another run can have the other.
TWO_THREADS = dict.fromkeys(THREAD_VARIABLES, "2") | {"OMP_WAIT_POLICY": "PASSIVE"}


def _other_kernels(trains: bool) -> dict[str, str]:
    """The oldest would make a training three times as slow, and its limits need them least."""
    if platform.machine() not in ("x86_64", "AMD64"):
        return {}
    kernels = dict(OTHER_KERNELS)
    if trains:
        del kernels["MKL_CBWR"]
        if "avx512f" in cpu_facts().get("flags", ""):
            kernels["ONEDNN_MAX_CPU_ISA"] = "AVX2"
    return kernels


@dataclass(frozen=True)
class Variant:
    title: str
    ulps: int = 0
    other_threads: bool = False
    other_kernels: bool = False
    scrambled: bool = False

    def applied(self, step: Step, seed: int, threads: int, trains: bool) -> Step:
        env = dict(step.env)
        if self.ulps or self.scrambled:
            fields = self.ulps, seed, int(self.other_kernels), int(self.scrambled)
            env[VARIANT_VARIABLE] = ",".join(map(str, fields))
        for name, value in _other_kernels(trains).items() if self.other_kernels else ():
            env[name] = "" if env.get(name, os.environ.get(name)) == value else value
        if self.other_threads:
            step = replace(step, threads=1)
            env = env if threads > 1 else TWO_THREADS | env
        return replace(step, env=env, checks=(), timeout_s=step.timeout_s * SLOWDOWN)


ROUNDING = Variant(
    "weights moved by one unit in the last place, on other threads and kernels",
    ulps=1,
    other_threads=True,
    other_kernels=True,
)
OWN_KERNELS = Variant("weights moved by that unit, on other threads", ulps=1, other_threads=True)
# One run of the first is as sure to show a jump as two of the second, which give tighter limits.
AMPLIFIED = Variant("weights moved by 1,024 units", ulps=1024)
LESS_AMPLIFIED = Variant("weights moved by 256 units", ulps=256)
SCRAMBLED = Variant("wrong answers, which show what the model decides", scrambled=True)
REPEAT = Variant("nothing changed")


class Rerun(NamedTuple):
    """One more pass over some steps, which are named by their keys."""

    variant: Variant
    chained: Collection[str]  # each runs after all that it needs
    alone: Collection[str] = ()  # each runs on what the others left in the plain run


def _moved(step: Step, old: Path, new: Path) -> Step:
    """With another folder in its words. `a` is not moved where it only begins `ab`."""
    pattern = re.compile(rf"{re.escape(str(old))}(?![\w.+-])")

    def move(text: str) -> str:
        return pattern.sub(lambda _: str(new), text)

    env = {name: move(value) for name, value in step.env.items()}
    argv, resume_argv = (tuple(map(move, words)) for words in (step.argv, step.resume_argv))
    return replace(step, argv=argv, env=env, resume_argv=resume_argv)


def _chain(opened: OpenRun, keys: Collection[str], folder: Path) -> list[Suite]:
    """These steps with all that they need."""
    suites = make_plan(replace(opened.request, only=tuple(keys)), folder) if keys else []
    substitutes = {step.key: step.substitutes for step in opened.steps}
    return [
        replace(suite, steps=tuple(s.isolate(substitutes.get(s.key)) for s in suite.steps))
        for suite in suites
    ]


def _alone(opened: OpenRun, keys: Collection[str], folder: Path) -> list[Suite]:
    """These steps, on what the others left in the run itself."""
    run = opened.run.folder

    def own(step: Step) -> Step:
        step = _moved(step, results_folder(run, step.key), results_folder(folder, step.key))
        inherits = tuple(written_folder(run, key) for key in step.needed_keys)
        return replace(step.isolate(), needs=(), inherits=inherits)

    return [
        replace(suite, steps=tuple(own(step) for step in suite.steps if step.key in keys))
        for suite in opened.suites
    ]


def _numbered(suite: Suite, name: str, steps: Sequence[Step], folder: Path) -> Suite:
    """One rerun's steps, under a name of their own, so that all can be in one run."""
    old, new = results_folder(folder, suite.name), results_folder(folder, name)
    moved = (replace(_moved(step, old, new), suite=name, after=()) for step in steps)
    return replace(suite, name=name, steps=tuple(moved))


def _jobs_that_fit(opened: OpenRun, steps: Sequence[Step], jobs: int | None) -> int | None:
    """Copies of a distributed program would meet at one port, and large ones fill the memory."""
    if opened.request.executor != "local":
        return jobs
    if any(_DISTRIBUTED.search(" ".join(step.argv)) and step.ranks == 1 for step in steps):
        return 1
    largest = max(record.peak_mb for record in opened.run.steps) * 2**20
    fitting = int(psutil.virtual_memory().available / max(MEMORY_MARGIN * largest, 1))
    return max(min(jobs or cores(), fitting), 1)


def _run_variants(opened: OpenRun, suites: list[Suite], folder: Path, jobs: int | None) -> Run:
    """Side by side. What fails that way runs again alone, as it may have lost a port or a lock."""
    folder.mkdir(parents=True)
    request = replace(opened.run.request, baseline=None, recording=True)
    run = replace(opened.run, folder=folder, request=request, steps=[], overall=[], seconds=0)
    for allowed in dict.fromkeys((_jobs_that_fit(opened, all_steps(suites), jobs), 1)):
        run.steps = [record for record in run.steps if record.finished]
        if len(run.steps) == len(all_steps(suites)):
            break
        if not execute_run(replace(opened, run=run, suites=suites), allowed, quiet=True):
            raise KeyboardInterrupt
    return run


def run_again(
    opened: OpenRun, steps: Sequence[Step], folder: Path, jobs: int | None
) -> list[StepRecord]:
    """Changed copies of the run's steps, each isolated, on what the others left in the run."""
    suites = []
    for number, step in enumerate(steps, 1):
        own = [replace(suite, steps=(step,)) for suite in opened.suites if suite.name == step.suite]
        (suite,) = _alone(replace(opened, suites=own), [step.key], folder)
        suites.append(_numbered(suite, f"{number}-{suite.name}", suite.steps, folder))
    return _run_variants(opened, suites, folder, jobs).steps


class Calibration:
    """A golden needs the noise of the whole chain; a comparison within the run only the step's.

    Both come from the same reruns, and no step is in more than four of them.
    """

    def __init__(
        self,
        opened: OpenRun,
        plain: Mapping[str, Outputs],
        chained: Collection[str],
        alone: Collection[str],
    ) -> None:
        """`plain` has what each step left in the run itself."""
        self.opened = opened
        self.plain = plain
        self.chained = set(chained)
        self.alone = set(alone)
        self.steps = {step.key: step for step in opened.steps}
        self.threads = {record.key: record.threads for record in opened.run.steps}
        self.trainings = {step.key for step in opened.steps if self._trains(step)}
        self.trained = with_followers(opened.steps, self.trainings) & self.chained
        self.folder = opened.run.folder / "noise"
        self._count = 0  # of the reruns so far
        self._found: dict[tuple[str, Variant], list[Outputs]] = defaultdict(list)
        self._ran_alone: set[Outputs] = set()
        self._crashed: set[str] = set()

    def _trains(self, step: Step) -> bool:
        is_traced = step.watch and step.key in self.chained
        return step.stage == "train" or (is_traced and self.plain[step.key].trace.trains)

    def _reruns(self) -> Iterator[Rerun]:
        """The slowest comes first."""
        steps = self.opened.steps
        wanted = self.chained | self.alone
        cut = with_followers(steps, [key for key in self.alone if self.steps[key].needs])
        yield Rerun(ROUNDING, wanted - cut, wanted & cut)
        apart = self.alone - with_needs(steps, self.chained)
        is_watched = any(self.steps[key].watch for key in self.chained)
        if not self.trained:
            yield Rerun(OWN_KERNELS, self.chained, apart)
        elif is_watched:
            yield Rerun(AMPLIFIED, self.chained)
        else:
            yield from [Rerun(LESS_AMPLIFIED, self.chained)] * 2
        yield Rerun(REPEAT, self.chained, apart)
        if is_watched:
            yield Rerun(SCRAMBLED, self.chained)

    def _suites(self, rerun: Rerun, number: int, folder: Path) -> Iterator[Suite]:
        chains = _chain(self.opened, rerun.chained, folder)
        planned = all_steps([*chains, *_alone(self.opened, rerun.alone, folder)])
        for suite in self.opened.suites:
            steps = [
                rerun.variant.applied(
                    step, number, self.threads[step.key], step.key in self.trainings
                )
                for step in planned
                if step.suite == suite.name
            ]
            yield _numbered(suite, f"{number}-{suite.name}", steps, folder)

    def _run(self, reruns: Sequence[Rerun], jobs: int | None) -> None:
        opened = self.opened
        folder = next(path for n in count(1) if not (path := self.folder / str(n)).exists())
        numbered = dict(enumerate(reruns, self._count + 1))
        suites = [s for n, rerun in numbered.items() for s in self._suites(rerun, n, folder)]
        steps = {step.key: step for step in all_steps(suites)}
        if not (self._count or any(step.isolated for step in opened.steps)):
            warn_of_gaps(opened, list(steps.values()))  # else it has been said
        self._count += len(reruns)
        for number, rerun in numbered.items():
            title = rerun.variant.title
            print(f"measuring noise, run {number} of {self._count}: {title}", flush=True)
        again = _run_variants(opened, suites, folder, jobs)
        for record in again.steps:
            ordinal, _, key = record.key.partition("-")
            variant, _, alone = numbered[int(ordinal)]
            if record.finished or (record.argv and variant is SCRAMBLED):
                outputs = again.outputs(record, "a run that ought to agree")
                outputs.other_files = partial(results_among_written, folder, steps[record.key])
                self._found[key, variant].append(outputs)
                if key in alone or not self.steps[key].needs:
                    self._ran_alone.add(outputs)
                if not record.finished:
                    self._crashed.add(key)
            elif record.argv:
                print(f"  {record.name} failed in run {ordinal}: {record.verdicts[0].message}")

    def measure(self, jobs: int | None) -> None:
        if not (self.chained or self.alone):
            return
        reruns = list(self._reruns())
        self._run(reruns, jobs)
        # Some programs refuse other kernels, as torch.compile may.
        chained, alone = (
            [key for key in keys if self._found[key, REPEAT] and self._lacks_rounding(key)]
            for keys in (reruns[0].chained, reruns[0].alone)
        )
        if chained or alone:
            self._run([Rerun(OWN_KERNELS, chained, alone)], jobs)
        for key in sorted(self.chained | self.alone):
            if self._lacks_rounding(key) or not self._found[key, REPEAT]:
                raise RunError(
                    f"{key} does not run again, so its noise is unknown. See {self.folder}"
                )

    def _rounded(self, key: str) -> list[Outputs]:
        return [*self._found[key, ROUNDING], *self._found[key, OWN_KERNELS]]

    def _lacks_rounding(self, key: str) -> bool:
        rounded = self._rounded(key)
        return self._ran_alone.isdisjoint(rounded) if key in self.alone else not rounded

    def of_chain(self, key: str) -> Noise:
        others = self._rounded(key)
        amplified = [*self._found[key, AMPLIFIED], *self._found[key, LESS_AMPLIFIED]]
        amplified = amplified if key in self.trained else []
        follows = bool(self.steps[key].needs) and key in self.trained
        if follows and self._ran_alone.issuperset(others):
            others += amplified  # no other run shows how far rounding leads the training astray
        scrambled = next(iter(self._found[key, SCRAMBLED]), None)
        has_finished = bool(scrambled) and key not in self._crashed
        repeat = self._found[key, REPEAT][0]
        return Noise(repeat, others, amplified, follows, scrambled, has_finished)

    def of_step(self, key: str) -> Noise:
        """On the weights of the plain run, which a training may not repeat."""
        repeat = self._found[key, REPEAT][0]
        if repeat not in self._ran_alone:
            repeat = self.plain[key]
        others = [outputs for outputs in self._rounded(key) if outputs in self._ran_alone]
        return Noise(repeat, others, [], follows_training=False)
