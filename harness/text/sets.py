"""The user's labelled sets, and what a suite says of them by name."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from pydantic import Field

from tipc_common.errors import InputError
from tipc_common.files.datasets import LAYOUT, find_sets
from tipc_common.files.yamlfile import Section, Share, Words


class KnownSet(Section):
    published: Share | None = None
    floor: Share | None = None
    baseline: str | None = None
    also: Words = ()


class SetsSection(Section):
    required: str = ""  # what to tell a user who gives no --data
    margin: Share | None = None
    mean_margin: Share | None = None
    known: dict[str, KnownSet] = Field(default_factory=dict)

    def floor_of(self, known: KnownSet) -> float | None:
        if known.floor is None and known.published is not None and self.margin is not None:
            return round(known.published - self.margin, 9)
        return known.floor


@dataclass(frozen=True)
class LabelledSet:
    name: str
    folder: Path
    known_as: str | None
    known: KnownSet


def labelled_sets(root: Path, section: SetsSection) -> list[LabelledSet]:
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
        known = section.known.get(known_as or "", KnownSet())
        sets.append(LabelledSet(name, folder, known_as, known))
    return sets


def sets_without_data(section: SetsSection, suite: str, placeholders: bool) -> list[LabelledSet]:
    """A plan that is only shown has a stand-in for each set that the suite requires."""
    if not section.required:
        return []
    if not placeholders:
        raise InputError(f"{suite} needs --data DIR. {section.required.strip()} {LAYOUT}.")
    return [LabelledSet(n, Path("DATA", n), n, known) for n, known in section.known.items()]
