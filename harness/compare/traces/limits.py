"""Each entry's limit, from runs that ought to agree."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from harness.compare.limits import MAX_LIMIT, ONE_STEP_S_ROUNDING, limit_for
from harness.compare.traces import NO_DIGEST, PATTERN, SIZE, Limits, Trace
from harness.compare.traces.golden import is_detail
from harness.compare.traces.pairing import REMOVED, Pairing
from harness.probe.trace import Happening, Kind, Mode, Scope

EARLY_STEPS = 3
UNRELATED = 0.1  # an error of pattern, from rounding alone, whose limit would pass any other
# The distance between neighbouring values near 1. A rewrite may round any of them the other way.
HALF_PRECISION = {"bfloat16": 2.0**-7, "float16": 2.0**-10}
GIVEN = (Kind.BATCH, Kind.SETTING)  # no model computes these


@dataclass
class _Noise:
    errors: np.ndarray
    varies: np.ndarray


def _noise(base: Trace, runs: Sequence[Trace]) -> _Noise:
    noise = _Noise(np.zeros((len(base.rows), 2)), np.zeros(len(base.rows), bool))
    for run in runs:
        pairing = Pairing(run, base)
        noise.errors = np.maximum(noise.errors, pairing.errors)
        noise.varies |= pairing.twins == REMOVED
        for row in np.flatnonzero((pairing.twins >= 0) & ~pairing.is_exact & ~pairing.is_alike):
            noise.varies[row] |= run.rows[pairing.twins[row]].entry != base.rows[row].entry
        for ours, expected in pairing.events:
            if ours.digest != expected.digest:
                expected.digest = NO_DIGEST
        for process, event in pairing.extra:  # a longer run, or a longer generation
            if stream := process.streams.get(event.stream):
                noise.varies[base.rows_of(stream[-1])] = True
    return noise


def _follows_a_backward_pass(base: Trace) -> np.ndarray:
    """In its own process or in an earlier one, whose weights it may have loaded."""
    follows = np.zeros(len(base.rows), bool)
    ranks = base.by_event([process.header.rank for process, _ in base.events()], int)
    for process in base.processes:
        passes = (event for event in process.events if event.what is Happening.BACKWARD)
        if first := next(passes, None):
            rank = process.header.rank
            later = slice(base.rows_of(first).stop, None)
            follows[later] |= ranks[later] == rank
    return follows


def _pool_within_events(limits: np.ndarray, base: Trace) -> None:
    """A few runs underrate the noise of some entries, so each borrows from those like it.

    A layer's limit is at least that of any earlier layer. A parameter's is at least the 75th
    percentile of its kind in that event.
    """
    for _, event in base.events():
        kinds = defaultdict(list)
        for row, entry in (
            zip(base.rows_of(event), event.entries, strict=True) if event.detailed else ()
        ):
            if entry.scope is Scope.ONE and entry.dtype.startswith(("float", "bfloat")):
                kinds[Kind.LAYER if entry.kind is Kind.OUTPUT else entry.kind].append(row)
        for kind, rows in kinds.items():
            own = limits[rows]
            if kind is Kind.LAYER:
                earlier = np.maximum.accumulate(np.where(own > MAX_LIMIT, 0, own))
                limits[rows] = np.maximum(own, earlier)
            elif is_detail(base.rows[rows[0]].entry):
                limits[rows] = np.maximum(own, np.quantile(np.minimum(own, 1e9), 0.75, axis=0))


def _distrust_luck(limits: np.ndarray, noise: np.ndarray, base: Trace) -> None:
    """Arrays whose patterns rounding has parted may still agree in size, in a few runs.

    So the size gets the widest limit of its series, or none if the series is a short one of
    details. A gradient that is only rounding often leaves its weights unmoved, but not always.
    """
    is_unrelated = noise[:, PATTERN] > UNRELATED
    for rows in base.series:
        widest = np.inf if is_detail(base.rows[rows[0]].entry) else limits[rows, SIZE].max()
        limits[rows[is_unrelated[rows]], SIZE] = widest
    unrelated = (base.rows[row] for row in np.flatnonzero(is_unrelated))
    gradients = {
        (id(event), entry.name)
        for _, event, entry in unrelated
        if entry.kind is Kind.GRADIENT and is_detail(entry)
    }
    for row, (_, event, entry) in enumerate(base.rows):
        if entry.kind is Kind.UPDATE and (id(event), entry.name) in gradients:
            limits[row] = np.inf


def _half_precision_floors(base: Trace) -> np.ndarray:
    """For all that a process computes from its first half-precision value on."""
    floors = np.zeros((len(base.rows), 2))
    spacings: dict[int, float] = defaultdict(float)
    for process, event in base.events():
        dtypes = {entry.dtype for entry in event.entries if entry.kind is not Kind.WEIGHTS}
        spacing = max(
            spacings[id(process)], *(HALF_PRECISION.get(name, 0) for name in {"", *dtypes})
        )
        spacings[id(process)] = spacing
        for row, entry in zip(base.rows_of(event), event.entries, strict=True) if spacing else ():
            if entry.kind not in (*GIVEN, Kind.INPUT) and event.what is not Happening.START:
                averaged = 2 / math.sqrt(max(math.prod(entry.shape), 1))
                floors[row] = spacing * max(averaged, 0.25), spacing * 4
    return floors


def _spread_chance(varies: np.ndarray, limits: np.ndarray, base: Trace) -> None:
    """Where a model's own answers steer a run, as in generation, any call may be the first to
    go another way. So a stream in which one did is left to chance, but for its first event."""
    for process in base.processes:
        for events in process.streams.values():
            rows = [row for event in events for row in base.rows_of(event)]
            is_steered = events[0].mode is Mode.EVALUATION and any(
                base.rows[row].entry.kind is Kind.INPUT
                and base.rows[row].entry.dtype.startswith("int")
                for row in np.array(rows, int)[(limits[rows] > MAX_LIMIT).any(1)]
            )
            varying = (event for event in events if varies[base.rows_of(event)].any())
            first = events[min(1, len(events) - 1)] if is_steered else next(varying, None)
            if first is None:
                continue
            if varies[base.rows_of(events[-1])].any():
                # It stops when it is good enough, and a few runs do not show how soon that can be.
                first = min(first, events[len(events) // 2], key=lambda event: event.number)
            chance = [row for row in rows if base.rows[row].event.number >= first.number]
            if is_steered or events[0].mode is Mode.EVALUATION:
                chance = rows[len(events[0].entries) :] + chance
            varies[chance] = True
            limits[chance] = np.inf


def _limits_in_step(limits: np.ndarray, base: Trace, follows_training: bool) -> np.ndarray:
    """One step's rounding, as the first steps showed it."""
    in_step = limits.copy()
    is_early = (base.steps <= EARLY_STEPS) & (not follows_training)
    by_kind: dict[object, np.ndarray] = defaultdict(lambda: np.full(2, ONE_STEP_S_ROUNDING))
    for row in np.flatnonzero(is_early):
        entry = base.rows[row].entry
        if not is_detail(entry) and entry.scope is not Scope.SO_FAR:
            key = entry.kind, entry.scope
            by_kind[key] = np.maximum(by_kind[key], limits[row])
    for rows in base.series:
        _, event, entry = base.rows[rows[0]]
        rounding = by_kind[Kind.OUTPUT if entry.kind is Kind.LAYER else entry.kind, entry.scope]
        if is_early[rows[0]]:
            rounding = np.maximum(limits[rows[is_early[rows]]].max(0), ONE_STEP_S_ROUNDING)
        elif entry.scope is Scope.SO_FAR or (event.what is Happening.STEP and is_detail(entry)):
            continue  # some gradients are nothing but rounding, and only early ones show which
        elif follows_training and event.what is Happening.STEP:
            continue
        late = rows[~is_early[rows]]
        in_step[late] = np.minimum(limits[late], rounding)
    return in_step


