"""How the bundled models are trained: in stages of rendered words, counted in steps."""

import hashlib
import logging
import math
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import fmean

import torch
from torch import Tensor, nn

from rscan.config.spec import ModelSpec
from rscan.data.synth import Renderer
from rscan.model.checkpoint import file_of, load_checkpoint, save_weights
from rscan.reference.network import Reference
from rscan.reference.recipe.growing import start_from
from rscan.reference.recipe.optimisers import Optimisers
from rscan.reference.recipe.progress import Progress
from rscan.reference.recipe.shards import LEAST_WORDS, RenderedWords, Shard
from rscan.reference.recipe.winograd import use_winograd
from rscan.reference.weights import dump_weights
from tipc_common.errors import InputError, RunError

log = logging.getLogger(__name__)

WARM_UP_STEPS = 100
DECAYING_SHARE = 0.7
GUIDANCE = 0.7  # the weight of the CTC loss, which fades out over a stage
MAX_GRADIENT_NORM = 2.0
SAVE_EVERY = 200


@dataclass(frozen=True)
class Stage:
    spec: ModelSpec
    renderer: Renderer
    start: Path | None
    steps: int
    batch: int
    rate: float

    def settings(self) -> dict[str, object]:
        """Files count by what they hold, so that a stage can go on elsewhere."""
        renderer = self.renderer

        def digest(*paths: Path) -> list[str]:
            return [hashlib.sha256(path.read_bytes()).hexdigest() for path in paths]

        return {
            "the model": repr(self.spec),
            "--from": self.start and digest(file_of(self.start, ".pdparams")),
            "--fonts": digest(*(face.path for face in renderer.faces)),
            "--words": hashlib.sha256(repr(vars(renderer.texts)).encode()).hexdigest(),
            "--street or --documents": repr(renderer.look),
            "--seed": renderer.seed,
            "--steps": self.steps,
            "--batch": self.batch,
            "--rate": self.rate,
        }


def _network(stage: Stage, device: str, bfloat16: bool) -> tuple[Reference, nn.Linear]:
    """With the layer that the CTC loss reads."""
    spec = stage.spec
    torch.manual_seed(stage.renderer.seed)
    network = Reference(spec)
    guide = nn.Linear(spec.channels[5], spec.charset.classes)
    if stage.start:
        start_from(network, load_checkpoint(stage.start))
        nn.init.zeros_(guide.weight)  # a random one would pull the trained features apart
    if device == "cpu" and not bfloat16:  # which rounds too coarsely for it
        use_winograd(network)
    return network.to(device, memory_format=torch.channels_last), guide.to(device)  # type: ignore[call-overload]


def _shards(
    stage: Stage, network: Reference, guide: nn.Linear, done: int, count: int, workers: int
) -> list[Shard]:
    words = RenderedWords(stage.renderer, stage.spec)
    shards = []
    for number in range(count):
        firsts = range(done * stage.batch, stage.steps * stage.batch, stage.batch)
        numbers = [range(first + number, first + stage.batch, count) for first in firsts]
        loader = torch.utils.data.DataLoader(
            words,
            batch_size=None,
            sampler=numbers,
            num_workers=math.ceil(workers / count),
            pin_memory=guide.weight.is_cuda,
        )
        shards.append(Shard(network, guide, iter(loader), is_first=not number))
    return shards


def _check_writable(out: Path) -> None:
    if out.is_dir():
        raise InputError(f"{out} is a folder; name a checkpoint in it, such as {out / 'model'}")
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=out.parent).close()
    except OSError as error:
        raise InputError(f"cannot write into {out.parent}: {error.strerror}") from None


def _mean_loss(losses: list[Tensor], last_step: int) -> float:
    """They are read together, as reading one waits for the card."""
    values = torch.stack(losses).tolist()
    for step, value in enumerate(values, last_step - len(values) + 1):
        if not math.isfinite(value):
            raise RunError(f"the loss is {value} at step {step}")
    return fmean(values)


def train_stage(stage: Stage, out: Path, device: str, bfloat16: bool, workers: int) -> None:
    _check_writable(out)
    network, guide = _network(stage, device, bfloat16)
    named = dict(network.named_parameters()) | dict(guide.named_parameters("guide"))
    optimisers = Optimisers(named)
    parts = {"network": network, "guide": guide, "optimisers": optimisers}
    progress = Progress(file_of(out, ".progress"), stage.settings(), parts)
    if done := progress.restore():
        log.info("going on after step %d", done)
    elif (path := file_of(out, ".pdparams")).exists():
        raise InputError(f"{path} exists; name a new checkpoint")

    threads = torch.get_num_threads()
    count = max(min(threads, stage.batch // LEAST_WORDS), 1) if device == "cpu" else 1
    if stage.spec.hybrid_dropout:  # threads would draw its masks in any order
        count = 1
    torch.set_num_threads(threads // count)
    shards = _shards(stage, network, guide, done, count, workers)
    started = time.monotonic()
    losses = []
    with ThreadPoolExecutor(count) as pool:
        for step in range(done + 1, stage.steps + 1):
            torch.manual_seed(stage.renderer.seed + step)
            left = 1 - (step - 1) / stage.steps
            learn = partial(Shard.learn, guidance=GUIDANCE * left, bfloat16=bfloat16)
            shard_losses, gradients = zip(*pool.map(learn, shards), strict=True)
            losses.append(sum(shard_losses) / count)
            for parameter, *shares in zip(named.values(), *gradients, strict=True):
                total = sum(shares[1:], shares[0])
                parameter.grad = torch.div(total, count, out=torch.empty_like(parameter))
            nn.utils.clip_grad_norm_(network.parameters(), MAX_GRADIENT_NORM)
            optimisers.step(stage.rate * min(step / WARM_UP_STEPS, 1, left / DECAYING_SHARE), pool)
            if step % SAVE_EVERY == 0 or step == stage.steps:
                speed = (step - done) * stage.batch / (time.monotonic() - started)
                told = "step %d/%d, loss: %.4f, ips: %.0f"
                log.info(told, step, stage.steps, _mean_loss(losses, step), speed)
                losses.clear()
                progress.save(step)
                save_weights(out, dump_weights(network), stage.spec)
    save_weights(out, dump_weights(network), stage.spec)  # a kill may have come between the two
    progress.path.unlink()
