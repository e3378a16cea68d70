"""What a step ran from, and how that differs from what its golden was recorded from."""

import os
import shlex
from collections.abc import Iterator, Mapping
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from harness.golden import provenance
from harness.golden.configs import Config
from harness.golden.provenance import Provenance
from harness.golden.sealing import is_unreadable, matches, seal
from harness.plan.model import OWN_INTERPRETER, Step, with_followers, with_needs
from harness.record import environment, hashing
from harness.record.file_notes import changed_ns, stamp
from harness.record.inputs.paths import CONFIG_SUFFIXES
from harness.record.open_run import OpenRun
from harness.record.repository import Repository
from harness.record.run import StepRecord
from harness.record.secrets import digest
from harness.record.settings_files import credentials_in_file, settings_in_file
from harness.record.written import written_files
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


def _input_changes(
    then: Mapping[str, Any], now: Mapping[str, Any], configs: Mapping[str, Config]
) -> Iterator[Change]:
    same_step = then["step"] == now["step"]
    fates = dict(_fates(then["files"], now["files"]))
    for name, config in configs.items():
        if name in then["files"] and then["files"][name] != now["files"][name]:
            keys = list(config.changes_since(then["configs"].get(name, {})))
            if not keys and not is_unreadable(then["files"][name]):
                keys = ["changed"]
            yield from (("config", f"{name}: {key}") for key in keys)
            del fates[name]
    for name, fate in fates.items():
        is_known = not (fate == "changed" and is_unreadable(then["files"][name]))
        if is_known and name not in now["code"] and (same_step or fate == "changed"):
            yield "weights" if name.endswith(WEIGHT_SUFFIXES) else "data", f"{name} {fate}"
    if same_step and then["command"] != now["command"]:
        before, after = (
            shlex.join(word for word in one["command"] if word not in other["command"])
            for one, other in ((then, now), (now, then))
        )
        yield "command", f"{before or 'nothing'} -> {after or 'nothing'}"
    named_first = sorted(_fates(then["code"], now["code"]), key=lambda f: f[0] not in now["files"])
    for name, fate in named_first:
        if not is_unreadable(then["code"].get(name, "")):
            yield "code", f"{name} {fate}"


def changes_between(
    then: Mapping[str, Any], now: Mapping[str, Any], configs: Mapping[str, Config]
) -> list[Change]:
    """The likeliest cause comes first."""
    facts = dict(then.get("environment", {}))
    found = []
    if "files" in then:
        found = sorted(
            _input_changes(then, now, configs), key=lambda c: OF_THE_REVISION.index(c[0])
        )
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


def _read_hash(path: Path) -> str:
    """It must hold on any machine, so a file with credentials gets a slow digest, not a seal."""
    plain = hashing.content_hash(path)
    return digest(plain, salt="reads") if credentials_in_file(path) else plain


class FileHash(NamedTuple):
    plain: str
    stored: str  # sealed, if the file may hold a secret that could be guessed from its hash


def _restated(then: Mapping[str, str], now: Mapping[str, FileHash]) -> dict[str, str]:
    """Earlier hashes in today's form, as a file may have been committed or ignored since."""
    same = (name for name in then if name in now and matches(then[name], now[name].plain, name))
    return {**then, **{name: now[name].stored for name in same}}


def _without(names: set[str], state: dict[str, Any]) -> dict[str, Any]:
    kinds = ("files", "code")
    return state | {k: {n: v for n, v in state[k].items() if n not in names} for k in kinds}