def _limits_of_a_forward_pass(
    limits: np.ndarray, base: Trace, is_trained: np.ndarray
) -> np.ndarray:
    """For each step's outputs and losses up to its first backward pass, as no gradient of that
    step has reached them. They get the limit that such values had before the training."""
    is_forward = np.zeros(len(base.rows), bool)
    has_gradients: set[object] = set()
    for process, event in base.events():
        if (id(process), event.step) not in has_gradients:
            for row, entry in zip(base.rows_of(event), event.entries, strict=True):
                is_forward[row] = (
                    entry.kind in (Kind.OUTPUT, Kind.LOSS) and entry.scope is Scope.ONE
                )
        if event.what is Happening.BACKWARD:
            has_gradients.add((id(process), event.step))
    found = np.full_like(limits, np.inf)
    if (untrained := is_forward & ~is_trained).any():
        found[is_forward] = np.maximum(limits[untrained].max(0), ONE_STEP_S_ROUNDING)
    return found


def measure_limits(
    base: Trace,
    repeat: Trace,
    others: Sequence[Trace],
    amplified: Sequence[Trace],
    follows_training: bool,
) -> Limits:
    """`repeat` ran with nothing changed. `amplified` runs count once there has been training."""
    base.limits = Limits.uniform(len(base.rows), np.inf)
    unchanged, rounding, jumps = (_noise(base, runs) for runs in ([repeat], others, amplified))
    is_trained = _follows_a_backward_pass(base) | follows_training
    noise = np.maximum(unchanged.errors, rounding.errors)
    # Sums over a stream gather rounding as they grow.
    numbers = base.by_event([event.number for _, event in base.events()], int)
    is_sum = base.where(lambda _, entry: entry.scope is Scope.SO_FAR)
    scales = np.where(is_sum, np.sqrt(numbers), 1)[:, None]
    limits = limit_for(noise, jumps.errors * is_trained[:, None], scales)
    _pool_within_events(limits, base)
    floors = _half_precision_floors(base)
    limits = np.maximum(limits, floors)
    # A jump that changes an array's pattern can change its size too, and so the loss.
    reach = np.minimum(limits[:, PATTERN], MAX_LIMIT) / 2 * is_trained
    of_outputs = 0.0
    for row, (_, event, entry) in enumerate(base.rows):
        if entry.kind is Kind.OUTPUT and entry.scope is Scope.ONE and event.mode is Mode.TRAINING:
            of_outputs = reach[row]
        elif entry.kind in (Kind.LOSS, Kind.OUTPUT) and entry.shape in ((), (1,)):
            reach[row] = max(reach[row], of_outputs)
    limits[:, SIZE] = np.maximum(limits[:, SIZE], reach)
    _distrust_luck(limits, noise, base)
    for rows in base.series:
        limits[rows] = np.maximum.accumulate(limits[rows])
    varies = unchanged.varies | rounding.varies | (jumps.varies & is_trained)
    _spread_chance(varies, limits, base)
    in_step = np.maximum(_limits_in_step(limits, base, follows_training), floors)
    forward = np.maximum(_limits_of_a_forward_pass(limits, base, is_trained), floors)
    on_equal_weights = np.minimum(in_step, forward)
    # What differs even between plain repeats is never in step.
    is_random = unchanged.errors.any(1) | unchanged.varies
    for rows in base.series:
        if is_random[rows].any():
            in_step[rows] = on_equal_weights[rows] = limits[rows]
    for found in (limits, in_step, on_equal_weights):
        found[found > MAX_LIMIT] = np.inf
    return Limits(limits, in_step, on_equal_weights, varies)
