"""A step's wrong samples, from `samples.csv` and any `compared.csv` and pictures beside it."""

import base64
import zipfile
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import compress, islice
from operator import not_
from pathlib import Path

from rapidfuzz.distance import Levenshtein

from harness.verdict import Verdict
from tipc_common import results as names
from tipc_common.errors import InputError
from tipc_common.results.tables import Samples, cells_at, read_compared, read_samples

MAX_SHOWN = 48
MAX_CHARACTERS = 80
MAX_PICTURE_BYTES = 8000
LONGEST_OWN_BAR = 14
MAX_CLASSES = 1000
Pieces = list[tuple[str, bool]]  # runs of text, and whether each differs


@dataclass(frozen=True)
class Card:
    id: str
    label: Pieces
    text: Pieces
    confidence: float | None
    picture: str
    before: Pieces | None
    right: bool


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
    pieces = []
    at = 0
    for character in shown:
        counted = at < len(compared) and character.lower() == compared[at].lower()
        pieces.append((character, counted and at in differing))
        at += counted
    if at < len(compared):  # the one is not just a filtered form of the other
        pieces = [(character, at in differing) for at, character in enumerate(compared)]
    return pieces[:MAX_CHARACTERS]


def _changed_from(before: str, text: str) -> Pieces:
    differing = {edit.src_pos for edit in Levenshtein.editops(before, text) if edit.tag != "insert"}
    return _pieces(before, before, differing)


def pictures_in(folder: Path, rows: Iterable[int]) -> dict[int, str]:
    archive = folder / names.PICTURES
    found = {}
    if not archive.is_file():
        return {}
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(archive) as pictures:
        for row in rows:
            with suppress(KeyError):
                if pictures.getinfo(names.picture_name(row)).file_size <= MAX_PICTURE_BYTES:
                    found[row] = base64.b64encode(pictures.read(names.picture_name(row))).decode()
    return found


def card(
    samples: Samples, row: int, pair: tuple[str, str], picture: str, before: str | None
) -> Card:
    edits = Levenshtein.editops(*pair)
    label = _pieces(samples.labels[row], pair[0], {e.src_pos for e in edits if e.tag != "insert"})
    text = _pieces(samples.texts[row], pair[1], {e.dest_pos for e in edits if e.tag != "delete"})
    was = None if before is None else _changed_from(before, samples.texts[row])
    if before is not None and not edits:  # it is right now, so mark what was mended
        text = _changed_from(samples.texts[row], before)
    right = bool(samples.correct[row])
    return Card(samples.ids[row][-200:], label, text, samples.confidences[row], picture, was, right)


def _confusions(pairs: Iterable[tuple[str, str]]) -> list[tuple[tuple[str, str], int]]:
    swaps = Counter(
        (label[edit.src_pos], text[edit.dest_pos])
        for label, text in pairs
        for edit in Levenshtein.editops(label, text)
        if edit.tag == "replace"
    )
    return swaps.most_common(10)


def _by_length(samples: Samples) -> list[tuple[str, int, float]]:
    lengths = list(map(len, samples.labels))
    counts, right = Counter[int](), Counter[int]()
    for bars, counted in ((counts, lengths), (right, compress(lengths, samples.correct))):
        for length, count in Counter(counted).items():
            bars[min(length, LONGEST_OWN_BAR)] += count
    return [
        (f"{length}+" if length == LONGEST_OWN_BAR else str(length), count, right[length] / count)
        for length, count in sorted(counts.items())
    ]


def _reads_text(samples: Samples) -> bool:
    """A classifier answers from a short list. rscan leaves COMPARED whatever it read."""
    classes = set()
    for label in samples.labels:
        classes.add(label)
        if len(classes) > min(len(samples) / 2, MAX_CLASSES):
            return any(classes)
    return False


def misreads(folder: Path, verdicts: Sequence[Verdict]) -> Misreads | None:
    """None if the step scored no samples."""
    try:
        samples = read_samples(folder / names.SAMPLES)
    except InputError:
        return None
    if not samples.scored:
        return None
    sides = samples.labels, samples.texts
    is_text = _reads_text(samples)
    with suppress(InputError):
        compared = read_compared(folder / names.COMPARED)
        sides = compared if len(compared[0]) == len(samples) else sides
        is_text = True
    paired = next((v.detail for v in reversed(verdicts) if "counts" in v.detail), {})
    newly_wrong = dict(paired.get("newly_wrong", [])[:MAX_SHOWN])
    newly_right = dict(paired.get("newly_right", [])[:MAX_SHOWN])
    wrong = list(compress(range(len(samples)), map(not_, samples.correct)))
    wrong_pairs = zip(cells_at(sides[0], wrong), cells_at(sides[1], wrong), strict=True)
    others = dict.fromkeys(islice((row for row in wrong if row not in newly_wrong), MAX_SHOWN))
    pictures = pictures_in(folder, [*others, *newly_wrong, *newly_right])

    def cards(rows: Mapping[int, str | None]) -> list[Card]:
        pairs = {row: (sides[0][row], sides[1][row]) if is_text else ("", "") for row in rows}
        return [
            card(samples, row, pairs[row], pictures.get(row, ""), before)
            for row, before in rows.items()
        ]

    return Misreads(
        len(wrong),
        len(samples),
        cards(others),
        cards(newly_wrong),
        cards(newly_right),
        paired.get("counts", (0, 0)),
        _confusions(wrong_pairs) if is_text else _class_confusions(wrong_pairs),
        _by_length(samples) if is_text else [],
    )


def _class_confusions(pairs: Iterable[tuple[str, str]]) -> list[tuple[tuple[str, str], int]]:
    swaps = Counter((label[:MAX_CHARACTERS], text[:MAX_CHARACTERS]) for label, text in pairs)
    return swaps.most_common(10)
