"""A YAML suite to its steps."""

import os
import shlex
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from math import prod
from pathlib import Path
from typing import Any, TypeVar

from harness.checks import Check
from harness.plan import goldens
from harness.plan.classic import read_classic
from harness.plan.model import (
    BENCHMARK,
    LAUNCHER,
    MAX_STEPS,
    WHOLE_INFER,
    Request,
    Step,
    Suite,
    results_folder,
)
from harness.plan.suite.families import Families, Labels, instance_name
from harness.plan.suite.gates import idle_gates, set_gates
from harness.plan.suite.schema import StageSection, StepSection, StepShape, SuiteFile, WatchSection
from harness.plan.suite.template import Lookup, fill, fill_all, fill_words
from harness.plan.suite.variables import suite_variables
from harness.probe import BATCHES_VARIABLE, STEPS_VARIABLE
from harness.text.sets import LabelledSet, labelled_sets, sets_without_data
from tipc_common.errors import InputError, nearest
from tipc_common.files.yamlfile import Document, Keys

Stage = TypeVar("Stage", bound=StageSection)
STAGES_LEFT_OUT = {WHOLE_INFER: {"train", "eval"}, BENCHMARK: {"eval", "export", "infer"}}


class SuitePlanner:
    def __init__(self, document: Document, name: str, request: Request, run: Path) -> None:
        self.document = document
        self.name = name
        self.request = request
        self.run = run
        self.path = Path(document.source)
        self.file = document.validate(SuiteFile)
        takes_any = self.file.classic and "modes" not in self.file.model_fields_set
        if request.mode not in self.file.modes and not takes_any:
            raise InputError(
                f"{self.path} has no {request.mode}; add --mode {' or '.join(self.file.modes)}"
            )
        self.variables = suite_variables(self.file, request, name)
        self.families = Families()
        self._filling = set[str]()
        if request.data:
            self.sets = labelled_sets(request.path(request.data), self.file.sets)
        else:
            self.sets = sets_without_data(self.file.sets, name, request.placeholders)
        self.goldens = goldens.golden_folder(self.path, name, request.mode)
        self.classic_keys: frozenset[str] = frozenset()
        folder = self._at(["cwd"], fill, self.file.cwd, self._variable)
        self.cwd = _joined(self.path.parent, folder)
        if not self.cwd.is_dir():
            raise InputError(f"{document.where(['cwd'])}: no folder {self.cwd}")

    def _at(self, keys: Keys, work: Any, *arguments: Any) -> Any:
        """Do some work, and put the line of these keys before any error that lacks one."""
        try:
            return work(*arguments)
        except InputError as error:
            if str(error).startswith(self.document.source):
                raise
            raise InputError(f"{self.document.where(keys)}: {error}") from None

    def _variable(self, name: str, lookup: Lookup | None = None) -> str | list[str]:
        """The suite's own vars may hold names too. What the user typed stays as it is."""
        if name not in self.variables:
            if name in self.file.vars or name in self.file.inputs:
                raise InputError(f"{{{name}}} has no value in {self.request.mode}")
            raise InputError(f"{{{name}}} is not defined. {nearest(name, self.variables)}")
        value = self.variables[name]
        if name not in self.file.vars or name in self.request.values:
            return value
        if name in self._filling:
            raise InputError(f"{{{name}}} is defined through itself")
        self._filling.add(name)
        inner = lookup or self._variable
        value = fill_words(value, inner) if isinstance(value, list) else fill(value, inner)
        self._filling.remove(name)
        return value

    def suite(self) -> Suite:
        file = self.file
        mode = self.request.mode
        shapes = {name: shape for name, shape in file.steps.items() if mode in shape.modes}
        sizes = (
            prod(map(len, shape.matrix.values())) * (len(self.sets) if shape.each_set else 1)
            for shape in shapes.values()
        )
        if (count := sum(sizes)) > MAX_STEPS:
            raise InputError(f"{self.path} expands to {count:,} steps; the limit is {MAX_STEPS:,}")
        sources = [self._add_classic(file.classic)] if file.classic else []
        for family, shape in shapes.items():
            keys = ["steps", family]
            steps = self._at(keys, list, self._instances(family, shape))
            if not steps and (self.sets or not shape.each_set):
                raise InputError(f"{self.document.where(keys)}: exclude leaves no step of {family}")
            self._at(keys, self.families.add, family, steps)
        self._watch_references()
        published = {n: s.published for n, s in file.sets.known.items() if s.published is not None}
        present = {labelled.known_as for labelled in self.sets}
        return Suite(
            self.name,
            self.path,
            tuple(self.families.by_name.values()),
            sources=tuple(sources),
            tolerances=_joined(self.cwd, file.tolerances)
            if file.tolerances
            else self.goldens / goldens.TOLERANCES,
            absent_sets=tuple(name for name in published if name not in present),
            idle_gates=tuple(idle_gates(self.document.data, shapes, file.sets, self.sets)),
            public_vars=frozenset(file.public_vars),
            mean_margin=file.sets.mean_margin,
            settable=frozenset({*file.vars, *file.inputs, *self.classic_keys}),
            takes_data=any(shape.each_set for shape in shapes.values()),
        )

    def _watch_references(self) -> None:
        """A check that reads another step's trace needs the probe there too."""
        steps = self.families.by_name
        for step in list(steps.values()):
            for check in (check for check in step.checks if check.needs_probe):
                for name in filter(None, (getattr(check, key) for key in check.step_fields)):
                    steps[name] = replace(steps[name], watch=True)

    def _add_classic(self, named: str) -> Path:
        path = _joined(self.cwd, self._at(["classic"], fill, named, self._variable))
        own = {*self.file.vars, *self.file.inputs}
        values = {key: value for key, value in self.request.values.items() if key not in own}
        config = read_classic(path, self.request, values, self.cwd)
        self.classic_keys = config.file.keys
        steps = [replace(step, suite=self.name) for step in config.steps()]
        skipped = set() if config.only_mode else STAGES_LEFT_OUT.get(config.mode, set())
        for stage in set(self.file.stages) - skipped - {step.stage for step in steps}:
            where = self.document.where(["stages", stage])
            raise InputError(f"{where}: {path} has no {stage} step, so these checks would not run")
        finished = []
        for step in steps:
            keys = ["stages", step.stage]
            needs = list(step.needs)
            lookup = self._lookup(step.name, step.labels, {}, needs)
            section = self._at(keys, self._section, StageSection, keys, lookup)
            finished.append(self._at(keys, self._finished, step, section, needs, []))
            self.families.add(step.stage, finished[-1:])
        self.families.by_name |= {step.name: step for step in goldens.with_agreement(finished)}
        return path

    def _instances(self, family: str, shape: StepShape) -> Iterator[Step]:
        if shape.each_set and not self.sets:
            return
        try:
            words = shlex.split(shape.run) if isinstance(shape.run, str) else shape.run
        except ValueError as error:
            raise InputError(f"run: {str(error).lower()}") from None
        for labelled, *values in product(
            self.sets if shape.each_set else [None], *shape.matrix.values()
        ):
            labels = dict(zip(shape.matrix, map(str, values), strict=True))
            if not any(rule.items() <= labels.items() for rule in shape.exclude):
                assert not isinstance(labelled, str)
                yield self._step(family, words, labels, labelled)

    def _lookup(self, name: str, labels: Labels, more: Labels, needs: list[str]) -> Lookup:
        own = {**labels, **more, "out": str(results_folder(self.run, f"{self.name}/{name}"))}

        def lookup(wanted: str) -> str | list[str]:
            if wanted in own:
                return own[wanted]
            if not wanted.endswith(".out"):
                return self._variable(wanted, lookup)
            other = self.families.one(wanted.removesuffix(".out"), labels)
            needs.append(other.name)
            return str(results_folder(self.run, other.key))

        return lookup

    def _section(self, model: type[Stage], keys: Keys, lookup: Lookup) -> Stage:
        data = (self.document.data.get(keys[0]) or {}).get(keys[1], {})
        own = {key: value for key, value in data.items() if key not in StepShape.model_fields}
        part = replace(self.document, data=fill_all(own if model is StepSection else data, lookup))
        return part.validate(model, lambda inner: self.document.where([*keys, *inner]))

    def _step(
        self, family: str, words: list[str], labels: Labels, labelled: LabelledSet | None
    ) -> Step:
        keys = ["steps", family]
        needs = list[str]()
        more = {}
        if labelled:
            labels = {"set": labelled.name, **labels}
            more = {"set": str(labelled.folder)}
        name = instance_name(family, labels)
        section = self._section(StepSection, keys, self._lookup(name, labels, more, needs))
        device = section.device or labels.get("device", "cpu")
        if device not in ("cpu", "gpu"):
            raise InputError(f"device is cpu or gpu, not {device}")
        more |= {"device": device, "use_gpu": str(device == "gpu")}
        lookup = self._lookup(name, labels, more, needs)
        argv = self._at([*keys, "run"], fill_words, words, lookup)
        if not argv:
            raise InputError("run is empty")
        needs += [s.name for need in section.needs for s in self.families.matching(need, labels)]
        resume = section.on_resume
        ranks = section.ranks or section.nodes
        step = Step(
            self.name,
            name,
            section.stage,
            tuple(_launched(argv, ranks)),
            self.cwd,
            gpus=tuple(range(ranks)) if device == "gpu" else (),
            ranks=ranks,
            nodes=section.nodes,
            labels=labels,
            dataset=labelled.name if labelled else "",
            published=labelled.known.published if labelled else None,
            in_place=section.in_place,
            resume_file=resume.file if resume else "",
            resume_argv=resume.add if resume else (),
        )
        gates = set_gates(labelled.known, self.file.sets) if labelled else []
        return self._finished(step, section, needs, gates)

    def _finished(
        self, step: Step, section: StageSection, needs: list[str], gates: list[Check]
    ) -> Step:
        listed = [entry.check for entry in section.checks] + gates
        resolved = (self._resolved(step.labels, needs, check) for check in listed)
        checks = tuple(goldens.with_default_golden(c, self.goldens, step.name) for c in resolved)
        titles = {check.title for check in checks}  # these replace a classic step's own
        checks = (*(check for check in step.checks if check.title not in titles), *checks)
        # What a step's command takes from another was made from that one's inputs too.
        inherited = (path for name in needs for path in self.families.by_name[name].reads)
        reads = (*(_joined(self.cwd, path) for path in section.reads), *inherited)
        preload = self.file.preload if section.preload is None else section.preload
        step = replace(
            step,
            needs=tuple(dict.fromkeys(needs)),
            env={**step.env, **section.env, **_shortening(section.watch)},
            expected_warnings=section.expected_warnings,
            threads=None if section.threads == "all" else section.threads or step.threads,
            timeout_s=section.timeout or step.timeout_s,
            idle_warning_s=section.idle_warning or step.idle_warning_s,
            idle_timeout_s=section.idle_timeout,
            retries=section.retries,
            memory_mb=section.memory,
            requires=section.requires,
            preload=() if any(check.needs_cold_start for check in checks) else preload,
            allow=section.allow,
            may_fail=section.watch.may_fail if section.watch else (),
            checks=checks,
            log_metrics=section.metrics,
            reads=tuple(dict.fromkeys(reads)),
            dataset=", ".join(filter(None, (step.dataset, section.dataset))),
            engine=section.engine,
            watch=step.watch or any(check.needs_probe for check in checks),
        )
        if section.watch:
            return goldens.watched(step, self.goldens, section.watch.ignore)
        return goldens.with_results(step)

    def _resolved(self, labels: Labels, needs: list[str], check: Check) -> Check:
        named = {key: name for key in check.step_fields if (name := getattr(check, key))}
        steps = {key: self.families.one(name, labels).name for key, name in named.items()}
        needs += steps.values()
        golden = {"golden": _joined(self.cwd, str(check.golden_file))} if check.golden_file else {}
        return check.model_copy(update={**steps, **golden})


def _shortening(watch: WatchSection | None) -> dict[str, str]:
    limits = {STEPS_VARIABLE: watch.steps, BATCHES_VARIABLE: watch.batches} if watch else {}
    return {name: str(limit) for name, limit in limits.items() if limit}


def _joined(folder: Path, path: str) -> Path:
    return Path(os.path.normpath(folder / path.replace("\\", "/")))


def _launched(argv: list[str], ranks: int) -> list[str]:
    if ranks == 1:
        return argv
    script = argv[1:] if argv[0].startswith("python") else argv
    return ["python", *LAUNCHER, f"--gpus={','.join(map(str, range(ranks)))}", *script]
