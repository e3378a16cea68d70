"""The data, weights, programs and modules that a plan names, and that are not there.

This is read from commands and configs, so it can be wrong: a step that lacks something still runs.
"""

import glob
import os
import re
import shutil
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from harness.execute.command import search_path
from harness.execute.requirements import Requirements
from harness.plan.model import OWN_INTERPRETER, Request, Step, Suite
from harness.record.inputs.paths import OUTPUT_KEY, config_values
from harness.record.run import StepRecord
from harness.run.imports import ImportFinder
from harness.verdict import FAILED
from tipc_common.errors import some

_INPUT_KINDS = {
    "weights": r"pretrain(ed)?(_model)?|checkpoints?|weights|(model|params)_(dir|path|file)",
    "data": r"data(set)?(_dir|_path|_root)?|label_file_list|(dict|class|train|val)_path|image_dir",
    "config": r"c|config",
}
_LIST_KEY = re.compile(r"(.*)\.label_file_list(\.\d+)?")


class Lack(NamedTuple):
    kind: str
    name: str
    hint: str = ""

    def __str__(self) -> str:
        return f"{self.kind} {self.name}" + f" ({self.hint})" * bool(self.hint)


def _options(words: Sequence[str]) -> Iterator[tuple[str, str]]:
    """From `key=value` and `--key value`."""
    for before, word in zip(["", *words], words, strict=False):
        if setting := re.fullmatch(r"([-\w.]+)=(.*)", word):
            yield setting[1], setting[2]
        elif before.startswith("-") and "=" not in before and not word.startswith("-"):
            yield before, word


def _last_part(key: str) -> str:
    return key.rstrip("0123456789.").rpartition(".")[2].lstrip("-").replace("-", "_")


def _kind_of(key: str) -> str:
    name = _last_part(key)
    kinds = (
        kind for kind, names in _INPUT_KINDS.items() if re.fullmatch(rf"(\w+_)?({names})", name)
    )
    return "" if OUTPUT_KEY.search(name) else next(kinds, "")


def _values(text: str) -> list[str]:
    listed = text[1:-1].split(",") if text.startswith("[") else [text]
    return [value.strip(" '\"") for value in listed]


def _is_path(value: str, step: Step) -> bool:
    """`org/model` is a name on a hub, except in a classic config."""
    is_relative = bool(Path(value).suffix.lstrip(".").isalpha() or step.driver) and "/" in value
    return "://" not in value and (is_relative or value.startswith(("./", "../", "/")))


def _exists(path: Path) -> bool:
    """A checkpoint is named by its prefix."""
    pattern = str(path) if "*" in str(path) else f"{glob.escape(str(path))}.*"
    return os.path.exists(path) or any(glob.iglob(pattern))  # noqa: PTH110, PTH207


def _first_image(labels: Path) -> str:
    with suppress(OSError, ValueError), labels.open(encoding="utf-8-sig") as file:
        name, tab, _ = file.readline(4096).partition("\t")
        return name if tab and not name.startswith("[") else ""
    return ""


