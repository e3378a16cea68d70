"""The user's labelled sets, and the gates that a suite gives them by name."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from harness.suite.check_schema import Check, Metric, NoWorse
from harness.suite.schema import KnownSet, SetsSection
from tipc_common.datasets import find_sets


@dataclass(frozen=True)
class UserSet:
    name: str
    folder: Path
    known_as: str | None
    known: KnownSet

    def checks(self, section: SetsSection) -> list[Check]:
        floor, published = self.known.floor, self.known.published
        if floor is None and published is not None and section.margin is not None:
            floor = round(published - section.margin, 9)
        checks: list[Check] = [] if floor is None else [Metric(name="acc", at_least=floor)]
        if self.known.baseline:
            checks.append(NoWorse(baseline=Path(self.known.baseline)))
        return checks


def user_sets(root: Path, section: SetsSection) -> list[UserSet]:
    """Each goes by its folder's name; where two share one, by its path below `root`."""
    folders = find_sets(root)
    uses = Counter(folder.name for folder in folders)
    aliases = {
        alias.lower(): name
        for name, known in section.known.items()
        for alias in (name, *known.also)
    }
    sets = []
    for folder in folders:
        name = folder.name
        if uses[name] > 1 and folder != root:
            name = folder.relative_to(root).as_posix()
        known_as = aliases.get(folder.name.lower())
        sets.append(UserSet(name, folder, known_as, section.known.get(known_as or "", KnownSet())))
    return sets
