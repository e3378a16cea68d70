"""The learning rate as a function of the step."""

import math

from rscan.config.schema import RateSection


def described(schedule: RateSection, epochs: int) -> dict[str, object]:
    """By the keys of the config."""
    rates = {f"Optimizer.lr.{key}": value for key, value in schedule.model_dump().items()}
    return {"Global.epoch_num": epochs, **rates}


def learning_rate(schedule: RateSection, step: int, per_epoch: int, epochs: int) -> float:
    """The rate of the step that follows `step` finished ones. Decay starts after the warm-up."""
    peak = schedule.values[0] if schedule.learning_rate is None else schedule.learning_rate
    warm_up = round(schedule.warmup_epoch * per_epoch)
    if step < warm_up:
        return peak * step / warm_up
    step -= warm_up
    if schedule.name == "Piecewise":
        return schedule.values[sum(step >= epoch * per_epoch for epoch in schedule.decay_epochs)]
    if schedule.name == "Cosine":
        return peak * (1 + math.cos(math.pi * step / (per_epoch * epochs))) / 2
    return peak
