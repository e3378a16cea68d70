"""Simulate how often the paired test fires, beside an unpaired test of the same two accuracies."""

from statistics import NormalDist

import numpy as np

from benchmarks.scratch import print_header, print_row
from harness.compare.statistics import paired_p

ALPHA = 0.05


def firing_rates(
    samples: int, drop: float, accuracy: float = 0.85, churn: float = 0.01, trials: int = 20_000
) -> tuple[float, float]:
    """A change turns `churn` of the samples right, and `churn + drop` of them wrong."""
    odds = [churn + drop, churn, accuracy - churn - drop, 1 - accuracy - churn]
    wrong, right, still_right, _ = np.random.RandomState(0).multinomial(samples, odds, trials).T
    paired = np.mean([paired_p(w, r) <= ALPHA for w, r in zip(wrong, right, strict=True)])
    before = (still_right + wrong) / samples
    after = (still_right + right) / samples
    pooled = (before + after) / 2
    z = (before - after) / np.sqrt(2 * pooled * (1 - pooled) / samples)
    return float(paired), float(np.mean(z > NormalDist().inv_cdf(1 - ALPHA)))


def main() -> None:
    drops = (0, 0.01, 0.02, 0.03, 0.05)
    print_header("Samples", *(f"Drop of {100 * drop:.0f}" if drop else "No drop" for drop in drops))
    for samples in (288, 647, 3000):
        print_row(samples, *("{:.1%} / {:.1%}".format(*firing_rates(samples, d)) for d in drops))


if __name__ == "__main__":
    main()
