"""What the checks of `tensors.npz` share."""

from abc import abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from harness.checks.base import Comparison
from harness.checks.context import Context, Outputs
from harness.compare.rows import matching_rows
from harness.verdict import Uncheckable
from tipc_common import results
from tipc_common.errors import InputError

if TYPE_CHECKING:
    from tipc_common.results.arrays import Archive, Array


def in_order_of(ours: Outputs, reference: Outputs, name: str) -> "dict[str, Array]":
    """The reference's arrays under this name, with their rows matched to ours by id."""
    from harness.compare.arrays import reordered

    rows = matching_rows(ours.archive.ids, reference.archive.ids)
    return {key: reordered(array, rows) for key, array in reference.archive.select(name).items()}


def _belongs(name: str, part: str) -> bool:
    return name == part or name.startswith(f"{part}/")


def record_arrays(archive: "Archive", parts: Sequence[str], draft: Path) -> None:
    """Put these arrays or groups into `draft`, and keep the others that it holds."""
    from harness.compare.arrays import check_no_nan, reordered, values_of
    from tipc_common.results.arrays import loaded, read_arrays, write_arrays

    ours = {name: array for part in parts for name, array in archive.select(part).items()}
    for name, array in ours.items():
        for block in values_of(array):
            check_no_nan(name, block)
    if results.IDS in archive.arrays:
        ours[results.IDS] = archive.arrays[results.IDS]
    kept = {}
    with suppress(InputError, Uncheckable):  # no golden yet, or one of other samples
        stored = read_arrays(draft)
        kept = {
            name: loaded(array)
            for name, array in stored.arrays.items()
            if not any(_belongs(name, part) for part in (results.IDS, *parts))
        }
        rows = matching_rows(archive.ids, stored.ids)
        kept = {name: loaded(reordered(array, rows)) for name, array in kept.items()}
    write_arrays(draft, kept | ours)


class ArrayComparison(Comparison):
    result_file = results.TENSORS

    @property
    @abstractmethod
    def part(self) -> str:
        """An array's name, or that of a group of arrays named `GROUP/...`."""

    def compares_array(self, name: str) -> bool:
        return _belongs(name, self.part)

    def record(self, context: Context, draft: Path) -> None:
        record_arrays(context.results.archive, [self.part], draft)
