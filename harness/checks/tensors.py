"""Arrays against arrays."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from harness.checks.verdict import FAILED, Uncheckable, Verdict, against, status_of, within
from tipc_common.errors import some

Arrays = Mapping[str, np.ndarray]


def check_comparable(name: str, ours: np.ndarray, expected: np.ndarray) -> None:
    if ours.shape != expected.shape:
        raise Uncheckable(f"{name} has shape {list(ours.shape)}, not {list(expected.shape)}")
    for whose, array in (("", ours), ("the expected ", expected)):
        if not array.size or array.dtype.kind not in "biuf":
            raise Uncheckable(f"{whose}{name} holds no numbers")
        if not np.isfinite(array).all():
            raise Uncheckable(f"{whose}{name} holds NaN or infinity")


def _worst(errors: np.ndarray, ids: Sequence[str], stepwise: bool) -> str:
    index = [int(axis) for axis in np.unravel_index(errors.argmax(), errors.shape)]
    if not index or len(ids) != len(errors):
        return f"index {index}"
    return ids[index[0]] + (f", step {index[1] + 1}" if stepwise else "")


def compare_tensor(
    name: str,
    ours: np.ndarray,
    expected: np.ndarray,
    atol: float | None,
    ids: Sequence[str] = (),
    most_ties: float = 0.05,
) -> Verdict:
    """Value by value. `logits` with three axes are taken for the steps of a greedy decoding."""
    check_comparable(name, ours, expected)
    if name == "logits" and ours.ndim == 3:
        return _compare_decoding(ours, expected, atol, ids, most_ties)
    errors = np.abs(ours.astype(np.float64) - expected)
    return _sized(name, errors, atol, _worst(errors, ids, stepwise=False))


def _sized(name: str, errors: np.ndarray, atol: float | None, worst: str) -> Verdict:
    error = float(errors.max())
    if within(error, atol) or atol is None:
        return Verdict(
            status_of(within(error, atol)), f"largest error {against(error, atol)}", error, atol
        )
    count = f"{np.count_nonzero(errors > atol):,} of {errors.size:,} {name} differ"
    return Verdict(FAILED, f"{count}. Worst at {worst}: error {against(error, atol)}", error, atol)


def _first_flips(ours: np.ndarray, expected: np.ndarray) -> dict[int, int]:
    """For each sample that chose another token somewhere, the first step at which it did."""
    flipped = ours.argmax(-1) != expected.argmax(-1)
    return {int(row): int(flipped[row].argmax()) for row in np.flatnonzero(flipped.any(1))}


def _compare_decoding(
    ours: np.ndarray, expected: np.ndarray, atol: float | None, ids: Sequence[str], most_ties: float
) -> Verdict:
    """Logits [samples, steps, classes] of greedy decoding, where each choice feeds the next step.

    After a sample's first flip its steps answer another question, so they are not compared.
    """
    ids = ids if len(ids) == len(ours) else [f"sample {row}" for row in range(len(ours))]
    errors = np.abs(ours.astype(np.float64) - expected)
    ties, flips = [], []
    for row, step in _first_flips(ours, expected).items():
        errors[row, step + 1 :] = 0
        lead = float(expected[row, step].max() - expected[row, step, ours[row, step].argmax()])
        if within(lead, atol) and expected[row, step].any():
            ties.append(ids[row])
        else:
            flips.append(f"{ids[row]} at step {step + 1} (the expected one led by {lead:.2g})")
    verdict = _sized("logits", errors, atol, _worst(errors, ids, stepwise=True))
    verdict.detail["ties"] = ties
    if flips:
        verdict.status = FAILED
        verdict.message += f". Another token wins in {len(flips)} of {len(ids)}: {some(flips, 2)}"
    if ties:
        verdict.message += f". {len(ties)} of {len(ids)} flipped at a tie: {some(ties, 3)}"
    if len(ties) > most_ties * len(ids):
        verdict.status = FAILED
        verdict.message += f"; at most {most_ties:.0%} may"
    return verdict


def compare_fingerprints(
    ours: Arrays,
    expected: Arrays,
    rtol: float | None,
    ids: Sequence[str] = (),
    ties: Collection[str] = (),
) -> Verdict:
    """Each array's error is relative to its largest value. The first past the limit is named."""
    if changed := sorted(ours.keys() ^ expected.keys()):
        raise Uncheckable(f"only one side has {some(changed)}")
    sizes, diverged = {}, []
    for name, wanted in expected.items():
        check_comparable(name, ours[name], wanted)
        scale = float(np.abs(wanted).max()) or 1.0
        errors = np.abs(ours[name].astype(np.float64) - wanted) / scale
        by_sample = errors.ndim > 1 and len(errors) == len(ids)
        if by_sample:
            errors[[sample in ties for sample in ids]] = 0
        sizes[name] = float(errors.max())
        if rtol is not None and sizes[name] > rtol:
            diverged.append((name, f", worst at {_worst(errors, ids, False)}" if by_sample else ""))
    largest = max(sizes.values())
    detail = {"errors": sizes}
    if not diverged:
        message = f"{len(sizes)} compared; largest error {against(largest, rtol)}"
        return Verdict(status_of(within(largest, rtol)), message, largest, rtol, detail=detail)
    first, worst = diverged[0]
    agreeing = list(sizes)[: list(sizes).index(first)]
    message = f"first to diverge: {first}{worst}: error {against(sizes[first], rtol)}. "
    message += (
        f"All before it agree, up to {agreeing[-1]}" if agreeing else "Nothing comes before it"
    )
    message += f"; {len(diverged)} of {len(sizes)} differ"
    return Verdict(FAILED, message, largest, rtol, place=first, detail=detail)


def compare_errors(
    ours: np.ndarray, yardstick: np.ndarray, exact: np.ndarray, most: float
) -> Verdict:
    """Our root-mean-square error against the exact values, as a multiple of the yardstick's."""
    check_comparable("the tensor", ours, exact)
    check_comparable("the yardstick", yardstick, exact)
    mine, theirs = (
        np.sqrt(np.mean((a.astype(np.float64) - exact) ** 2)) for a in (ours, yardstick)
    )
    if not theirs:
        raise Uncheckable("the yardstick has no error, so it measures nothing")
    ratio = float(mine / theirs)
    message = f"error {mine:.2g}, which is {ratio:.2f} times the yardstick's {theirs:.2g}"
    return Verdict(status_of(ratio <= most), message, ratio, most)
