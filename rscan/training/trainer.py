"""The training loop. Data order, augmentation and dropout follow from the seed and the step."""

import logging
import math
import signal
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from threading import Event

import numpy as np
import paddle

from rscan import console, runtime
from rscan.config import Config
from rscan.data.batches import Batch, TrainingBatches
from rscan.data.sets import Dataset
from rscan.engines.base import Options
from rscan.engines.eager import EagerEngine
from rscan.evaluation.metrics import Comparison
from rscan.evaluation.scoring import evaluate
from rscan.model.checkpoint import Checkpoint, file_of, load_checkpoint
from rscan.model.network import RobustScanner
from rscan.ranks import Ranks
from rscan.training.fine_tuning import charset_layers
from rscan.training.folder import continues_in_place, earlier_schedule
from rscan.training.monitor import Monitor
from rscan.training.optimiser import Optimiser
from rscan.training.schedule import described, learning_rate
from rscan.training.state import Progress, load_optimiser, load_progress, save_state
from tipc_common.errors import InputError, RunError
from tipc_common.guards import on_signals
from tipc_common.results.writer import ResultWriter

log = logging.getLogger(__name__)

MAX_UNUSABLE_SHARE = 0.01
AMP_PRECISIONS = {"float16": "fp16", "bfloat16": "bf16"}


