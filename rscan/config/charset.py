"""The characters a model reads, and the one owner of its token ids."""

import string
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tipc_common.errors import InputError

DICT90 = string.digits + string.ascii_letters + "!\"#$%&'()*+,-./:;<=>?@[\\]_`~"
UNKNOWN_TEXT = "<UKN>"

# A string, unless an entry has several code points or none.
Characters = str | tuple[str, ...]


@dataclass(frozen=True)
class Charset:
    """Ids are the characters in order, then unknown, start and end in one, then padding."""

    characters: Characters

    @classmethod
    def of(cls, entries: Sequence[str]) -> "Charset":
        return cls("".join(entries) if all(len(e) == 1 for e in entries) else tuple(entries))

    @property
    def unknown(self) -> int:
        return len(self.characters)

    @property
    def end(self) -> int:
        return self.unknown + 1

    @property
    def start(self) -> int:
        return self.end

    @property
    def padding(self) -> int:
        return self.end + 1

    @property
    def classes(self) -> int:
        """Outputs of the classifier, which has none for padding."""
        return self.padding

    @cached_property
    def ids(self) -> dict[str, int]:
        """Of an entry that repeats, the last counts, as in PaddleOCR."""
        return {character: index for index, character in enumerate(self.characters)}

    @cached_property
    def _clusters(self) -> list[str]:
        """The longer entries that single ones cannot spell, longest first."""
        needed = (entry for entry in self.ids if not all(map(self.ids.__contains__, entry)))
        return sorted(needed, key=len, reverse=True)

    def _split(self, text: str) -> tuple[list[int], str]:
        tokens = []
        lost = ""
        while text:
            piece = next(filter(text.startswith, self._clusters), text[0])
            spelled = [piece] if piece in self.ids else unicodedata.normalize("NFD", piece)
            if all(map(self.ids.__contains__, spelled)):
                tokens += [self.ids[entry] for entry in spelled]
            else:
                lost += piece
            text = text[len(piece) :]
        return tokens, lost

    def tokens(self, label: str) -> tuple[list[int], str]:
        """A label's ids, and its characters outside the charset. Accents count in either form."""
        as_typed = self._split(label)
        return self._split(unicodedata.normalize("NFC", label)) if as_typed[1] else as_typed

    def encode(self, label: str, length: int) -> list[int]:
        """The training target. Characters outside the charset are dropped."""
        tokens = self.tokens(label)[0]
        if not tokens:
            raise InputError(f"label {label!r} has no character of the charset")
        room = length - 2  # start and end take a place each
        if len(tokens) > room:
            raise InputError(f"label has {len(tokens)} characters; the most is {room}")
        return [self.start, *tokens, self.end] + [self.padding] * (room - len(tokens))

    def text_of(self, tokens: Sequence[int]) -> str:
        return "".join(UNKNOWN_TEXT if t == self.unknown else self.characters[t] for t in tokens)

    def decode(self, logits: np.ndarray) -> tuple[str, float]:
        """Greedy text and confidence from one sample's logits, [steps, classes]."""
        tokens = logits.argmax(-1).tolist()
        length = tokens.index(self.end) if self.end in tokens else len(tokens)
        if length == 0:
            return "", 0.0
        read = logits[:length].astype(np.float64)
        top_probability = 1 / np.exp(read - read.max(-1, keepdims=True)).sum(-1)
        return self.text_of(tokens[:length]), float(top_probability.mean())

    def live_steps(self, logits: np.ndarray) -> np.ndarray:
        """[N, steps]: true up to and including each sample's end token."""
        ends = logits.argmax(-1) == self.end
        return np.asarray(ends.cumsum(1) - ends == 0)

    def difference(self, other: "Charset") -> str:
        pairs = zip(self.characters, other.characters, strict=False)
        for line, (mine, theirs) in enumerate(pairs, 1):
            if mine != theirs:
                return f"entry {line} is {mine!r} against {theirs!r}"
        return f"{len(self.characters)} characters against {len(other.characters)}"
