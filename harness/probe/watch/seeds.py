"""Seeds for whatever the program leaves unseeded. A seed of its own comes later, and wins."""

from __future__ import annotations

import itertools
import os
import sys
from typing import Any

_LIBRARY = os.path.dirname(os.__file__)  # noqa: PTH120
_draws = itertools.count(1)
_lineage = [0, 0]  # which fork this process is, and how often it has forked


def rank() -> int:
    stated = os.environ.get("PADDLE_TRAINER_ID") or os.environ.get("RANK") or "0"
    return int(stated) if stated.isdecimal() else 0


def next_seed() -> int:
    """Another at each call, in each rank and in each forked worker."""
    return hash((rank(), _lineage[0], next(_draws))) % 2**31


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
        _lineage[1] += 1

    def enter_fork() -> None:
        _lineage[:] = hash(tuple(_lineage)) + 1, 0
        random.seed(next_seed())

    random.Random.seed = seed
    random.seed = random._inst.seed
    random.seed(rank())
    os.register_at_fork(before=count_fork, after_in_child=enter_fork)


def _seed_numpy(random: Any) -> None:
    random.bit_generator.randbits = lambda bits: next_seed()  # the entropy of default_rng()
    random.seed(rank())


def _seed_torch(torch: Any) -> None:
    torch.default_generator.manual_seed(rank())
    torch.cuda.manual_seed_all(rank())


def _seed_paddle(paddle: Any) -> None:
    paddle.seed(rank() + 1)  # some of its operators take 0 for no seed


SEEDERS = {
    "random": _seed_random,
    "numpy.random": _seed_numpy,
    "torch": _seed_torch,
    "paddle": _seed_paddle,
}
