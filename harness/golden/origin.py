"""What a step ran from, and how that differs from what its golden was recorded from."""

import os
import shlex
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from harness.golden import provenance
from harness.golden.provenance import Provenance
from harness.plan.model import OWN_INTERPRETER, Step
from harness.record import environment, hashing
from harness.record.inputs.paths import config_values
from harness.record.open_run import OpenRun
from harness.record.run import StepRecord
from harness.record.secrets import config_value
from harness.verdict import FAILED, Verdict
from tipc_common.errors import InputError, some
from tipc_common.files import atomic

MAX_CHANGES = 40
MAX_COMMITS = 10
WEIGHT_SUFFIXES = (".pdparams", ".pdiparams", ".pt", ".pth", ".ckpt", ".safetensors", ".onnx")
OF_THE_REVISION = ("config", "command", "weights", "data", "code")
CHANGE_KINDS = (*OF_THE_REVISION, "setting", "package", "commit")

Change = tuple[str, str]  # its kind, and what changed


def changed_reads(then: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
    """Steps that share a golden may read more or less than its maker, but not something else."""
    swapped = bool(then.keys() - now.keys())
    return [name for name in now if then.get(name, None if swapped else now[name]) != now[name]]


def _fates(then: Mapping[str, str], now: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    for name, before, after in environment.differences(then, now):
        yield name, "is new" if before == "none" else "is gone" if after == "none" else "changed"


def _moves(then: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    return [f"{name} {a} -> {b}" for name, a, b in environment.differences(then, now)]


def _input_changes(then: Mapping[str, Any], now: Mapping[str, Any]) -> Iterator[Change]:
    same_step = then["step"] == now["step"]
    for name, fate in _fates(then["files"], now["files"]):
        keys = _moves(then["configs"].get(name, {}), now["configs"].get(name, {}))
        if fate == "changed" and name in now["configs"]:
            yield from (("config", f"{name}: {key}") for key in keys or ["changed"])
        elif name not in now["code"] and (same_step or fate == "changed"):
            yield "weights" if name.endswith(WEIGHT_SUFFIXES) else "data", f"{name} {fate}"
    if same_step and then["command"] != now["command"]:
        before, after = (
            shlex.join(word for word in one["command"] if word not in other["command"])
            for one, other in ((then, now), (now, then))
        )
        yield "command", f"{before or 'nothing'} -> {after or 'nothing'}"
    named_first = sorted(_fates(then["code"], now["code"]), key=lambda f: f[0] not in now["files"])
    yield from (("code", f"{name} {fate}") for name, fate in named_first)


def changes_between(then: Mapping[str, Any], now: Mapping[str, Any]) -> list[Change]:
    """The likeliest cause comes first."""
    facts = dict(then.get("environment", {}))
    found = []
    if "files" in then:
        found = sorted(_input_changes(then, now), key=lambda c: OF_THE_REVISION.index(c[0]))
        packages = _moves(then["packages"], now["packages"])
        current = now["environment"]
    else:  # format 1 knew only the numeric packages, and fewer settings
        numeric = environment.NUMERIC_PACKAGES
        listed = {name: facts.pop(name) for name in list(facts) if name.startswith(numeric)}
        packages = _moves(
            listed, {n: v for n, v in now["packages"].items() if n.startswith(numeric)}
        )
        current = {n: v for n, v in now["environment"].items() if n in facts or n != "threads"}
    packages.sort(key=lambda move: not move.startswith(environment.NUMERIC_PACKAGES))
    found += [("setting", move) for move in _moves(facts, current)]
    return found + [("package", move) for move in packages]


class Origins:
    """Each question is put to the disk once."""

    def __init__(self, opened: OpenRun) -> None:
        self.opened = opened
        self.provenance = cache(Provenance.read)
        self._content_hash = cache(lambda path, step: hashing.content_hash(path))
        self._git = cache(hashing.git)
        self._code = cache(self._code_from)
        self._states: dict[str, dict[str, Any]] = {}

    def reads(self, step: Step, golden: Path) -> dict[str, str]:
        """By their paths from the golden's folder, so that the record holds in any checkout."""
        return {
            Path(os.path.relpath(path, golden.parent)).as_posix(): self._content_hash(
                path, step.key
            )
            for path in step.reads
        }

    def _name(self, path: Path, cwd: Path) -> str:
        """The same on any machine."""
        root = Path(self._git(cwd, "rev-parse", "--show-toplevel") or cwd)
        inside = path.is_relative_to(root) or path.is_relative_to(cwd)
        return Path(os.path.relpath(path, cwd)).as_posix() if inside else f".../{path.name}"

    def _code_from(self, cwd: Path) -> dict[str, str]:
        code = self.opened.inputs.project_code
        return {self._name(path, cwd): value[:8] for path, value in code.items()}

    def _command(self, step: Step) -> list[str]:
        words = [word.replace(str(self.opened.run.folder), "RUN") for word in step.argv]
        for path in sorted(self.opened.inputs.paths(step).named, reverse=True):
            words = [word.replace(str(path), self._name(path, step.cwd)) for word in words]
        return ["python" if word == self.opened.request.python else word for word in words]

    def _files(self, step: Step) -> set[Path]:
        """With those of the steps that made what it uses."""
        inputs = self.opened.inputs
        keys = {step.key}
        files: set[Path] = set()
        for other in reversed(self.opened.steps) if step.needs else [step]:
            if other.key in keys:
                keys.update(other.needed_keys)
                paths = inputs.paths(other)
                files |= paths.named | set(filter(Path.is_file, paths.mentioned))
        return files - inputs.expectations

    def setting(self, step: Step, record: StepRecord) -> dict[str, str]:
        facts = environment.conditions(self.opened.run.environment_of(record))
        facts |= environment.shown_settings(step.env) | {"threads": str(record.threads)}
        return facts | {n: str(value) for n, value in record.runtime.items() if n != "model"}

    def state(self, step: Step, record: StepRecord) -> dict[str, Any]:
        """What a golden's entry says of its origin."""
        if step.key not in self._states:
            names = {path: self._name(path, step.cwd) for path in sorted(self._files(step))}
            configs = {
                name: {key: config_value(key, value[:200]) for key, value in values.items()}
                for path, name in names.items()
                if (values := config_values(path))
            }
            hashes = {name: self.opened.inputs.hash(path) for path, name in names.items()}
            state = {
                "environment": self.setting(step, record),
                "command": self._command(step),
                "files": {name: hashing.portable(value) for name, value in hashes.items()},
                "configs": configs,
            }
            self._states[step.key] = self.opened.redactor.data(state) | {
                "step": step.name,
                "code": self._code(step.cwd),
                "packages": self.opened.run.environment["packages"],
            }
        return self._states[step.key]

    def _commits_since(self, commit: str, cwd: Path) -> list[Change]:
        start = commit.partition("+")[0]
        if not start.isalnum():
            return []
        log = self._git(cwd, "log", "--format=%h %s", f"-{MAX_COMMITS}", f"{start}..HEAD")
        return [("commit", line) for line in log.splitlines()]

    def annotate(
        self, verdict: Verdict, step: Step, record: StepRecord, golden: Path | None
    ) -> None:
        """Fail a check whose golden is stale, and say what else differs from its record."""
        if verdict.tolerance:
            packages = self.opened.run.environment["packages"]
            verdict.detail["setting"] = hashing.short_hash([self.setting(step, record), packages])
        if golden is None:
            return
        verdict.detail["golden"] = golden.name
        if atomic.is_cut_off(golden.parent, provenance.GROUP):
            raise InputError("an update of the goldens was cut off; run it again")
        entry = self.provenance(golden.parent).entries.get(golden.name)
        if not entry or not golden.exists():
            return
        if stale := changed_reads(entry.get("inputs", {}), self.reads(step, golden)):
            verdict.status = FAILED
            verdict.place = verdict.tolerance = ""
            verdict.message = (
                f"stale golden: {some(stale)} changed since {golden.name} was recorded. If that "
                f"is intended, review `tipc-harness golden diff`. As it stands: {verdict.message}"
            )
        if verdict.status != FAILED and not (verdict.tolerance and verdict.observed):
            return
        changes = changes_between(entry, self.state(step, record))
        moved = [text for kind, text in changes if kind not in OF_THE_REVISION]
        verdict.detail["same_revision"] = "files" in entry and len(moved) == len(changes)
        verdict.detail["same_setting"] = not moved and entry.get("step") == step.name
        if verdict.status != FAILED:
            return
        commits = self._commits_since(str(entry.get("commit", "")), step.cwd)
        verdict.detail["changes"] = changes[:MAX_CHANGES] + commits
        program = Path(step.argv[0])
        other_python = len(program.parts) > 1 and OWN_INTERPRETER.fullmatch(program.name)
        all_known = "files" in entry and (not other_python or self.opened.request.python)
        if changes and not stale:
            verdict.message += f". Since the golden: {some([text for _, text in changes], 4, '; ')}"
        elif all_known and not stale:
            verdict.message += ". The environment is the golden's"
