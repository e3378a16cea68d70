"""What a program printed and wrote, as series of values: one for each number in a kind of log
line, each column of a table, each key of a JSON file, and each array."""

import mimetypes
import re
import zlib
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

WHOLE_LINES = "the text"  # the label of a file's lines, with their punctuation
LOG = "the log"

_NAMES_A_CLOCK = re.compile(
    r"(?i)(^|[^a-z])(\w*time\w*|eta|elapsed|took|cost|durations?|secs?|seconds?|ms|minutes?|hours?"
    r"|[fiq]ps|speed|throughput|latency|per_second|\w*flops|mfu|mem\w*|rss|pid|date|port)($|[^a-z])"
)
_NAMES_AN_ACCURACY = re.compile(
    r"(?i)(^|[^a-z])(acc|acc\d|accuracy|top.?\d|f1|f.?score|hmean|m?iou|map|map\d+|ap|auc|dice"
    r"|precision|recall|bleu|rouge\w*|exact.match|norm_edit_dis)($|[^a-z])"
)
_NAMES_AN_ERROR = re.compile(
    r"(?i)loss|(^|[^a-z])(ppl|perplexity|[cw]er|r?mse|mae|psnr|ssim|score|confidence)($|[^a-z])"
)


class Number(NamedTuple):
    value: float
    unit: float  # of its last printed digit; 0 for a whole number


class Array(NamedTuple):
    shape: tuple[int, ...]
    is_whole: bool  # it holds whole numbers, such as pixels or labels
    fingerprint: tuple[float, ...]
    layout: int = 0  # a hash of the shapes, if it stands for all the tensors of a checkpoint


Value = Number | str | Array


class Key(NamedTuple):
    source: str  # the log, or a file's name with # for each run of digits
    label: str
    line: str = ""  # the pattern of its lines, if it comes from text
    slot: int = 0  # its place in that pattern
    repeats_label: bool = False  # no word stands between it and the value before it

    @property
    def title(self) -> str:
        if self.source == LOG:
            is_named = self.label and f".{self.label}" not in mimetypes.types_map  # as in 7.png
            return self.label if is_named else f"the line `{self.line}`"
        return f"{self.label} in {self.source}" if self.label else self.source

    @property
    def digest(self) -> int:
        return digest_of(self.source, self.line or self.label)


@dataclass
class Results:
    series: dict[Key, list[Value]] = field(default_factory=dict)
    # The lines of each text, as their tokens and with the pattern that each was read by.
    lines: dict[str, list[tuple[str, list[str]]]] = field(default_factory=dict)

    def add(self, key: Key, value: Value) -> None:
        self.series.setdefault(key, []).append(value)


def digest_of(*texts: object) -> int:
    return zlib.crc32(repr(texts).encode())


def number_of(text: str) -> Number:
    digits, _, exponent = text.lower().partition("e")
    decimals = len(digits.partition(".")[2])
    is_whole = digits.lstrip("+-").isdecimal() and not exponent
    power = max(min(int(exponent or 0) - decimals, 300), -300)
    return Number(float(text), 0.0 if is_whole else 10.0**power)


def is_clock(label: str) -> bool:
    """Whether it names a time, a speed or another fact about the machine."""
    return bool(_NAMES_A_CLOCK.search(label)) and not is_metric(label.rpartition(" ")[2])


def is_loss(label: str) -> bool:
    return "loss" in label.lower()


@lru_cache(maxsize=1 << 10)
def is_accuracy(label: str) -> bool:
    return bool(_NAMES_AN_ACCURACY.search(label)) and not _NAMES_AN_ERROR.search(label)


def is_metric(label: str) -> bool:
    return bool(_NAMES_AN_ACCURACY.search(label) or _NAMES_AN_ERROR.search(label))
