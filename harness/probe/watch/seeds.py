"""Seeds for whatever the program leaves unseeded. A seed of its own comes later, and wins.

Unwatched, each process draws its own numbers. So each gets its own seed, from its lineage: which
child of which process it is. That repeats from run to run, as a process id would not.
"""

# Every Python of a step imports this, and would pay for pathlib.
# ruff: noqa: PTH103, PTH118, PTH119, PTH120

from __future__ import annotations

import functools
import itertools
import os
import sys
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from .. import RESULTS_VARIABLE

LINEAGE_VARIABLE = "TIPC_LINEAGE"  # LINEAGE,RANKED: from a parent, and whether that had a rank
STARTS_FOLDER = "trace/starts"

_LIBRARY = os.path.dirname(os.__file__)
_draws = itertools.count(1)
_children: dict[str, int] = {}  # how many of each name this process has started
_lineage = 0


def _stated_rank() -> str:
    return os.environ.get("PADDLE_TRAINER_ID") or os.environ.get("RANK") or ""


def rank() -> int:
    return int(_stated_rank()) if _stated_rank().isdecimal() else 0


def next_seed() -> int:
    """Another at each call, in each rank and in each child."""
    return hash((rank(), _lineage, next(_draws))) % 2**31


def _first_seed() -> int:
    return hash((rank(), _lineage)) % 2**31 if _lineage else rank()


def program_name(words: Sequence[object]) -> str:
    """The script or module of a command; `-c` if it has neither."""
    texts = [str(word) for word in words]
    for before, word in zip(["", *texts], texts):
        if word == "-c":
            break
        if before == "-m" or word.endswith(".py"):
            return os.path.basename(word)
    return "-c"


def _next_child(name: str) -> int:
    """Counted by name, as libraries start programs of their own on some machines only."""
    _children[name] = _children.get(name, 0) + 1
    return hash((_lineage, zlib.crc32(name.encode(errors="replace")), _children[name]))


@contextmanager
def uncounted() -> Iterator[None]:
    """For a child of our own, which must not change the seeds of the program's."""
    before = dict(_children)
    try:
        yield
    finally:
        _children.clear()
        _children.update(before)


def _earlier_starts(name: str) -> int:
    """Of this script under the same parent. A shell does not count its children for us."""
    folder = os.path.join(os.environ[RESULTS_VARIABLE], STARTS_FOLDER)
    for count in itertools.count():
        try:
            os.makedirs(os.path.join(folder, f"{name}-{rank()}-{_lineage}-{count}"))
            break
        except FileExistsError:
            continue
    return count


def find_lineage() -> None:
    """The first process has lineage 0, and so have the ranks that a launcher starts."""
    global _lineage
    inherited, _, parent_had_rank = os.environ.get(LINEAGE_VARIABLE, "0,").partition(",")
    is_launched = _stated_rank() and not parent_had_rank
    _lineage = 0 if is_launched else int(inherited)
    name = program_name(getattr(sys, "orig_argv", getattr(sys, "argv", [])))
    try:
        if earlier := _earlier_starts(name):
            _lineage = hash((_lineage, earlier))
    except (OSError, KeyError):  # it has no results folder
        pass
    os.environ[LINEAGE_VARIABLE] = f"{hash((_lineage, 0))},{_stated_rank()}"


def _become(lineage: int) -> None:
    global _lineage, _draws
    _lineage = lineage
    _draws = itertools.count(1)
    _children.clear()


def _asked_by_python() -> bool:
    """Python's own modules draw the names of temporary files, which must stay unpredictable."""
    frame: Any = sys._getframe(2)
    while frame and frame.f_globals.get("__name__") == "random":
        frame = frame.f_back
    file = frame.f_code.co_filename if frame else _LIBRARY
    return file.startswith(_LIBRARY) and "-packages" not in file[len(_LIBRARY) :]


def _seed_random(random: Any) -> None:
    original = random.Random.seed

    def seed(self: Any, a: Any = None, version: int = 2) -> None:
        original(self, next_seed() if a is None and not _asked_by_python() else a, version)

    def count_fork() -> None:
        _children["fork"] = _children.get("fork", 0) + 1

    def enter_fork() -> None:
        """Python reseeds only `random` in a fork, and so do we."""
        global _lineage
        _lineage = hash((_lineage, _children.pop("fork"))) + 1
        random.seed(next_seed())

    random.Random.seed = seed
    random.seed = random._inst.seed
    random.seed(_first_seed())
    os.register_at_fork(before=count_fork, after_in_child=enter_fork)


def _seed_numpy(random: Any) -> None:
    random.bit_generator.randbits = lambda bits: next_seed()  # the entropy of default_rng()
    random.seed(_first_seed())


def _seed_torch(torch: Any) -> None:
    torch.default_generator.manual_seed(_first_seed())
    torch.cuda.manual_seed_all(_first_seed())


def _seed_paddle(paddle: Any) -> None:
    paddle.seed(_first_seed() + 1)  # some of its operators take 0 for no seed


def _seed_subprocesses(subprocess: Any) -> None:
    original = subprocess.Popen.__init__

    @functools.wraps(original)
    def init(self: Any, args: Any, *more: Any, **options: Any) -> None:
        env = os.environ if options.get("env") is None else options["env"]
        if isinstance(args, (list, tuple, str)) and len(more) < 10 and LINEAGE_VARIABLE in env:
            child = _next_child(program_name(args.split() if isinstance(args, str) else args))
            options["env"] = {**env, LINEAGE_VARIABLE: f"{child},{_stated_rank()}"}
        original(self, args, *more, **options)

    subprocess.Popen.__init__ = init


def _seed_spawned_workers(spawn: Any) -> None:
    """A worker gets its lineage before it imports the program's main module."""
    describe = spawn.get_preparation_data
    prepare = spawn.prepare

    def describe_with_lineage(name: str) -> Any:
        return {**describe(name), LINEAGE_VARIABLE: _next_child("spawn")}

    def prepare_with_seeds(data: Any) -> None:
        if LINEAGE_VARIABLE in data:
            _become(data[LINEAGE_VARIABLE])
            import_module("random").seed(_first_seed())
            for name in sys.modules.keys() & {"numpy.random", "torch", "paddle"}:
                SEEDERS[name](sys.modules[name])
        prepare(data)

    spawn.get_preparation_data = describe_with_lineage
    spawn.prepare = prepare_with_seeds


SEEDERS = {
    "random": _seed_random,
    "numpy.random": _seed_numpy,
    "torch": _seed_torch,
    "paddle": _seed_paddle,
    "subprocess": _seed_subprocesses,
    "multiprocessing.spawn": _seed_spawned_workers,
}
