"""Lines of text as patterns with values. In a pattern, # stands for a number and * for an answer.

`[12:00:01] Predicts of 3.jpg: ('cat', 0.98)` has the pattern `Predicts of # jpg * #`.
"""

import re
import sys
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import accumulate, groupby, islice
from pathlib import Path

from rapidfuzz.distance import Indel

from harness.compare.results import LOG, Key, Results, digest_of, number_of
from tipc_common.render import printable

MAX_LINES = 50_000  # from each end of a text
MAX_LINE = 1 << 16
MAX_ALIGNED_LINES = 20_000  # at once, as the memory that it takes grows with their square
BLOCK_BYTES = 1 << 18
MAX_PATTERNS = 300  # with answers
MAX_NUMBERS_IN_A_ROW = 12  # a longer run is one list, of any length
NUMBER = "#"
NUMBERS = "##"
ANSWER = "*"

_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*"
_BARS = (
    r"[^\]]{0,80}?\d+%\|[^|]*\|[^\[]*(?:\[.*?(?:/s|s/\w+)[^\]]*\])?",  # tqdm's bars
    r"[^\]]{0,80}?\d+\w* \[\d+:\d\d[^\]]*\]",  # and its counters
    r"\S*[─━█▏▎▍▌▋▊▉╸╺]{3,}.*|\[[=>. #-]{10,}\]",
)
_CLOCKS_AND_PATHS = (
    rf"(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? )?{_MONTH} +\d\d?,? +(?:[\d:]{{8}} )?\d{{4}}",
    r"\d{4}[-/_]\d\d[-/_]\d\d(?:[T_]\d\d[-_]\d\d[-_]\d\d|T)?|\b[IWE]\d{4} [\d:.]+ +\d+",
    r"(?:\d\d/\d\d(?:/\d+)? )?\d+:\d\d(?::\d\d)?(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d| [AP]M)?",
    r"(?<![\w.])\d+(?:[.,]\d+)*(?: (?!\w+[:=]|\w+ \d))?(?:[mµun]?s|secs?|seconds?"
    r"|mins?|minutes?|h|hours?|[KMGT]i?B|\w+/(?:s|sec|second)|fps)\b(?:/\w+)?",
    r"(?<![\w.])(?:~|\.{1,2}|\w+:/)?/[A-Za-z_.][^\s'\":,()\[\]]*",  # absolute paths
    r"\b0x[0-9a-f]{6,}",
    r"\b(?:DEBUG|INFO)\b(?=[\]:]| [-|])",  # a log's level
    r"(?<![\w.:,-])0+(?=\d+\.[A-Za-z])",  # the padding of numbered files, as in 007.png
)
_NO_RESULT = re.compile("|".join((*_BARS, *_CLOCKS_AND_PATHS)))
# Looking for bars takes ten times as long as all the rest, so most lines are spared it.
_SIGN_OF_A_BAR = re.compile(r"%\|| \[\d+:\d\d|\[[=>. #-]{10}|[─━█▏▎▍▌▋▊▉╸╺]")
_NO_RESULT_BUT_BARS = re.compile("|".join(_CLOCKS_AND_PATHS))
_NUMBER = r"[-+]?(?:\d+\.\d+|\.\d+|0|[1-9]\d*)(?:[eE][-+]?\d{1,3})?|[-+]?(?:nan|NaN|inf)"
_TOKEN = re.compile(rf"(?<![\w.])(?:{_NUMBER})(?!\w)|\w+(?:@\d+)?")
_ANY_NUMBER = re.compile(rf"(?<![A-Za-z])(?:{_NUMBER})+")
is_number = lru_cache(maxsize=1 << 14)(re.compile(_NUMBER).fullmatch)

Tokens = list[str]


def without_clocks(text: str) -> str:
    """Or paths, or progress bars."""
    return (_NO_RESULT if _SIGN_OF_A_BAR.search(text) else _NO_RESULT_BUT_BARS).sub(" ", text)


def tokens_of(line: str) -> Tokens:
    # A terminal shows what follows the last carriage return.
    shown = line.rstrip("\r\n").rpartition("\r")[2]
    return list(map(sys.intern, _TOKEN.findall(without_clocks(printable(shown)))))


