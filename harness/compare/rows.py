"""Matching two lists of samples by id, and of layers by name."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field

from harness.verdict import Uncheckable
from tipc_common.errors import some


def matching_rows(ours: Sequence[str], expected: Sequence[str]) -> list[int] | None:
    """For each of our ids, its row in `expected`; None if they are already in that order.

    An id that repeats pairs in order of appearance.
    """
    if ours == expected:
        return None
    waiting = defaultdict(list)
    for row in reversed(range(len(expected))):
        waiting[expected[row]].append(row)
    rows = [waiting[sample].pop() for sample in ours if waiting.get(sample)]
    if len(rows) == len(ours) == len(expected):
        return rows
    message = f"the samples differ: {len(ours)} here, {len(expected)} expected"
    if odd := sorted(set(ours) ^ set(expected)):
        message += f"; only one side has {some(odd, 3)}"
    raise Uncheckable(message)


def _numbered(ids: Sequence[str]) -> Iterator[tuple[str, int]]:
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
        wanted = {key for row, key in enumerate(_numbered(self.ids)) if row in self.rows}
        return {row for row, key in enumerate(_numbered(ids)) if key in wanted}


@dataclass
class Alignment:
    pairs: dict[str, str] = field(default_factory=dict)  # our name for each expected one
    added: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)

    @property
    def renamed(self) -> list[str]:
        return [f"{then} to {now}" for then, now in self.pairs.items() if then != now]

    def describe(self) -> str:
        groups = {"Removed": self.removed, "Renamed": self.renamed, "Added": self.added}
        return "".join(f". {title}: {some(names, 3)}" for title, names in groups.items() if names)


def align_names(
    ours: Sequence[str],
    expected: Sequence[str],
    agree: Callable[[str, str], bool],
    alike: Callable[[str, str], bool],
) -> Alignment:
    """Pair layers by name, else by their values, else by their order if as many are left over.

    A name may also pass to another layer, as when one is inserted into a numbered list. `agree`
    compares values and `alike` shapes; both take our name, then the expected one.
    """
    present = set(ours)
    if present == set(expected):
        return Alignment({name: name for name in expected})
    pairs = {name: name for name in expected if name in present and agree(name, name)}
    free = dict.fromkeys(name for name in ours if name not in pairs)
    for name in expected:
        if name not in pairs and (twin := next((n for n in free if agree(n, name)), None)):
            pairs[name] = twin
            del free[twin]
    for name in expected:
        if name not in pairs and name in free:
            pairs[name] = name
            del free[name]
    left = [name for name in expected if name not in pairs]
    if len(left) == len(free) and all(map(alike, free, left)):
        pairs |= zip(left, free, strict=True)
        free = {}
    in_order = {name: pairs[name] for name in expected if name in pairs}
    return Alignment(in_order, list(free), [name for name in expected if name not in pairs])
