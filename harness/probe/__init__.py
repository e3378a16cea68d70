"""Code that runs inside the tested program. It needs only NumPy, and nothing else of ours.

The program's environment need not have this package, so imports here are relative, the syntax is
Python 3.8's, and NumPy is imported only once the program has a model.
"""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, ContextManager

if TYPE_CHECKING:
    from .results import Results

BOOT_FOLDER = os.path.join(os.path.dirname(__file__), "boot")  # noqa: PTH118, PTH120
WATCH_VARIABLE = "TIPC_WATCH"  # set for a step that is watched
STEPS_VARIABLE = "TIPC_STEPS"  # the program ends after this many
BATCHES_VARIABLE = "TIPC_BATCHES"  # the most that a loader yields in an epoch
VARIANT_VARIABLE = "TIPC_VARIANT"  # the fields of a Variant: how a run that measures noise differs
NUDGE_VARIABLE = "TIPC_NUDGE"  # FACTOR,LAYER: a fault that `prove` plants
LOCATE_VARIABLE = "TIPC_LOCATE"  # the file of an Order, in a rerun that locates a fault
COVERAGE_VARIABLE = "TIPC_COVERAGE"  # where coverage.py lies, when `prove` needs it
PROGRAMS_VARIABLE = "TIPC_PROGRAMS"  # set for a watched shell script, until a Python takes it
RESULTS_VARIABLE = "TIPC_RESULTS"
PROGRAMS_FOLDER = "trace/programs"


def record(
    ids: Iterable[object] | None = None, folder: str | os.PathLike[str] | None = None
) -> ContextManager[Results]:
    """Write a step's result files into `folder`, by default $TIPC_RESULTS, as the block ends.

    `ids` name the samples that the rows of each array stand for.
    """
    from .results import recording

    return recording(ids, folder)
