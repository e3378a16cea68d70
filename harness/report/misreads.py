"""A step's wrong samples, from `samples.csv` and any `compared.csv` and pictures beside it."""

import base64
import zipfile
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from rapidfuzz.distance import Levenshtein

from harness import evidence
from harness.checks.accuracy import Sample
from harness.checks.verdict import Uncheckable, Verdict

MOST_SHOWN = 48
MOST_CHARACTERS = 80
MOST_PICTURE_BYTES = 8000
LONGEST_OWN_BAR = 14
Pieces = list[tuple[str, bool]]  # runs of text, and whether each differs


@dataclass(frozen=True)
class Card:
    id: str
    label: Pieces
    text: Pieces
    confidence: float | None
    picture: str
    before: str | None


@dataclass(frozen=True)
class Misreads:
    wrong: int
    samples: int
    cards: list[Card]
    newly_wrong: list[Card]
    newly_right: list[Card]
    changed: Sequence[int]  # how many are newly wrong and newly right, shown or not
    confusions: list[tuple[tuple[str, str], int]]
    by_length: list[tuple[str, int, float]]


def _pieces(shown: str, compared: str, differing: set[int]) -> Pieces:
    """Mark, in the text as it stands, the characters that differ in the text as it was compared."""
    pieces, at = [], 0
    for character in shown:
        counted = at < len(compared) and character.lower() == compared[at].lower()
        pieces.append((character, counted and at in differing))
        at += counted
    if at < len(compared):  # the one is not just a filtered form of the other
        pieces = [(character, at in differing) for at, character in enumerate(compared)]
    return pieces[:MOST_CHARACTERS]


def _pictures(archive: Path, rows: Iterable[int]) -> dict[int, str]:
    found = {}
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(archive) as pictures:
        for row in rows:
            with suppress(KeyError):
                if pictures.getinfo(f"{row}.jpg").file_size <= MOST_PICTURE_BYTES:
                    found[row] = base64.b64encode(pictures.read(f"{row}.jpg")).decode()
    return found


def _card(sample: Sample, pair: tuple[str, str], picture: str, before: str | None) -> Card:
    edits = Levenshtein.editops(*pair)
    label = _pieces(sample.label, pair[0], {e.src_pos for e in edits if e.tag != "insert"})
    text = _pieces(sample.text, pair[1], {e.dest_pos for e in edits if e.tag != "delete"})
    return Card(sample.id[-200:], label, text, sample.confidence, picture, before)


def _confusions(pairs: Iterable[tuple[str, str]]) -> list[tuple[tuple[str, str], int]]:
    swaps = Counter(
        (label[edit.src_pos], text[edit.dest_pos])
        for label, text in pairs
        for edit in Levenshtein.editops(label, text)
        if edit.tag == "replace"
    )
    return swaps.most_common(10)


def _by_length(samples: Sequence[Sample]) -> list[tuple[str, int, float]]:
    lengths = [min(len(sample.label), LONGEST_OWN_BAR) for sample in samples]
    right = Counter(n for n, sample in zip(lengths, samples, strict=True) if sample.correct)
    return [
        (f"{length}{'+' * (length == LONGEST_OWN_BAR)}", count, right[length] / count)
        for length, count in sorted(Counter(lengths).items())
    ]


def misreads(folder: Path, verdicts: Sequence[Verdict]) -> Misreads | None:
    """None if the step scored no samples."""
    try:
        samples = evidence.read_samples(folder / "samples.csv")
    except Uncheckable:
        return None
    if any(sample.correct is None for sample in samples):
        return None
    pairs = [(sample.label, sample.text) for sample in samples]
    with suppress(Uncheckable, KeyError):
        compared = [(r["label"], r["text"]) for r in evidence.read_table(folder / "compared.csv")]
        pairs = compared if len(compared) == len(pairs) else pairs
    paired = next((v.detail for v in reversed(verdicts) if "counts" in v.detail), {})
    newly_wrong, newly_right = (
        dict(paired.get(k, [])[:MOST_SHOWN]) for k in ("newly_wrong", "newly_right")
    )
    wrong = [row for row, sample in enumerate(samples) if not sample.correct]
    others = dict.fromkeys([row for row in wrong if row not in newly_wrong][:MOST_SHOWN])
    pictures = _pictures(folder / "pictures.zip", [*others, *newly_wrong, *newly_right])
    cards = (
        [
            _card(samples[row], pairs[row], pictures.get(row, ""), before)
            for row, before in rows.items()
        ]
        for rows in (others, newly_wrong, newly_right)
    )
    return Misreads(
        len(wrong),
        len(samples),
        next(cards),
        next(cards),
        next(cards),
        paired.get("counts", (0, 0)),
        _confusions(pairs[row] for row in wrong),
        _by_length(samples),
    )
