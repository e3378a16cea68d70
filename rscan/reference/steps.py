"""Adam steps with the reference, on the batches and schedule of a config, to check Paddle's."""

import time
from itertools import chain, islice

import torch

from rscan import runtime
from rscan.config import Config
from rscan.config.spec import INERT_PARAMETER
from rscan.data.batches import TrainingBatches
from rscan.model.checkpoint import load_checkpoint
from rscan.reference.engine import start_torch
from rscan.reference.network import Reference
from rscan.reference.weights import dump_weights, in_paddle_layout, load_weights
from rscan.training.monitor import Monitor
from rscan.training.schedule import learning_rate
from tipc_common.errors import InputError
from tipc_common.results.writer import ResultWriter


def train_steps(config: Config, batches: TrainingBatches, results: ResultWriter | None) -> None:
    general = config.settings.Global
    section = config.settings.Optimizer
    assert section
    if config.spec.hybrid_dropout or general.use_amp:
        raise InputError("the reference cannot follow Paddle's dropout or mixed precision")
    device, precision = start_torch(config.gpu)
    network = Reference(config.spec)
    load_weights(network, load_checkpoint(config.weights_prefix))
    network.to(device)
    named = dict(network.named_parameters())
    paddle_names = in_paddle_layout(named.items())
    trained = {
        name: parameter
        for (name, parameter), theirs in zip(named.items(), paddle_names, strict=True)
        if not INERT_PARAMETER.fullmatch(theirs)
    }
    betas = (section.beta1, section.beta2)
    decay = section.regularizer.factor
    adam = torch.optim.Adam(trained.values(), 0.0, betas, section.epsilon, decay)
    monitor = Monitor(config, results)
    epochs = chain.from_iterable(map(batches.epoch, range(general.epoch_num)))
    steps = min(general.epoch_num * batches.per_epoch, general.max_steps or 2**62)
    for done, batch in enumerate(islice(epochs, steps)):
        began = time.perf_counter()
        if batch.unusable:
            raise InputError(batch.unusable[0])
        arrays = batch.images, batch.valid_ratio, batch.targets
        images, valid_ratio, targets = (torch.tensor(array).to(device) for array in arrays)
        network.zero_grad()
        loss = network.loss(network.backbone(images), valid_ratio, targets)
        loss.backward()
        if not done:
            monitor.record_gradients(in_paddle_layout((n, p.grad) for n, p in trained.items()))
        norm = torch.nn.utils.clip_grad_norm_(trained.values(), section.clip_norm_global or 1e30)
        rate = learning_rate(section.lr, done, batches.per_epoch, general.epoch_num)
        adam.param_groups[0]["lr"] = rate
        adam.step()
        monitor.record_step((done + 1, rate, loss.item(), norm.item()), batch, None, began)
        monitor.log_line(done // batches.per_epoch + 1, steps - done - 1)
    monitor.record_arrays("state", dump_weights(network))
    monitor.write_curve()
    monitor.write_summary(
        {"steps": steps}, runtime.describe("reference", device == "cuda", precision)
    )
