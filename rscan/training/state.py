"""A training's checkpoint: weights, optimiser and position, in PaddleOCR's three files."""

import pickle
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from rscan.model import checkpoint
from rscan.model.checkpoint import Checkpoint, Weights, as_array, file_of, read_pickle
from tipc_common.errors import InputError, RunError
from tipc_common.files import atomic

FORMAT = 1
ACCUMULATORS = ("moment1", "moment2", "beta1_pow_acc", "beta2_pow_acc")

Moments = dict[str, Weights]  # Adam's accumulators by weight name, then by kind


@dataclass
class Progress:
    epoch: int = 0  # whole epochs done
    batch: int = 0  # batches done since
    per_epoch: int = 0
    global_step: int = 0
    best: dict[str, float] = field(default_factory=dict)
    unusable: int = 0  # samples skipped in this epoch
    loss_scale: float = 0.0
    steps_without_overflow: int = 0


def save_state(saved: Checkpoint, moments: Moments, progress: Progress, rate: float) -> None:
    if not all(np.isfinite(array).all() for array in saved.weights.values()):
        raise RunError("the weights hold NaN or infinity; the last checkpoint is kept")
    optimiser: dict[str, Any] = {
        f"{saved.parameter_names[name]}_{kind}_0": array
        for name, accumulators in moments.items()
        for kind, array in accumulators.items()
    }
    optimiser["LR_Scheduler"] = {"last_epoch": progress.global_step, "last_lr": rate}
    states = {
        "best_model_dict": progress.best,
        "epoch": progress.epoch,
        "global_step": progress.global_step,
        "rscan": {"format": FORMAT, **asdict(progress)},
    }
    path = saved.path
    assert saved.spec
    try:
        with atomic.publishing(path.parent, path.stem) as draft:
            written = draft / path.name
            checkpoint.write_weights(written, saved.weights, saved.spec, saved.parameter_names)
            for suffix, content in ((".pdopt", optimiser), (".states", states)):
                with file_of(written, suffix).open("wb") as file:
                    pickler = pickle.Pickler(file, protocol=4)
                    pickler.fast = True  # no memo, so equal contents give equal bytes
                    pickler.dump(content)
    except OSError as error:
        raise RunError(f"cannot save {path}: {error.strerror}; the last one is kept") from None


def load_progress(prefix: str | Path) -> Progress:
    path = file_of(prefix, ".states")
    states = read_pickle(path)[0]
    try:
        if "rscan" not in states:  # PaddleOCR records whole epochs only
            best = states.get("best_model_dict", {})
            kept = {k: float(best[k]) for k in ("acc", "norm_edit_dis", "best_epoch") if k in best}
            return Progress(
                int(states["epoch"]), global_step=states.get("global_step", 0), best=kept
            )
        ours = dict(states["rscan"])
        if ours.pop("format") > FORMAT:
            raise InputError(f"{path} has a newer format; upgrade rscan to read it")
        return Progress(**ours)
    except (KeyError, TypeError, ValueError):
        raise InputError(f"{path} does not hold a training's state") from None


def load_optimiser(
    saved: Checkpoint, parameters: Mapping[str, Any]
) -> tuple[Moments, float | None]:
    """Adam's state, and the rate that the next step would have had."""
    path = file_of(saved.path, ".pdopt")
    if not path.is_file():
        raise InputError(
            f"cannot resume without {path}; to start from the weights alone, "
            "name them in Global.pretrained_model"
        )
    content = read_pickle(path)[0]
    moments = {}
    for name, parameter in parameters.items():
        keys = {
            kind: f"{saved.parameter_names.get(name, parameter.name)}_{kind}_0"
            for kind in ACCUMULATORS
        }
        moments[name] = {kind: as_array(content.get(key)) for kind, key in keys.items()}
        whole = all(isinstance(array, np.ndarray) for array in moments[name].values())
        if not whole or moments[name]["moment1"].shape != tuple(parameter.shape):
            raise InputError(f"{path} lacks Adam's state for {name}, or it has another shape")
    scheduler = content.get("LR_Scheduler")
    rate = scheduler.get("last_lr") if isinstance(scheduler, dict) else None
    return moments, float(rate) if isinstance(rate, int | float) else None