def as_written(line: str) -> str:
    """With its punctuation, which tokens leave out, and with # for each number."""
    return " ".join(_ANY_NUMBER.sub(NUMBER, without_clocks(line)).split())


def _way_to_the_end(path: Path) -> tuple[int, int]:
    """An offset shortly before the last lines that are kept, and the lines that end before it."""
    with path.open("rb") as file:
        blocks = iter(partial(file.read, BLOCK_BYTES), b"")
        ends = list(accumulate((block.count(b"\n") for block in blocks), initial=0))
    block = max(bisect_left(ends, ends[-1] - MAX_LINES) - 1, 0)
    return block * BLOCK_BYTES, ends[block]


def read_lines(
    path: Path, source: str, is_ignored: Callable[[str], bool], blind_spots: list[str]
) -> list[str]:
    with path.open(encoding="utf-8-sig", errors="replace", newline="\n") as file:
        lines = iter(lambda: file.readline(MAX_LINE), "")
        kept = list(islice(lines, MAX_LINES))
        offset, passed = _way_to_the_end(path) if len(kept) == MAX_LINES else (0, 0)
        if passed > MAX_LINES:
            file.seek(offset)
        last = deque(enumerate(lines, max(passed - MAX_LINES, 0) + 1), MAX_LINES)
    if last and last[-1][0] > MAX_LINES:
        blind_spots.append(f"{last[-1][0] - MAX_LINES:,} lines in the middle of {source}")
    kept += (line for _, line in last)
    return [line for line in kept if not is_ignored(line)]


def tokenised(lines: Iterable[str]) -> list[Tokens]:
    return [tokens for line in lines if (tokens := tokens_of(line))]


def _parsed(tokens: Tokens) -> tuple[str, list[str]]:
    """The line's skeleton, and the text that each # or ## in it stands for."""
    words = [NUMBER if is_number(token) else token for token in tokens]
    if words.count(NUMBER) <= MAX_NUMBERS_IN_A_ROW:
        return sys.intern(" ".join(words)), list(filter(is_number, tokens))
    words = []
    texts = []
    for are_numbers, group in groupby(tokens, lambda token: bool(is_number(token))):
        run = list(group)
        if not are_numbers:
            words += run
        elif len(run) > MAX_NUMBERS_IN_A_ROW:
            words.append(NUMBERS)
            texts.append(" ".join(run))
        else:
            words += [NUMBER] * len(run)
            texts += run
    return " ".join(words), texts


def skeleton_of(tokens: Tokens) -> str:
    return _parsed(tokens)[0]


def _pattern_between(one: str, other: str) -> str:
    """What two skeletons share, with * where they differ. Empty if only numbers do."""
    words, others = one.split(), other.split()
    pattern: list[str] = []
    has_answer = False
    blocks = Indel.opcodes(words, others)
    for at, block in enumerate(blocks):
        span = words[block.src_start : block.src_end]
        is_inner = 0 < at < len(blocks) - 1  # two sentences share some words by chance
        if block.tag == "equal" and not (is_inner and NUMBER not in span):
            pattern += span
            continue
        differing = {*span, *others[block.dest_start : block.dest_end]}
        has_answer |= block.tag != "equal" and bool(differing - {NUMBER, NUMBERS})
        pattern += [] if pattern[-1:] == [ANSWER] else [ANSWER]
    return " ".join(pattern) if has_answer else ""


def _unmatched_lines(ours: list[str], theirs: list[str]) -> Iterator[tuple[str, str]]:
    if min(len(ours), len(theirs)) > MAX_ALIGNED_LINES:
        half, their_half = len(ours) // 2, len(theirs) // 2
        yield from _unmatched_lines(ours[:half], theirs[:their_half])
        yield from _unmatched_lines(ours[half:], theirs[their_half:])
        return
    now = then = 0
    for block in Indel.opcodes(ours, theirs).as_matching_blocks():
        yield from zip(ours[now : block.a], theirs[then : block.b], strict=False)
        now, then = block.a + block.size, block.b + block.size


