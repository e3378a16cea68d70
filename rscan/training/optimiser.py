"""One step of Adam: loss scaling, averaging over ranks, and the update."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import paddle

from rscan.config.schema import GlobalSection, OptimizerSection
from rscan.config.spec import INERT_PARAMETER
from rscan.data.batches import Batch
from rscan.model.checkpoint import Weights
from rscan.model.network import RobustScanner
from rscan.ranks import Ranks
from rscan.training.state import ACCUMULATORS, Moments, Progress
from tipc_common.errors import RunError

STEPS_BEFORE_DOUBLING = 1000
MAX_LOSS_SCALE = 2.0**24


class Outcome(NamedTuple):
    """What a step came to, the same on every rank but for the logits."""

    loss: float
    grad_norm: float
    unusable: int
    stop: bool
    logits: np.ndarray | None


class Optimiser:
    def __init__(
        self,
        network: RobustScanner,
        section: OptimizerSection,
        general: GlobalSection,
        ranks: Ranks,
        on_gpu: bool,
    ) -> None:
        self.network = network
        self.general = general
        self.ranks = ranks
        self.autocast = general.use_amp and on_gpu
        named = dict(network.named_parameters())
        self.statistics = [p for p in named.values() if p.stop_gradient]  # batch norm's
        self.learnable = {name: p for name, p in named.items() if not p.stop_gradient}
        for name, parameter in self.learnable.items():
            parameter.stop_gradient = bool(INERT_PARAMETER.fullmatch(name))
        self.trained = {name: p for name, p in self.learnable.items() if not p.stop_gradient}
        clip = section.clip_norm_global
        decay = section.regularizer.factor
        self.first_powers = {"beta1_pow_acc": section.beta1, "beta2_pow_acc": section.beta2}
        self.adam = paddle.optimizer.Adam(
            beta1=section.beta1,
            beta2=section.beta2,
            epsilon=section.epsilon,
            parameters=list(self.trained.values()),
            weight_decay=paddle.regularizer.L2Decay(decay) if decay else None,
            grad_clip=paddle.nn.ClipGradByGlobalNorm(clip) if clip else None,
        )
        self.resumed: Moments = {}

    def resume(self, moments: Moments) -> None:
        self.resumed = moments
        self.adam.set_state_dict(
            {
                f"{parameter.name}_{kind}_0": paddle.to_tensor(array)
                for name, parameter in self.trained.items()
                for kind, array in moments[name].items()
            }
        )

    def moments(self) -> Moments:
        """Also for the weights that we leave alone: PaddleOCR resumes only if all are there."""
        state = self.adam.state_dict()
        found = {}
        for name, parameter in self.learnable.items():
            keys = {kind: f"{parameter.name}_{kind}_0" for kind in ACCUMULATORS}
            if keys["moment1"] in state:
                found[name] = {kind: np.asarray(state[key]) for kind, key in keys.items()}
            else:
                zeros = np.zeros(parameter.shape, np.float32)
                powers = {k: np.array([v], np.float32) for k, v in self.first_powers.items()}
                found[name] = self.resumed.get(name, {"moment1": zeros, "moment2": zeros} | powers)
        return found

    def step(
        self,
        batch: Batch,
        rate: float,
        progress: Progress,
        stop: bool,
        on_gradients: Callable[[Weights], None] | None = None,
    ) -> Outcome:
        scale = progress.loss_scale if self.general.use_amp else 1.0
        loss, logits = self._backward(batch, scale)
        counts = [loss, bool(batch.records), len(batch.unusable), stop]
        loss, busy_ranks, unusable, stops = self._share(counts) if self.ranks.count > 1 else counts
        if not math.isfinite(loss):
            raise RunError(
                f"the loss is {loss} at step {progress.global_step + 1}; "
                "the last checkpoint is kept"
            )
        norm = 0.0
        if busy_ranks:
            norm = self._normalise_gradients(scale * busy_ranks)
            if self._gradients_usable(norm, progress):
                if on_gradients:
                    on_gradients({name: p.grad.numpy() for name, p in self.trained.items()})
                self.adam.set_lr(rate)
                with paddle.utils.unique_name.guard():  # accumulators get PaddleOCR's names
                    self.adam.step()
        self.adam.clear_grad(set_to_zero=False)
        return Outcome(loss / max(busy_ranks, 1), norm, int(unusable), bool(stops), logits)

    def _backward(self, batch: Batch, scale: float) -> tuple[float, np.ndarray | None]:
        if not batch.records:  # the other ranks still expect a gradient from this one
            paddle.add_n([parameter.sum() * 0 for parameter in self.trained.values()]).backward()
            return 0.0, None
        if not self.network.training:
            self.network.train()
        inputs = map(paddle.to_tensor, (batch.images, batch.valid_ratio, batch.targets))
        with paddle.amp.auto_cast(self.autocast, dtype=self.general.amp_dtype):
            loss, logits = self.network.loss(*inputs)
        (loss * scale).backward()
        return float(loss), logits.numpy()

    @paddle.no_grad()
    def _share(self, counts: list[float]) -> list[float]:
        """Sum gradients and counts over the ranks, and average batch norm's statistics.

        One message a step carries them all, so the ranks cannot fall out of step, and rank 0's
        checkpoint holds the whole state.
        """
        gradients = [parameter.grad for parameter in self.trained.values()]
        pieces = [*gradients, *(statistic / self.ranks.count for statistic in self.statistics)]
        pieces.append(paddle.to_tensor(np.array(counts, np.float32)))
        total = self.ranks.summed(paddle.concat([piece.flatten() for piece in pieces]))
        *sums, summed_counts = paddle.split(total, [int(piece.size) for piece in pieces])
        for tensor, summed in zip([*gradients, *self.statistics], sums, strict=True):
            paddle.assign(summed.reshape(tensor.shape), tensor)
        return list(summed_counts.tolist())

    @paddle.no_grad()
    def _normalise_gradients(self, divisor: float) -> float:
        """Undo the scaling and the sum over ranks. Returns the gradient's norm."""
        gradients = [parameter.grad for parameter in self.trained.values()]
        if divisor != 1:
            for gradient in gradients:
                gradient.scale_(1 / divisor)
        flat = (gradient.flatten() for gradient in gradients)
        return float(paddle.add_n([paddle.matmul(values, values) for values in flat]).sqrt())

    def _gradients_usable(self, norm: float, progress: Progress) -> bool:
        """Dynamic scaling skips a step that overflowed, and halves the scale."""
        dynamic = self.general.use_amp and self.general.use_dynamic_loss_scaling
        if not math.isfinite(norm):
            if not dynamic or progress.loss_scale <= 1:
                raise RunError(
                    f"the gradient is {norm} at step {progress.global_step + 1}; "
                    "the last checkpoint is kept"
                )
            progress.loss_scale = progress.loss_scale / 2
            progress.steps_without_overflow = 0
            return False
        if dynamic:
            progress.steps_without_overflow += 1
            if progress.steps_without_overflow % STEPS_BEFORE_DOUBLING == 0:
                progress.loss_scale = min(progress.loss_scale * 2, MAX_LOSS_SCALE)
        return True