class _Search:
    def __init__(self, steps: Sequence[Step], run: Path) -> None:
        self._config = cache(config_values)
        made = (step.workspace for step in steps if step.driver and step.driver.rewrites_workspace)
        self.made = {run, *filter(None, made)}
        for step in steps:
            outputs = (v for key, v in _options(step.argv) if OUTPUT_KEY.search(_last_part(key)))
            self.made |= {self._path(step, value) for value in outputs if not step.driver}

    @staticmethod
    def _path(step: Step, value: str) -> Path:
        return Path(os.path.normpath(step.cwd / value))

    def _lacks(self, step: Step, value: str) -> bool:
        path = self._path(step, value)
        if step.driver and step.stage == "export" and path == step.workspace:
            return not _exists(path)  # in whole_infer, the export goes where its weights are
        return self.made.isdisjoint([path, *path.parents]) and not _exists(path)

    def _settings(self, step: Step) -> dict[str, str]:
        """Those of its command, over those of a PaddleOCR config that this stage uses."""
        options = dict(_options(step.argv))
        settings: dict[str, str] = {}
        if step.driver and (config := options.get("-c")):
            unused = {"eval": ("Train.",), "export": ("Train.", "Eval.") * step.is_watchable}
            replaced = (*unused.get(step.stage, ()), *(f"{key}." for key in options))
            stored = self._config(self._path(step, config))
            settings = {key: value for key, value in stored.items() if not key.startswith(replaced)}
        settings |= options
        if settings.get("Global.checkpoints", "null") not in ("null", ""):
            settings.pop("Global.pretrained_model", None)
        return settings

    def files(self, step: Step) -> Iterator[Lack]:
        if step.needs and not step.driver:  # any step that it needs may make them
            return
        for path in step.reads:
            if self._lacks(step, str(path)):
                yield Lack("data", os.path.relpath(path))
        scripts = (word for word in step.argv[:5] if re.fullmatch(r"[^-\s][^=\s]*\.(py|sh)", word))
        if (script := next(scripts, None)) and self._lacks(step, script):
            yield Lack("script", script)
        settings = self._settings(step)
        for key, text in settings.items():
            for value in _values(text) if (kind := _kind_of(key)) else ():
                if _is_path(value, step) and self._lacks(step, value):
                    yield Lack(kind, os.path.normpath(value))
                elif listed := _LIST_KEY.fullmatch(key):
                    yield from self._images(step, value, settings.get(f"{listed[1]}.data_dir", "."))

    def _images(self, step: Step, labels: str, folder: str) -> Iterator[Lack]:
        """PaddleOCR's loader does not stop at a missing image: it tries others without end."""
        name = _first_image(step.cwd / labels)
        image = os.path.normpath(Path(folder, name))
        if name and not self._lacks(step, folder) and self._lacks(step, image):
            yield Lack("data", image, f"the first image of {os.path.normpath(labels)}")


def _program(step: Step) -> Iterator[Lack]:
    program = step.argv[0]
    path = os.pathsep.join([str(Path(step.python or ".").parent), search_path()])
    if not (
        OWN_INTERPRETER.fullmatch(program) or os.sep in program or shutil.which(program, path=path)
    ):
        yield Lack("program", program)


def _modules(step: Step, imports: ImportFinder, requirements: Requirements) -> Iterator[Lack]:
    """Only for a step that would find out late. Any other says so itself, within seconds."""
    if not (step.driver or step.needs):
        return
    flags = {_last_part(key) for key, value in _options(step.argv) if value.lower() == "true"}
    wanted = imports.of_command(step.argv, step.cwd, flags)
    for name in requirements.missing_modules(step, sorted(wanted.keys() - set(step.requires))):
        off = f"--set {wanted[name]}=False" if step.driver else f"--{wanted[name]}=False"
        yield Lack("module", name, f"not needed with {off}" if wanted[name] else "")


class Missing:
    def __init__(self, steps: Sequence[Step], request: Request, run: Path) -> None:
        search = _Search(steps, run)
        imports = ImportFinder()
        requirements = Requirements(request.python)
        self._by_step: dict[str, list[Lack]] = {}
        for step in steps:
            if not (step.hosts or (step.gpus and request.device == "cpu")):
                modules = _modules(step, imports, requirements)
                lacks = (*_program(step), *search.files(step), *modules)
                self._by_step[step.key] = list(dict.fromkeys(lacks))

    def lines(self) -> Iterator[str]:
        suites = {key.partition("/")[0] for key in self._by_step}
        users: dict[Lack, dict[str, None]] = defaultdict(dict)
        for key, lacks in self._by_step.items():
            suite, _, name = key.partition("/")
            for lack in lacks:
                users[lack][suite if len(suites) > 1 else name] = None
        if users:
            yield "The plan names these, and they are missing:"
        for lack in sorted(users):
            yield f"  {lack}, for {some(list(users[lack]), 2)}"

    def note_in(self, record: StepRecord) -> None:
        """A step that ended well has shown that it lacked nothing."""
        lacks = some(self._by_step.get(record.key, []), 8, "; ")
        if lacks and record.status == FAILED and not record.finished:
            record.verdicts[0].go_on("missing", lacks)
        elif lacks and not record.finished:
            record.warnings.append(f"missing: {lacks}")


def config_notes(suites: Sequence[Suite]) -> Iterator[str]:
    """What is odd in a config; and those of a folder that will not run, by their reasons."""
    yield from (f"warning: {text}" for suite in suites for text in suite.warnings)
    files = defaultdict(list)
    for suite in suites:
        if suite.refusal:
            files[suite.refusal].append(f"{suite.file.parent.name}/{suite.file.name}")
    for refusal, names in files.items():
        if refusal.is_malformed:
            yield f"malformed: {refusal.reason}"
        else:
            yield f"left out: {some(names, 1)}: {refusal.reason}"
