"""How often each thing that makes a word hard to read happens."""

from dataclasses import dataclass, replace
from random import Random


@dataclass(frozen=True)
class Look:
    """All but the last two are shares of the words."""

    # The letters
    large_initial: float = 0  # of those in capitals
    hollow: float = 0
    raised: float = 0
    glow: float = 0
    motley: float = 0
    worn: float = 0
    # The sign
    curved: float = 0.16
    rims: float = 0
    textured: float = 0
    clutter: float = 0
    # The view
    oblique: float = 0.3
    steep: float = 0
    cut: float = 0  # the crop takes a little off the letters
    crowded: float = 0  # the crop catches slivers of the words before and after
    roomy: float = 0  # the crop is far wider than the word, as a table's cell is
    hidden: float = 0  # in part, by a pole or a wire
    # The light and the lens
    shade: float = 0
    faded: float = 0
    shaken: float = 0
    most_blur: float = 1.9  # in pixels, at a height of 48
    least_legibility: float = 0  # a word that nobody could read only teaches guessing


PLAIN = Look()
STREET = Look(
    large_initial=0.12,
    hollow=0.03,
    raised=0.2,
    glow=0.04,
    motley=0.1,
    worn=0.05,
    curved=0.18,
    rims=0.12,
    textured=0.15,
    clutter=0.12,
    oblique=0.35,
    steep=0.06,
    cut=0.15,
    hidden=0.07,
    shade=0.08,
    faded=0.4,
    shaken=0.08,
    most_blur=2.2,
    least_legibility=0.56,
)


def with_loose_crops(look: Look) -> Look:
    return replace(look, crowded=0.06, roomy=0.03)


def happens(share: float, random: Random) -> bool:
    """What never happens draws no number, so a new effect changes no word of another look."""
    return share > 0 and random.random() < share
