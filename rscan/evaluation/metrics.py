"""Word accuracy and normalised edit distance."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from rscan.config import Config
from tipc_common.errors import InputError

MAX_UNFILTERED_SHARE = 0.05
_SYMBOL = re.compile("[^A-Za-z0-9\u4e00-\u9fa5]")
_NOT_ALPHANUMERIC = re.compile("[^A-Za-z0-9]")


def without_symbols(text: str) -> str:
    """What `Global.rm_symbol` leaves."""
    return _SYMBOL.sub("", text).lower()


class Pair(NamedTuple):
    """A label and a prediction as the metric sees them."""

    label: str
    text: str
    unfiltered: bool = False

    @property
    def correct(self) -> bool:
        return self.label == self.text


@dataclass(frozen=True)
class Comparison:
    remove_symbols: bool
    is_filter: bool
    ignore_space: bool = True

    @classmethod
    def of(cls, config: Config) -> "Comparison":
        metric = config.settings.Metric
        return cls(config.spec.remove_symbols, metric.is_filter, metric.ignore_space)

    def _filtered(self, text: str) -> str:
        if self.remove_symbols:
            text = without_symbols(text)
        return _NOT_ALPHANUMERIC.sub("", text).lower() if self.is_filter else text

    def pair(self, label: str, text: str) -> Pair:
        if self.ignore_space:
            label = label.replace(" ", "")
            text = text.replace(" ", "")
        if label and not self._filtered(label):  # else any other symbol would match it
            return Pair(label, text, unfiltered=True)
        return Pair(self._filtered(label), self._filtered(text))

    def check_unfiltered(self, count: int, samples: int) -> None:
        if count > MAX_UNFILTERED_SHARE * samples:
            on = {"Metric.is_filter": self.is_filter, "Global.rm_symbol": self.remove_symbols}
            settings = " and ".join(name for name in on if on[name])
            raise InputError(
                f"{count} of {samples} labels would be empty under {settings}, "
                "which cannot score their script; set that to False"
            )


def score(pairs: Iterable[Pair]) -> dict[str, float]:
    samples = correct = 0
    distance = 0.0
    for pair in pairs:
        samples += 1
        correct += pair.correct
        distance += Levenshtein.normalized_distance(pair.label, pair.text)
    return {
        "acc": correct / samples,
        "norm_edit_dis": 1 - distance / samples,
        "correct": correct,
        "samples": samples,
    }