class Origins:
    """What it reads from the disk is cached."""

    def __init__(self, opened: OpenRun) -> None:
        self.opened = opened
        self.provenance = cache(Provenance.read)
        self._content_hash = cache(lambda path, step: _read_hash(path))
        self._git = cache(hashing.git)
        self._repository = cache(Repository)
        self._code = cache(self._code_from)
        self._config = cache(self._read_config)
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

    def _code_from(self, cwd: Path) -> dict[str, FileHash]:
        hashes = {}
        for path, value in self.opened.inputs.project_code.items():
            name = self._name(path, cwd)
            hashes[name] = self._file_hash(path, name, value[:8], cwd)
        return hashes

    def _read_config(self, path: Path, cwd: Path) -> Config:
        return Config.read(path, self._repository(cwd), self.opened.redactor)

    def _file_hash(self, path: Path, name: str, plain: str, cwd: Path) -> FileHash:
        repository = self._repository(cwd)
        if repository.tracks(path) or self._config(path, cwd).is_open:
            is_private = False
        elif path.suffix in hashing.CODE_SUFFIXES and not repository.excludes(path):
            is_private = bool(credentials_in_file(path))
        else:
            is_private = bool(self._config(path, cwd).values or settings_in_file(path))
        return FileHash(plain, seal(plain, name) if is_private else plain)

    def _named_files(self, step: Step) -> dict[str, Path]:
        name_of = self.opened.redactor.text
        return {name_of(self._name(path, step.cwd)): path for path in sorted(self._files(step))}

    def _file_hashes(self, step: Step) -> dict[str, FileHash]:
        return {
            name: self._file_hash(
                path, name, hashing.portable(self.opened.inputs.hash(path)), step.cwd
            )
            for name, path in self._named_files(step).items()
        }

    def _configs(self, step: Step) -> dict[str, Config]:
        read = {
            name: self._config(path, step.cwd) for name, path in self._named_files(step).items()
        }
        return {name: config for name, config in read.items() if config.values}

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
            state = {
                "environment": self.setting(step, record),
                "command": provenance.without_credentials(self._command(step), step.cwd),
                "files": {name: found.stored for name, found in self._file_hashes(step).items()},
                "configs": {name: config.stored for name, config in self._configs(step).items()},
            }
            self._states[step.key] = self.opened.redactor.data(state) | {
                "step": step.name,
                "code": {name: found.stored for name, found in self._code(step.cwd).items()},
                "packages": self.opened.run.environment["packages"],
            }
        return self._states[step.key]

    def _changes(
        self, entry: dict[str, Any], step: Step, record: StepRecord
    ) -> tuple[list[Change], list[str]]:
        """Since a golden's entry; and the files whose seals this machine cannot check."""
        if "files" in entry:
            files = _restated(entry["files"], self._file_hashes(step))
            entry = entry | {"files": files, "code": _restated(entry["code"], self._code(step.cwd))}
        hashes = entry.get("files", {}) | entry.get("code", {})
        unchecked = [name for name, stored in hashes.items() if is_unreadable(stored)]
        now = self.state(step, record)
        if "files" in entry:
            outputs = self._outputs(step)
            entry, now = (_without(outputs, state) for state in (entry, now))
        return changes_between(entry, now, self._configs(step)), unchecked

    def _outputs(self, step: Step) -> set[str]:
        """The names of what it wrote, or a step that it needs: an effect, and never a cause."""
        opened = self.opened
        keys = with_needs(opened.steps, [step.key])
        steps = [other for other in opened.steps if other.key in keys]
        written = {f.path for other in steps for f in written_files(opened.run.folder, other)}
        known = self._files(step) | opened.inputs.project_code.keys()
        began_ns = datetime.fromisoformat(opened.run.started).timestamp() * 1e9
        return {
            opened.redactor.text(self._name(path, step.cwd))
            for path in known | written
            if path.resolve() in written or changed_ns(stamp(path)) > began_ns
        }

    def _commits_since(self, commit: str, cwd: Path) -> list[Change]:
        start = commit.partition("+")[0]
        if not start.isalnum():
            return []
        log = self._git(cwd, "log", "--format=%h %s", f"-{MAX_COMMITS}", f"{start}..HEAD")
        return [("commit", line) for line in log.splitlines()]

    def _changes_since_commit(self, commit: str, cwd: Path) -> list[Change]:
        names = self._git(cwd, "diff", "--name-only", "-z", commit, "--").split("\0")
        kinds = dict.fromkeys(hashing.CODE_SUFFIXES, "code") | dict.fromkeys(
            CONFIG_SUFFIXES, "config"
        )
        files = [
            (kinds.get(Path(name).suffix, "data"), f"{name} changed") for name in names if name
        ]
        return files[:MAX_CHANGES] + self._commits_since(commit, cwd)

    def annotate(
        self, verdict: Verdict, step: Step, record: StepRecord, golden: Path | None
    ) -> None:
        """Fail a check whose golden is stale, and say what else differs from its record."""
        if verdict.tolerance:
            packages = self.opened.run.environment["packages"]
            verdict.setting = hashing.short_hash([self.setting(step, record), packages])
        if golden is None:
            return
        verdict.golden = golden.name
        if self.opened.request.against and verdict.status == FAILED:
            self._tell_since_commit(verdict, step)
        if atomic.is_cut_off(golden.parent, provenance.GROUP):
            raise InputError("an update of the goldens was cut off; run it again")
        entry = self.provenance(golden.parent).entries.get(golden.name)
        if not entry or not golden.exists():
            return
        then, now = entry.get("inputs", {}), self.reads(step, golden)
        changed = changed_reads(then, now)
        # Earlier formats stored the plain hash of a file with credentials, too.
        if stale := [name for name in changed if digest(then.get(name, ""), "reads") != now[name]]:
            verdict.status = FAILED
            verdict.place = verdict.tolerance = ""
            verdict.story = []
            verdict.message = (
                f"stale golden: {some(stale)} changed since {golden.name} was recorded. If that "
                f"is intended, review `tipc-harness golden diff`. As it stands: {verdict.message}"
            )
        if verdict.status != FAILED and not (verdict.tolerance and verdict.observed):
            return
        changes, unchecked = self._changes(entry, step, record)
        moved = [text for kind, text in changes if kind not in OF_THE_REVISION]
        verdict.same_revision = "files" in entry and len(moved) == len(changes)
        verdict.same_setting = not moved and entry.get("step") == step.name
        if verdict.status == FAILED:
            sentence = self._list_changes(verdict, step, entry, changes, unchecked)
            verdict.message += "" if stale else sentence

    def _list_changes(
        self,
        verdict: Verdict,
        step: Step,
        entry: Mapping[str, Any],
        changes: list[Change],
        unchecked: list[str],
    ) -> str:
        """Give the verdict its changes. Returns a sentence for its message."""
        commits = self._commits_since(str(entry.get("commit", "")), step.cwd)
        verdict.changes = changes[:MAX_CHANGES] + commits
        program = Path(step.argv[0])
        other_python = len(program.parts) > 1 and OWN_INTERPRETER.fullmatch(program.name)
        all_known = "files" in entry and (not other_python or self.opened.request.python)
        if changes:
            return f". Since the golden: {some([text for _, text in changes], 4, '; ')}"
        if unchecked:
            return (
                f". Git did not track {some(unchecked)} when the golden was recorded, so only "
                "that machine can tell if anything changed there"
            )
        return ". The environment is the golden's" if all_known else ""

    def _tell_since_commit(self, verdict: Verdict, step: Step) -> None:
        commit = self.opened.request.against or ""
        verdict.changes = self._changes_since_commit(commit, step.cwd)
        listed = some([text for _, text in verdict.changes], 4, "; ")
        verdict.message += f". Since {commit[:12]}: {listed or 'no tracked file has changed'}"

    def _nearest_entry(self, step: Step) -> dict[str, Any] | None:
        """That of its own golden; or else of one that is made from its work, or in its suite."""
        steps = [other for other in self.opened.steps if other.suite == step.suite]
        followers = with_followers(steps, [step.key])
        for other in sorted(steps, key=lambda one: (one.key != step.key, one.key not in followers)):
            for golden in filter(Path.exists, other.goldens):
                if entry := self.provenance(golden.parent).entries.get(golden.name):
                    return entry
        return None

    def annotate_crash(self, verdict: Verdict, step: Step, record: StepRecord) -> None:
        """Say what has changed since the step last worked, as far as a golden's record tells."""
        if self.opened.request.against:
            if not self.opened.request.is_reference:
                self._tell_since_commit(verdict, step)
            return
        if not (entry := self._nearest_entry(step)):
            return
        # A step that crashed has not told its engine or seed, and another has settings of its own.
        is_own = entry.get("step") == step.name
        now = self.setting(step, record)
        own_settings = {"threads", *step.env}
        facts = {
            name: value
            for name, value in entry.get("environment", {}).items()
            if name in now
            or name.startswith(environment.NUMERIC_PACKAGES)  # format 1 kept them here
            or (is_own and environment.settings_in({name: value}))
            if is_own or name not in own_settings
        }
        if not is_own:
            facts = now | facts
        changes, unchecked = self._changes(entry | {"environment": facts}, step, record)
        del self._states[step.key]  # a retry has its own
        sentence = self._list_changes(verdict, step, entry, changes, unchecked)
        if is_own or changes:
            verdict.message = verdict.message.removesuffix(".") + sentence