class Trainer:
    def __init__(
        self,
        config: Config,
        batches: TrainingBatches,
        held_out: Dataset | None,
        ranks: Ranks,
        on_gpu: bool,
        results: ResultWriter | None,
    ) -> None:
        settings = config.settings
        assert settings.Optimizer
        self.config = config
        self.batches = batches
        self.held_out = held_out
        self.general = settings.Global
        self.schedule = settings.Optimizer.lr
        self.ranks = ranks
        self.on_gpu = on_gpu
        self.folder = Path(self.general.save_model_dir)
        self.indicator = settings.Metric.main_indicator
        self.monitor = Monitor(config, results)
        asked = (
            AMP_PRECISIONS[self.general.amp_dtype] if self.general.use_amp and on_gpu else "fp32"
        )
        self.precision = runtime.paddle_precision(asked, on_gpu)
        self.network = self._new_network()
        self.optimiser = Optimiser(self.network, settings.Optimizer, self.general, ranks, on_gpu)
        self.progress = Progress(per_epoch=batches.per_epoch, loss_scale=self.general.scale_loss)
        self.best_on_disk = -1.0
        if self.general.checkpoints:
            self._resume(self.general.checkpoints)
        elif self.general.pretrained_model:
            self._load_pretrained(self.general.pretrained_model)
        else:
            log.info("train from scratch")
        ranks.broadcast(self.network.state_dict().values())

    def _new_network(self) -> RobustScanner:
        """Its weights are drawn on the CPU, as a card's draws depend on its model."""
        device = paddle.get_device()
        paddle.set_device("cpu")
        paddle.seed(self.general.seed)
        drawn = RobustScanner(
            self.config.spec, self.config.settings.Architecture.Backbone.init_type
        )
        paddle.set_device(device)
        if self.on_gpu:  # pragma: no cover (GPU only)
            network = RobustScanner(self.config.spec)
            network.assign(drawn.weights())
            return network
        return drawn

    def _load_pretrained(self, prefix: str) -> None:
        checkpoint = load_checkpoint(prefix)
        self.network.load(checkpoint, self.general.new_charset)
        log.info("load pretrain successful from %s", prefix)
        if self.general.new_charset:
            charset = self.config.spec.charset
            dictionary = self.general.pretrained_dict_path
            layers = charset_layers(checkpoint, self.network.weights(), charset, dictionary)
            self.network.assign(layers)

    def _resume(self, prefix: str) -> None:
        saved = load_checkpoint(prefix)
        self.network.load(saved)
        moments, rate = load_optimiser(saved, self.optimiser.learnable)
        self.optimiser.resume(moments)
        progress = load_progress(prefix)
        per_epoch = self.batches.per_epoch
        if progress.batch and progress.per_epoch != per_epoch:
            log.warning("the data or the batch size changed; epoch %d restarts", progress.epoch + 1)
            progress.batch = progress.unusable = 0
        self.progress = replace(
            progress,
            per_epoch=per_epoch,
            loss_scale=progress.loss_scale or self.general.scale_loss,
        )
        # The run that is resumed may have gone on to a better score.
        best = file_of(self.folder / "best_accuracy", ".states")
        if continues_in_place(self.general) and best.exists():
            kept = load_progress(self.folder / "best_accuracy")
            self.best_on_disk = kept.best.get(self.indicator, -1.0)
        log.info("resume from %s, after step %d", prefix, progress.global_step)
        self._tell_of_other_schedule(saved.path, progress.per_epoch, rate)

    def _tell_of_other_schedule(self, checkpoint: Path, per_epoch: int, rate: float | None) -> None:
        """`per_epoch` and `rate` are the checkpoint's, if it has them."""
        then = earlier_schedule(checkpoint)
        now = described(self.schedule, self.general.epoch_num)
        moved = [f"{key} {old} -> {now[key]}" for key, old in then.items() if old != now[key]]
        if per_epoch not in (0, self.batches.per_epoch):
            moved.append(f"steps per epoch {per_epoch} -> {self.batches.per_epoch}")
        if rate is not None and not math.isclose(rate, self._rate(), rel_tol=1e-4):
            moved.append(f"the next step's rate {rate:.4g} -> {self._rate():.4g}")
        if moved:
            log.warning("this resume changes the schedule: %s", "; ".join(moved))

    @property
    def _position(self) -> int:
        return self.progress.epoch * self.batches.per_epoch + self.progress.batch

    def _rate(self) -> float:
        per_epoch = self.batches.per_epoch
        epochs = self.general.epoch_num
        return learning_rate(self.schedule, self._position, per_epoch, epochs)

    def _remaining_batches(self) -> Iterator[Batch]:
        for epoch in range(self.progress.epoch, self.general.epoch_num):
            yield from self.batches.epoch(epoch, self.progress.batch)

    def train(self) -> None:
        general = self.general
        progress = self.progress
        if general.use_amp and not self.on_gpu:
            log.info("Paddle has no half precision on the CPU: the loss is scaled, in float32")
        planned = max(general.epoch_num * self.batches.per_epoch - self._position, 0)
        steps = planned
        if general.max_steps:
            steps = min(planned, max(general.max_steps - progress.global_step, 0))
        if not steps:
            log.info("the checkpoint has already reached the end of this training")
            self._save("latest")
        batches = console.progress(self._remaining_batches(), steps, "training")
        stop = Event()
        try:
            # The step ends first, so that what is saved is consistent.
            with on_signals((signal.SIGTERM, signal.SIGINT), stop.set):
                for left in reversed(range(steps)):
                    began = time.perf_counter()
                    self._advance(next(batches), began, left, stop)
        finally:
            batches.close()
            self.monitor.write_curve()
        if self.held_out and not progress.best and steps == planned:
            self._evaluate(progress.epoch)
        self._summarise()

    def _advance(self, batch: Batch, began: float, steps_left: int, stop: Event) -> None:
        general = self.general
        progress = self.progress
        monitor = self.monitor
        epoch = progress.epoch + 1
        step = progress.global_step + 1
        rate = self._rate()
        entropy = np.random.SeedSequence([general.seed, step, self.ranks.rank])
        paddle.seed(int(entropy.generate_state(1)[0]))
        monitor.record_batch(step, batch)
        on_gradients = None if monitor.curve else monitor.record_gradients
        outcome = self.optimiser.step(batch, rate, progress, stop.is_set(), on_gradients)
        monitor.record_step(
            (step, rate, outcome.loss, outcome.grad_norm), batch, outcome.logits, began
        )
        self._count_unusable(batch, outcome.unusable)

        progress.global_step = step
        progress.batch = progress.batch + 1
        epoch_over = progress.batch == progress.per_epoch
        if step % general.print_batch_step == 0 or epoch_over or not steps_left:
            monitor.log_line(epoch, steps_left)
        if epoch_over:
            if progress.unusable:
                log.warning("epoch %d skipped %d unusable samples", epoch, progress.unusable)
            progress.epoch = epoch
            progress.batch = 0
            progress.unusable = 0
        first, every = general.eval_batch_step
        if self.held_out and step > first and (step - first) % every == 0:
            try:
                self._evaluate(epoch)
            except InputError:  # a bad evaluation set must not cost the training so far
                self._save("latest")
                raise
        # Before `latest`, so that a run resumed from it finds this one written.
        if epoch_over and epoch % general.save_epoch_step == 0:
            self._save(f"iter_epoch_{epoch}")
        if epoch_over or outcome.stop or not steps_left or step % general.save_batch_step == 0:
            self._save("latest")
        if outcome.stop and steps_left:
            raise RunError(
                f"stopped by a signal after step {step}. "
                f"To go on, add -o Global.checkpoints={self.folder / 'latest'}"
            )

    def _count_unusable(self, batch: Batch, on_all_ranks: int) -> None:
        for message in batch.unusable:
            log.warning("skipped %s", message)
        self.progress.unusable += on_all_ranks
        self.monitor.skipped += on_all_ranks
        if self.progress.unusable > MAX_UNUSABLE_SHARE * self.batches.samples:
            raise InputError(
                f"over {MAX_UNUSABLE_SHARE:.0%} of the {self.batches.samples} training samples "
                f"are unusable{''.join(f', such as {message}' for message in batch.unusable[:1])}. "
                f"`rscan data check -c {self.config.path}` lists them"
            )

    def _evaluate(self, epoch: int) -> None:
        assert self.held_out
        loader = self.config.data("Eval").loader
        metrics = evaluate(
            EagerEngine(self.network, self.on_gpu, Options()),
            self.held_out,
            Comparison.of(self.config),
            loader.batch_size_per_card,
            self.ranks,
            workers=loader.num_workers,
        ).metrics
        log.info(
            "cur metric, %s", _listed({k: metrics[k] for k in ("acc", "norm_edit_dis", "fps")})
        )
        if metrics[self.indicator] >= self.progress.best.get(self.indicator, 0):
            scores = {name: metrics[name] for name in ("acc", "norm_edit_dis")}
            self.progress.best = scores | {"best_epoch": epoch}
            if metrics[self.indicator] >= self.best_on_disk:
                self._save("best_accuracy")
        log.info("best metric, %s", _listed(self.progress.best))

    def _save(self, name: str) -> None:
        if not self.ranks.writes:
            return
        names = {key: tensor.name for key, tensor in self.network.state_dict().items()}
        path = file_of(self.folder / name, ".pdparams")
        saved = Checkpoint(path, self.network.weights(), self.config.spec, names)
        save_state(saved, self.optimiser.moments(), self.progress, self._rate())
        log.info("save model in %s", self.folder / name)

    def _summarise(self) -> None:
        monitor = self.monitor
        if monitor.results:
            monitor.record_arrays("state", self.network.weights())
            moments = self.optimiser.moments()
            for kind in ("moment1", "moment2"):
                monitor.record_arrays(
                    kind, {name: moments[name][kind] for name in self.optimiser.trained}
                )
        monitor.log_lossy_labels()
        best = {f"best_{k.removeprefix('best_')}": v for k, v in self.progress.best.items()}
        metrics = {"steps": self.progress.global_step, "skipped": monitor.skipped, **best}
        metrics["lossy_labels"] = monitor.lossy_labels
        setting = {"seed": self.general.seed, "ranks": self.ranks.count}
        ran_as = runtime.describe("eager", self.on_gpu, self.precision)
        monitor.write_summary(metrics, ran_as | setting)


def _listed(metrics: dict[str, float]) -> str:
    return ", ".join(f"{name}: {value}" for name, value in metrics.items())
