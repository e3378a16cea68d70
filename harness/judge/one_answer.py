"""A golden of a model that gives one answer for every input guards little."""

from collections.abc import Iterator
from contextlib import suppress

from harness.checks.context import Outputs
from harness.plan.model import Step
from harness.verdict import MIN_INPUTS, Uncheckable, one_answer_warning
from tipc_common import results
from tipc_common.errors import InputError, some


def _in_samples(outputs: Outputs) -> Iterator[str]:
    if outputs.file(results.SAMPLES).exists():
        texts = outputs.samples.texts
        if len(texts) >= MIN_INPUTS and texts[0] == texts[-1] and len(set(texts)) == 1:
            yield f"the answer to all {len(texts):,} samples is {texts[0]!r:.80}"


def _in_trace(outputs: Outputs) -> Iterator[str]:
    from harness.probe.observations import Answers
    from harness.rules.evidence import read_observations

    tallies = [o for o in read_observations(outputs.file(results.TRACE)) if isinstance(o, Answers)]
    varied = {seen.model for seen in tallies if seen.varies}  # in another process
    for seen in tallies:
        if seen.inputs >= MIN_INPUTS and seen.model not in varied:
            classes = "class" if len(seen.answer) == 1 else "classes"
            yield (
                f"{seen.model} picks {classes} {some(seen.answer, 8)} "
                f"for all {seen.inputs:,} different inputs that were looked at"
            )


def one_answer_warnings(step: Step, outputs: Outputs) -> list[str]:
    found: list[str] = []
    if step.goldens:
        with suppress(InputError, Uncheckable):  # a check tells of a file that cannot be read
            found = list(_in_samples(outputs)) or list(_in_trace(outputs) if step.watch else ())
    return [one_answer_warning(text) for text in dict.fromkeys(found)]
