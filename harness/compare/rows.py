"""Matching two lists of samples by id."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from harness.verdict import Uncheckable
from tipc_common.errors import some


def matching_rows(ours: Sequence[str], expected: Sequence[str]) -> list[int] | None:
    """For each of our ids, its row in `expected`; None if they are already in that order.

    An id that repeats pairs in order of appearance.
    """
    if ours == expected:
        return None
    waiting = defaultdict(list)
    for row, sample in reversed(list(enumerate(expected))):
        waiting[sample].append(row)
    rows = [waiting[sample].pop() for sample in ours if waiting.get(sample)]
    if len(rows) == len(ours) == len(expected):
        return rows
    message = f"the samples differ: {len(ours)} here, {len(expected)} expected"
    if odd := sorted(set(ours) ^ set(expected)):
        message += f"; only one side has {some(odd, 3)}"
    raise Uncheckable(message)


def numbered(ids: Sequence[str]) -> Iterator[tuple[str, int]]:
    seen: Counter[str] = Counter()
    for sample in ids:
        seen[sample] += 1
        yield sample, seen[sample]


@dataclass(frozen=True)
class RowSet:
    """Some rows of one file, to be found again in another file of the same step."""

    rows: Collection[int]
    count: int
    ids: Sequence[str]  # of all rows; empty if the file has none

    def rows_in(self, ids: Sequence[str]) -> set[int]:
        if not self.rows or len(ids) != self.count:
            return set()
        if not self.ids:
            return set(self.rows)
        wanted = {key for row, key in enumerate(numbered(self.ids)) if row in self.rows}
        return {row for row, key in enumerate(numbered(ids)) if key in wanted}
