"""Logits [samples, steps, classes] of greedy decoding, where each choice feeds the next step."""

from collections.abc import Sequence

import numpy as np

from harness.compare.arrays import ErrorSummary, check_shapes, errors_between, values_of
from harness.verdict import FAILED, Uncheckable, Verdict, within
from tipc_common.errors import some
from tipc_common.results.arrays import BLOCK_VALUES, Array


def compare_decoding(
    name: str,
    ours: Array,
    expected: Array,
    atol: float | None,
    rtol: float = 0.0,
    ids: Sequence[str] = (),
    max_ties: float = 0.05,
) -> tuple[Verdict, list[int]]:
    """The verdict, and the rows that flipped at a near-tie.

    After a sample's first flip its steps answer another question, so they are not compared.
    """
    check_shapes(name, ours, expected)
    if len(ours.shape) != 3 or not ours.size:
        raise Uncheckable(
            f"{name} is declared greedy, so its shape must be [samples, steps, classes], "
            f"not {list(ours.shape)}"
        )
    samples, steps, classes = ours.shape

    def sample(row: int) -> str:
        return ids[row] if len(ids) == samples else f"sample {row}"

    summary = ErrorSummary(name, ours.shape, atol, rtol)
    ties = []
    flips = []
    count = max(BLOCK_VALUES // (steps * classes), 1) * steps * classes
    for pair in zip(values_of(ours, count), values_of(expected, count), strict=True):
        mine, theirs = (block.reshape(-1, steps, classes) for block in pair)
        errors = errors_between(name, mine, theirs, rtol)
        flipped = mine.argmax(-1) != theirs.argmax(-1)
        for row in np.flatnonzero(flipped.any(1)).tolist():
            step = int(flipped[row].argmax())
            errors[row, step + 1 :] = 0
            scores = theirs[row, step]
            lead = float(scores.max() - scores[mine[row, step].argmax()])
            number = summary.seen // (steps * classes) + row
            # A step of zeros lies past the end token, where nothing was chosen.
            if within(lead - rtol * abs(float(scores.max())), atol) and scores.any():
                ties.append(number)
            else:
                flips.append(
                    f"{sample(number)} at step {step + 1} (the expected one led by {lead:.2g})"
                )
        summary.add(errors, mine, theirs)
    row, step, _ = summary.worst_index
    verdict = summary.verdict(f"{sample(row)}, step {step + 1}")
    verdict.detail["ties"] = tied = list(map(sample, ties))
    if flips:
        verdict.status = FAILED
        verdict.message += f". Another token wins in {len(flips)} of {samples}: {some(flips, 2)}"
    if ties:
        verdict.message += f". {len(ties)} of {samples} flipped at a tie: {some(tied, 3)}"
    if len(ties) > max_ties * samples:
        verdict.status = FAILED
        verdict.message += f"; at most {max_ties:.0%} may"
    return verdict, ties
