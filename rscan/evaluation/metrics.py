"""Word accuracy and normalised edit distance."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from rscan.config import Config
from tipc_common.errors import InputError

MAX_UNFILTERED_SHARE = 0.05


def without_symbols(text: str) -> str:
    """The letters, marks and digits of any script, in lower case."""
    return "".join(c for c in text if unicodedata.category(c)[0] in "LMN").lower()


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
        return without_symbols(text) if self.remove_symbols or self.is_filter else text

    def pair(self, label: str, text: str) -> Pair:
        label, text = (unicodedata.normalize("NFC", side) for side in (label, text))
        if self.ignore_space:
            label = label.replace(" ", "")
            text = text.replace(" ", "")
        if not self._filtered(label):  # else any other symbol would match it
            return Pair(label, text, unfiltered=bool(label))
        return Pair(self._filtered(label), self._filtered(text))

    def check_unfiltered(self, count: int, samples: int) -> None:
        if count > MAX_UNFILTERED_SHARE * samples:
            on = {"Metric.is_filter": self.is_filter, "Global.rm_symbol": self.remove_symbols}
            settings = " and ".join(name for name in on if on[name])
            raise InputError(
                f"{count} of {samples} labels would be empty under {settings}, "
                "which drops symbols; set that to False"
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