def _changed_lines(ours: list[str], theirs: list[str]) -> Iterator[tuple[str, str]]:
    if len(ours) == len(theirs):
        return zip(ours, theirs, strict=True)
    return _unmatched_lines(ours, theirs)


def answer_patterns(
    ours: Sequence[Tokens], theirs: Sequence[Tokens], source: str, may_interleave: bool
) -> set[str]:
    """Of the lines whose words differ between two runs."""
    mine, others = ([skeleton_of(tokens) for tokens in side] for side in (ours, theirs))
    shared = set(mine) & set(others)
    is_aligned = len(mine) == len(others) and not may_interleave
    patterns = set()
    for one, other in set(_changed_lines(mine, others)):
        # Lines that both runs print have only moved, unless all else stands where it stood.
        if one != other and (is_aligned or shared.isdisjoint((one, other))):
            pattern = _pattern_between(one, other)
            has_anchor = pattern.strip(f"{ANSWER}{NUMBER} ")
            if pattern and (has_anchor or is_aligned or source != LOG):
                patterns.add(pattern)
    return patterns


def has_free_text(ours: Sequence[Tokens], theirs: Sequence[Tokens], known: Iterable[str]) -> bool:
    """Whether each run has lines of its own that fit no known pattern, as generated text does.

    One such line is not enough: it may be a message that only a good model earns.
    """
    patterns = [_regex(pattern) for pattern in known]
    mine, others = (
        {
            skeleton_of(tokens)
            for tokens in side
            if not any(pattern.fullmatch(f" {' '.join(tokens)}") for pattern in patterns)
        }
        for side in (ours, theirs)
    )
    return min(len(mine - others), len(others - mine)) > 1


def most_general(patterns: Iterable[str]) -> list[str]:
    """In the order in which they are tried. One that another covers came from a chance likeness."""
    kept: list[str] = []
    for pattern in sorted(patterns, key=lambda one: (len(one), one)):
        example = pattern.replace(NUMBERS, "0").replace(NUMBER, "0").replace(ANSWER, "x")
        anchored = (one for one in kept if one.strip(f"{ANSWER}{NUMBER} "))
        if len(kept) < MAX_PATTERNS and not any(
            _regex(one).fullmatch(f" {example}") for one in anchored
        ):
            kept.append(pattern)
    return kept[::-1]


@lru_cache(maxsize=4 * MAX_PATTERNS)
def _regex(pattern: str) -> re.Pattern[str]:
    pieces = {NUMBER: f" ({_NUMBER})", NUMBERS: f"((?: (?:{_NUMBER}))+)", ANSWER: r"((?: \S+)*?)"}
    return re.compile(
        "".join(pieces.get(word) or f" {re.escape(word)}" for word in pattern.split())
    )


@lru_cache(maxsize=1 << 12)
def _keys(source: str, pattern: str) -> list[tuple[str, Key]]:
    """A value is labelled by the two words before it."""
    keys: list[tuple[str, Key]] = []
    words: list[str] = []
    label = ""
    for word in pattern.split():
        if word in (NUMBER, NUMBERS, ANSWER):
            label = " ".join(words[-2:]) or label
            keys.append((word, Key(source, label, pattern, len(keys), not words)))
            words = []
        elif word in ("True", "False", "None"):  # the value of another label
            words = []
        else:
            words.append(word)
    return keys


def add_lines(
    results: Results,
    source: str,
    lines: Iterable[Tokens],
    patterns: Sequence[str],
    known: Collection[int] = (),
) -> None:
    """`known` has the digests of lines that are known to hold no answer."""
    for tokens in lines:
        pattern, texts = _parsed(tokens)
        if patterns and digest_of(source, pattern) not in known:
            text = " " + " ".join(tokens)
            for candidate in patterns:
                if match := _regex(candidate).fullmatch(text):
                    pattern, texts = candidate, list(match.groups())
                    break
        results.lines.setdefault(source, []).append((pattern, tokens))
        for (word, key), text in zip(_keys(source, pattern), texts, strict=True):
            if word == ANSWER:
                results.add(key, text.strip())
            else:
                results.series.setdefault(key, []).extend(map(number_of, text.split()))
