"""What the rendered words say."""

import string
from collections.abc import Sequence
from pathlib import Path
from random import Random

from rscan.config.charset import DICT90
from rscan.config.spec import ModelSpec
from tipc_common.errors import InputError
from tipc_common.files.text import read_lines

MAX_WORD_LIST_BYTES = 256 << 20
LONGEST_WORD = 25
# How often signs show words of 1, 2, ... letters. Dictionaries lean far longer.
LENGTH_WEIGHTS = (2, 6, 12, 16, 15, 14, 12, 9, 6, 4, 2, 1.2, 0.7, 0.4, 0.2)
ALPHANUMERIC = string.digits + string.ascii_letters


def load_words(paths: Sequence[Path] = (), learner: ModelSpec | None = None) -> list[str]:
    """The words of these lists, or the built-in ones. Each listing of a word adds to its odds.

    A list of the caller's is refused if it has a word that `learner` cannot be taught.
    """
    if not paths:
        return _words(Path(__file__).with_name("words.txt"), None)
    lists = {path: _words(path, learner) for path in dict.fromkeys(paths)}
    return [word for path in paths for word in lists[path]]


def _words(source: Path, learner: ModelSpec | None) -> list[str]:
    words = [word for line in read_lines(source, MAX_WORD_LIST_BYTES) for word in line.split()]
    # Spelling lists repeat most nouns as possessives, which few signs do.
    usable = [word for word in words if len(word) <= LONGEST_WORD and not word.endswith("'s")]
    if not usable:
        raise InputError(f"{source} holds no word of up to {LONGEST_WORD} characters")
    if learner:
        try:
            for word in usable:
                learner.charset.encode(word, learner.max_length)
        except InputError as error:
            raise InputError(f"{source}: {error}") from None
    return usable


class RandomTexts:
    """Strings without context, which a decoder cannot guess from what it has read."""

    def __init__(self, alphabet: str, shortest: int, longest: int) -> None:
        self.alphabet = alphabet
        self.shortest = shortest
        self.longest = longest

    def draw(self, random: Random) -> str:
        return "".join(random.choices(self.alphabet, k=random.randint(self.shortest, self.longest)))


class SignTexts:
    """Mostly words in the cases that signs use, with some numbers, codes and addresses."""

    def __init__(self, words: Sequence[str]) -> None:
        self.by_length: dict[int, list[str]] = {}
        for word in words:
            self.by_length.setdefault(len(word), []).append(word)
        self.lengths = sorted(self.by_length)
        self.weights = [LENGTH_WEIGHTS[n - 1] if n <= 15 else 0.05 for n in self.lengths]

    def word(self, random: Random) -> str:
        return random.choice(self.by_length[random.choices(self.lengths, self.weights)[0]])

    def draw(self, random: Random) -> str:
        word = self.word(random)
        length = len(word)
        kind = random.random()
        if kind < 0.05:
            digits = random.choices(
                string.digits * 6 + ".,-/:", k=random.randint(0, min(length, 9))
            )
            return random.choice(string.digits) + "".join(digits)
        if kind < 0.06:
            return random.choice(ALPHANUMERIC) + "".join(random.choices(DICT90, k=length))
        if kind < 0.12:
            word = "".join(random.choices(ALPHANUMERIC, k=length))
        elif kind < 0.13:
            word = "www." + word + random.choice([".com", ".org", ".net"])
        word = random.choices([word.upper(), word.lower(), word.capitalize()], [11, 3, 6])[0]
        if random.random() < 0.05:
            word += random.choice([".", ",", "!", ":", "'s", "'S", "?", "-", ")", "%"])
        return word


Texts = RandomTexts | SignTexts
