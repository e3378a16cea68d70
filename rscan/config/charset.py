"""The characters a model reads, and the one owner of its token ids."""

import string
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

import numpy as np

from tipc_common.errors import InputError
from tipc_common.files.text import read_lines

DICT90 = string.digits + string.ascii_letters + "!\"#$%&'()*+,-./:;<=>?@[\\]_`~"
BUILT_IN_PATH = "ppocr/utils/dict90.txt"
UNKNOWN_TEXT = "<UKN>"
MAX_DICTIONARY_BYTES = 4 << 20


@dataclass(frozen=True)
class Charset:
    """Ids are the characters in order, then unknown, start and end in one, then padding."""

    characters: str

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
        return {character: index for index, character in enumerate(self.characters)}

    def encode(self, label: str, length: int) -> list[int]:
        """The training target. Characters outside the charset are dropped."""
        tokens = [self.ids[character] for character in label if character in self.ids]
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


def load_charset(path: str, use_space: bool) -> Charset:
    """Read a dictionary of one character a line."""
    file = Path(path.replace("\\", "/"))
    if PurePosixPath(file) == PurePosixPath(BUILT_IN_PATH) and not file.exists():
        characters = DICT90
    else:
        characters = _read_dictionary(file)
    if use_space and " " in characters:
        raise InputError(f"{path} lists a space and use_space_char adds another; drop one")
    return Charset(f"{characters} " if use_space else characters)


def _read_dictionary(path: Path) -> str:
    first_line: dict[str, int] = {}
    for number, line in enumerate(read_lines(path, MAX_DICTIONARY_BYTES), 1):
        entry = line.strip(" \t") or line.strip("\t")
        if entry.isspace() and len(entry) > 1:
            raise InputError(f"{path}:{number}: leave one space for a space entry, or else none")
        if entry == '""""' or entry == '","':  # how a spreadsheet saves these two
            entry = entry[1]
        if not entry:
            continue
        if len(entry) > 1:
            raise InputError(f"{path}:{number}: {entry[:20]!r} is not a single character")
        if entry in first_line:
            raise InputError(f"{path}:{number}: {entry!r} repeats line {first_line[entry]}")
        first_line[entry] = number
    if not first_line:
        raise InputError(f"{path} lists no characters")
    return "".join(first_line)
