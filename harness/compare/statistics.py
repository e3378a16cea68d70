"""The statistics that a finite set calls for."""

import math
from itertools import count

Z_95 = 1.959963984540054
NEGLIGIBLE = 1e-17


def wilson(share: float, samples: int) -> tuple[float, float]:
    """The 95% interval."""
    spread = Z_95**2 / samples
    centre = (share + spread / 2) / (1 + spread)
    half = math.sqrt(spread * (share * (1 - share) + spread / 4)) / (1 + spread)
    return max(centre - half, 0.0), min(centre + half, 1.0)


def paired_interval(newly_right: int, newly_wrong: int, samples: int) -> tuple[float, float]:
    """The 95% interval of a gain in accuracy on the same samples, by Bonett and Price (2012)."""
    right = (newly_right + 1) / (samples + 2)
    wrong = (newly_wrong + 1) / (samples + 2)
    half = Z_95 * math.sqrt((right + wrong - (right - wrong) ** 2) / (samples + 2))
    return max(right - wrong - half, -1.0), min(right - wrong + half, 1.0)


def _log_choose(total: int, taken: int) -> float:
    return math.lgamma(total + 1) - math.lgamma(taken + 1) - math.lgamma(total - taken + 1)


def paired_p(newly_wrong: int, newly_right: int) -> float:
    """McNemar's exact test, one-sided: how often a fair coin would give as many newly wrong."""
    if not newly_wrong:
        return 1.0
    if newly_right >= newly_wrong:  # sum the shorter tail, whose terms fall
        return 1 - paired_p(newly_right + 1, newly_wrong - 1)
    tosses = newly_wrong + newly_right
    term = math.exp(_log_choose(tosses, newly_right) - tosses * math.log(2))
    total = 0.0
    for heads in range(newly_right, -1, -1):
        total += term
        term *= heads / (tosses - heads + 1)
        if term <= total * NEGLIGIBLE:
            break
    return total


def unpaired_p(before: tuple[int, int], after: tuple[int, int]) -> float:
    """Fisher's exact test, one-sided, for a drop. Each side is (correct, samples)."""
    if after[0] * before[1] >= before[0] * after[1]:
        return 1.0
    correct = before[0] + after[0]
    ways = _log_choose(before[1] + after[1], correct)
    total = 0.0
    for ours in range(after[0], max(correct - before[1], 0) - 1, -1):
        term = math.exp(_log_choose(after[1], ours) + _log_choose(before[1], correct - ours) - ways)
        total += term
        if term <= total * NEGLIGIBLE:
            break
    return min(total, 1.0)


def detectable_drop(newly_right: int, samples: int, alpha: float) -> float:
    """The smallest drop in accuracy that would fail, beside this many newly right samples."""
    wrong = next(n for n in count(newly_right + 1) if paired_p(n, newly_right) <= alpha)
    return (wrong - newly_right) / samples
