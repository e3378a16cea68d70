import logging
from argparse import Namespace
from contextlib import ExitStack
from pathlib import Path

import yaml

from rscan import console, runtime
from rscan.checkpoint import file_of
from rscan.commands import open_results
from rscan.config import Config, load_config
from rscan.data.batches import TrainingBatches
from rscan.data.sets import open_configured
from rscan.ranks import Ranks, join_ranks
from tipc_common import atomic
from tipc_common.errors import InputError
from tipc_common.guards import sole_use

log = logging.getLogger(__name__)


def _batches(config: Config, ranks: Ranks) -> TrainingBatches:
    if config.settings.Optimizer is None:
        raise InputError(f"{config.path} has no Optimizer section")
    section, seed = config.data("Train"), config.settings.Global.seed
    data = open_configured(section.dataset)
    return TrainingBatches(data, section, config.spec, seed, ranks.rank, ranks.count)


def train(arguments: Namespace) -> None:
    config = load_config(arguments.config, arguments.opt)
    settings, ranks = config.settings, join_ranks(config.gpu)
    batches, results = _batches(config, ranks), open_results(arguments, ranks.writes)
    held_out = open_configured(settings.Eval.dataset) if settings.Eval else None
    folder = Path(settings.Global.save_model_dir)
    with ExitStack() as stack:
        if ranks.writes:
            stack.enter_context(console.logging_to(folder / "train.log"))
            stack.enter_context(sole_use(folder, f"another training is writing to {folder}"))
        on_gpu = runtime.start_paddle(config.gpu)
        from rscan.training.trainer import Trainer

        trainer = Trainer(config, batches, held_out, ranks, on_gpu, results)
        if ranks.writes:
            used = yaml.safe_dump(
                settings.model_dump(mode="json", exclude_none=True), sort_keys=False
            )
            atomic.write_bytes(folder / "config.yml", used.encode())
        log.info(
            "%d samples, %d steps an epoch; %s, ranks: %d, threads: %d",
            *(batches.samples, batches.per_epoch, "GPU" if on_gpu else "CPU"),
            *(ranks.count, runtime.cpu_threads()),
        )
        trainer.train()


def reference_steps(arguments: Namespace) -> None:
    config = load_config(arguments.config, arguments.opt)
    runtime.require("torch")
    from rscan.reference.steps import train_steps

    train_steps(config, _batches(config, Ranks()), open_results(arguments))


def reference_recipe(arguments: Namespace) -> None:
    from rscan.commands.data import sign_renderer

    config, renderer = load_config(arguments.config, arguments.opt), sign_renderer(arguments)
    if (path := file_of(arguments.out, ".pdparams")).exists():
        raise InputError(f"{path} exists; name a new checkpoint")
    runtime.require("torch")
    from rscan.engines.reference import start_torch
    from rscan.reference.recipe import RenderedBatches, train_recipe

    batches = RenderedBatches(renderer, config.spec, arguments.steps, arguments.batch)
    device = start_torch(config.gpu)
    train_recipe(batches, arguments.out, device, arguments.bfloat16, arguments.workers)
