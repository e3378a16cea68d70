"""Two traces of one model, wherever both saw the same input."""

from collections.abc import Iterator, Sequence

from harness.compare.traces import Sample, SampleArray, errors_between
from harness.verdict import SKIPPED, Verdict, against, status_of, within

SAME_INPUT = 1e-5


def _distances(one: SampleArray, others: Sequence[SampleArray]) -> list[float]:
    alike = (other for other in others if other.shape == one.shape)
    return [float(errors_between(one.values, other.values).max()) for other in alike]


def _same_input(one: Sample, other: Sample) -> bool:
    """An eager model may be given more than its export takes, such as the labels."""
    fewer, more = sorted((one.inputs, other.inputs), key=len)
    return all(min(_distances(array, more), default=1) < SAME_INPUT for array in fewer)


def _errors(ours: Sequence[Sample], theirs: Sequence[Sample]) -> Iterator[tuple[float, int, str]]:
    """Engines name and order their outputs as they like, so each goes by its nearest."""
    for number, sample in enumerate(ours, 1):
        twins = [array for other in theirs if _same_input(sample, other) for array in other.outputs]
        for output in sample.outputs:
            if distances := _distances(output, twins):
                yield min(distances), number, output.name


def compare_outputs(
    ours: Sequence[Sample], theirs: Sequence[Sample], limit: float | None, whose: str
) -> Verdict:
    errors = list(_errors(ours, theirs))
    if not errors:
        if any(_same_input(sample, other) for sample in ours for other in theirs):
            return Verdict(SKIPPED, f"no output has the shape of one of {whose}")
        return Verdict(SKIPPED, f"it saw no input that {whose} saw too")
    largest, number, name = max(errors)
    shared = len({number for _, number, _ in errors})
    message = f"on {shared} shared inputs, the largest error, in {name or 'the output'} "
    message += f"of sample {number}, is {against(largest, limit)}"
    return Verdict(status_of(within(largest, limit)), message, largest, limit)
