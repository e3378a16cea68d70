"""Running steps again in ways that ought to change nothing, to measure their noise."""

import os
import platform
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from harness.checks.context import Noise, Outputs
from harness.plan import make_plan
from harness.plan.model import Step, Suite, results_folder
from harness.probe import VARIANT_VARIABLE
from harness.record.open_run import OpenRun
from harness.run.lifecycle import execute_run
from tipc_common.errors import RunError

AMPLIFIED_ULPS = 32
SLOWDOWN = 4  # that older kernels may cause
# What each library reads to choose its kernels, with a choice that every x86 CPU can run.
OTHER_KERNELS = {
    "ATEN_CPU_CAPABILITY": "default",
    "ONEDNN_MAX_CPU_ISA": "AVX",
    "MKL_CBWR": "COMPATIBLE",
    "OPENBLAS_CORETYPE": "Nehalem",
}


@dataclass(frozen=True)
class Variant:
    title: str
    ulps: int = 0
    other_threads: bool = False
    other_kernels: bool = False

    def applied(self, step: Step, seed: int, threads: int) -> Step:
        env = dict(step.env)
        if self.ulps or self.other_kernels:
            env[VARIANT_VARIABLE] = f"{self.ulps},{seed},{int(self.other_kernels)}"
        if self.other_kernels and platform.machine() in ("x86_64", "AMD64"):
            for name, value in OTHER_KERNELS.items():
                env[name] = "" if env.get(name, os.environ.get(name)) == value else value
        if self.other_threads:
            step = replace(step, threads=1 if threads > 1 else 2)
        return replace(step, env=env, checks=(), timeout_s=step.timeout_s * SLOWDOWN)


ROUNDING = (
    Variant("weights moved by one unit in the last place", ulps=1),
    Variant("that, and another thread count", ulps=1, other_threads=True),
    Variant("another kernel path", other_kernels=True),
    Variant("all three", ulps=1, other_threads=True, other_kernels=True),
)
AMPLIFIED = (Variant(f"weights moved by {AMPLIFIED_ULPS} units", ulps=AMPLIFIED_ULPS),) * 3
# It comes last, so that files which a program writes to fixed paths end as a plain run leaves them.
REPEAT = Variant("nothing changed")


def _moved(step: Step, old: str, new: Path) -> Step:
    argv = tuple(word.replace(old, str(new)) for word in step.argv)
    env = {name: value.replace(old, str(new)) for name, value in step.env.items()}
    return replace(step, argv=argv, env=env)


def _chain(opened: OpenRun, keys: Collection[str], folder: Path) -> list[Suite]:
    """These steps with all that they need. A classic config writes into the folder, too."""

    def own(step: Step) -> Step:
        if step.driver is None:
            return step
        output = folder / "output" / step.suite
        return replace(_moved(step, step.driver.folder, output), driver=None)

    suites = make_plan(replace(opened.request, only=tuple(keys)), folder)
    return [replace(suite, steps=tuple(map(own, suite.steps))) for suite in suites]


def _alone(opened: OpenRun, keys: Collection[str], folder: Path) -> list[Suite]:
    """These steps, on what the others left in the run itself."""

    def own(step: Step) -> Step:
        old = str(results_folder(opened.run.folder, step.key))
        step = _moved(step, old, results_folder(folder, step.key))
        return replace(step, needs=(), after=(), driver=None)

    return [
        replace(suite, steps=tuple(own(step) for step in suite.steps if step.key in keys))
        for suite in opened.suites
    ]


def _trains(opened: OpenRun, keys: Collection[str]) -> Iterator[str]:
    """The keys of those steps that trained, or use what one did."""
    records = {record.key: record for record in opened.run.steps}
    trained: set[str] = set()
    for step in opened.steps:
        if step.key in keys or step.stage == "train":
            outputs = opened.run.outputs(records[step.key])
            steps = step.watch and records[step.key].finished and outputs.has_backward_pass
            trained |= {step.key} if steps or step.stage == "train" else set()
        if not trained.isdisjoint(step.needed_keys):
            trained.add(step.key)
    return (key for key in keys if key in trained)


def measure_noise(
    opened: OpenRun, keys: Sequence[str], whole_chain: bool, jobs: int | None
) -> dict[str, Noise]:
    """A golden needs the noise of the whole chain; a comparison within the run only the step's."""
    if not keys:
        return {}
    run = opened.run
    trained = set(_trains(opened, keys)) if whole_chain else set()
    variants = [*ROUNDING, *(AMPLIFIED if trained else ()), REPEAT]
    threads = {record.key: record.threads for record in run.steps}
    root = next(p for n in count(1) if not (p := run.folder / "noise" / str(n)).exists())
    found: dict[tuple[str, Variant], list[Outputs]] = defaultdict(list)
    for number, variant in enumerate(variants, 1):
        print(f"measuring noise, run {number} of {len(variants)}: {variant.title}", flush=True)
        (folder := root / str(number)).mkdir(parents=True)
        suites = [
            replace(
                suite,
                steps=tuple(variant.applied(s, number, threads.get(s.key, 1)) for s in suite.steps),
            )
            for suite in (_chain if whole_chain else _alone)(opened, keys, folder)
        ]
        request = replace(run.request, baseline=None, recording=True)
        again = replace(run, folder=folder, request=request, steps=[], overall=[], seconds=0)
        if not execute_run(replace(opened, run=again, suites=suites), jobs, quiet=True):
            raise KeyboardInterrupt
        for record in again.steps:
            if record.finished:
                found[record.key, variant].append(
                    again.outputs(record, "a run that ought to agree")
                )
            elif record.argv:
                print(f"  {record.name} failed that way: {record.verdicts[0].message}")
    noise = {}
    for key in keys:
        others = [outputs for variant in ROUNDING for outputs in found[key, variant]]
        if not found[key, REPEAT] or len(others) < 2:
            raise RunError(f"{key} does not run again, so its noise is unknown. See {root}")
        follows = any(s.key == key and s.needs for s in opened.steps) and key in trained
        noise[key] = Noise(found[key, REPEAT][0], others, found[key, AMPLIFIED[0]], follows)
    return noise
