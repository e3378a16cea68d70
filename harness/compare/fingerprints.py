"""Small arrays in the order of computation: which is the first to diverge."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from harness.compare.arrays import check_comparable, errors_between
from harness.compare.rows import align_names
from harness.verdict import FAILED, Uncheckable, Verdict, against, status_of, within

Arrays = Mapping[str, np.ndarray]


def compare_fingerprints(
    ours: Arrays,
    expected: Arrays,
    rtol: float | None,
    ids: Sequence[str] = (),
    tied_rows: Collection[int] = (),
) -> Verdict:
    """Each array's error is relative to its largest value. The first past the limit is named."""

    def by_sample(errors: np.ndarray) -> bool:
        return errors.ndim > 1 and len(errors) == len(ids)

    def relative_errors(now: str, then: str) -> np.ndarray:
        wanted = expected[then]
        check_comparable(now, ours[now], wanted)
        if not wanted.size or not np.isfinite(wanted).all():
            raise Uncheckable(f"the expected {then} is empty, or holds NaN or infinity")
        errors = errors_between(now, ours[now], wanted, 0) / (float(np.abs(wanted).max()) or 1.0)
        if by_sample(errors):
            errors[list(tied_rows)] = 0
        return errors

    def alike(now: str, then: str) -> bool:
        return ours[now].shape == expected[then].shape

    def agree(now: str, then: str) -> bool:
        return alike(now, then) and within(float(relative_errors(now, then).max()), rtol or 0)

    alignment = align_names(list(ours), list(expected), agree, alike)
    errors = {now: relative_errors(now, then) for then, now in alignment.pairs.items()}
    sizes = {name: min(float(values.max()), 1e300) for name, values in errors.items()}
    diverged = [name for name, size in sizes.items() if rtol is not None and size > rtol]
    largest = max(sizes.values(), default=0.0)
    detail = {"errors": sizes}
    if not diverged:
        message = f"{len(sizes)} compared; largest error {against(largest, rtol)}"
        passed = within(largest, rtol) and not alignment.removed
        observed = None if alignment.removed else largest
        message += alignment.describe()
        return Verdict(status_of(passed), message, observed, rtol, detail=detail)
    first = diverged[0]
    message = f"first to diverge: {first}"
    if by_sample(errors[first]):
        row = int(errors[first].reshape(len(ids), -1).max(1).argmax())
        message += f", worst at {ids[row]}"
    message += f": error {against(sizes[first], rtol)}. "
    if before := list(sizes)[: list(sizes).index(first)]:
        message += f"All before it agree, up to {before[-1]}"
    else:
        message += "Nothing comes before it"
    message += f"; {len(diverged)} of {len(sizes)} differ{alignment.describe()}"
    return Verdict(FAILED, message, largest, rtol, place=first, detail=detail)
