"""What documents say and signs seldom do: running text, prices, dates and long numbers."""

import string
from collections.abc import Sequence
from random import Random

from rscan.data.synth.texts import LONGEST_WORD, SignTexts

SHARE = 0.22  # of the texts; the rest are those of signs
LEAST_LONG_WORD = 11
MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
VERBS = ("do", "does", "did", "is", "are", "was", "has", "have", "ca", "wo", "could", "would")
PRONOUNS = ("I", "you", "we", "they", "he", "she", "it", "who")
ENCLOSURES = ("(%s)", "[%s]", '"%s"', "'%s'", "(%s", "%s)", '"%s', '%s"', "#%s", "@%s", "*%s")


def _digits(count: int, random: Random) -> str:
    """Some with runs of one digit, in which a decoder easily loses count."""
    repeats = random.choice([0, 0, 0.4])
    digits = random.choice(string.digits)
    while len(digits) < count:
        digits += digits[-1] if random.random() < repeats else random.choice(string.digits)
    return digits


def _amount(random: Random) -> str:
    value = 10 ** random.uniform(-0.5, 6 if random.random() < 0.4 else 3)
    number = format(value, random.choice([",.2f", ".2f", ".2f", ",.0f", ".1f"]))
    if random.random() < 0.1:
        number = number.translate(str.maketrans(".,", ",."))
    return random.choice(["${}", "${}", "${}", "{}", "{}", "{}%", "-{}", "+{}", "({})"]).format(
        number
    )


def _date(random: Random) -> str:
    year, month, day = random.randint(1900, 2050), random.randint(1, 12), random.randint(1, 31)
    hour, minute, second = random.randrange(24), random.randrange(60), random.randrange(60)
    forms = (
        (year, f"{month:02}", f"{day:02}"),
        (f"{day:02}", f"{month:02}", year),
        (f"{month:02}", f"{day:02}", year),
        (month, day, f"{year % 100:02}"),
        (day, MONTHS[month - 1], year),
    )
    if random.random() < 0.75:
        return random.choice("//--.").join(map(str, random.choice(forms)))
    return f"{hour}:{minute:02}" + random.choice(["", "", f":{second:02}", "am", "PM"])


def _number(random: Random) -> str:
    if random.random() < 0.6:
        return _digits(random.randint(6, 16), random)
    groups = [_digits(random.randint(2, 4), random) for _ in range(random.randint(2, 4))]
    if random.random() < 0.4:
        groups[0] = "".join(random.choices(string.ascii_uppercase, k=len(groups[0])))
    return random.choice("---./").join(groups)


def _contraction(random: Random) -> str:
    if random.random() < 0.5:
        return random.choice(VERBS) + "n't"
    return random.choice(PRONOUNS) + random.choice(["'ll", "'d", "'ve", "'re"])


class DocumentTexts(SignTexts):
    def __init__(self, words: Sequence[str]) -> None:
        super().__init__(words)
        self.long_lengths = [n for n in self.lengths if n >= LEAST_LONG_WORD] or self.lengths

    def draw(self, random: Random) -> str:
        if random.random() >= SHARE:
            return super().draw(random)
        kinds = {
            self._running: 30,
            self._long: 20,
            self._joined: 12,
            _number: 17,
            _amount: 10,
            _date: 9,
            _contraction: 2,
        }
        return random.choices(list(kinds), list(kinds.values()))[0](random)[:LONGEST_WORD]

    def _running(self, random: Random) -> str:
        word = self.word(random).lower()
        return random.choice(ENCLOSURES) % word if random.random() < 0.2 else word

    def _long(self, random: Random) -> str:
        # Lists have few words of the greatest lengths, and those would be learnt by heart.
        weights = [len(self.by_length[n]) ** 0.5 for n in self.long_lengths]
        word = random.choice(self.by_length[random.choices(self.long_lengths, weights)[0]])
        if random.random() < 0.25:
            word = self.word(random) + self.word(random) + self.word(random)
        return random.choice([word.upper(), word.lower(), word.lower(), word.capitalize()])

    def _joined(self, random: Random) -> str:
        first, second = self.word(random).lower(), self.word(random).lower()
        joint = random.choice("-----__/&.@@")
        text = first + joint + second + (random.choice([".com", ".org"]) if joint == "@" else "")
        return random.choices([text, text.title(), text.upper()], [3, 1, 1])[0]
