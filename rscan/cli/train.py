import logging
from argparse import Namespace
from contextlib import ExitStack
from pathlib import Path

from rscan import console, runtime
from rscan.config import Config, load_config
from rscan.config.bundled import find_model
from rscan.data.audit import check_charset_fits
from rscan.data.batches import TrainingBatches
from rscan.data.sets import open_configured
from rscan.evaluation.results import open_results
from rscan.ranks import Ranks, join_ranks
from rscan.training.folder import LOG, prepare_folder
from tipc_common.errors import InputError
from tipc_common.guards import sole_use

log = logging.getLogger(__name__)


def _batches(config: Config, ranks: Ranks) -> TrainingBatches:
    if config.settings.Optimizer is None:
        raise InputError(f"{config.path} has no Optimizer section")
    section = config.data("Train")
    seed = config.settings.Global.seed
    data = open_configured(section.dataset, one_image_a_line=True)
    check_charset_fits(data, config.spec, config.settings.Global.max_lossy_labels)
    return TrainingBatches(data, section, config.spec, seed, ranks.rank, ranks.count)


def train(arguments: Namespace) -> None:
    config = load_config(arguments.config, arguments.opt)
    settings = config.settings
    ranks = join_ranks(config.gpu)
    batches = _batches(config, ranks)
    results = open_results(arguments.results if ranks.writes else None)
    held_out = open_configured(settings.Eval.dataset) if settings.Eval else None
    folder = Path(settings.Global.save_model_dir)
    with ExitStack() as stack:
        if ranks.writes:
            folder.mkdir(parents=True, exist_ok=True)
            stack.enter_context(sole_use(folder, f"another training is writing to {folder}"))
        with console.collecting() as lines_so_far:
            on_gpu = runtime.start_paddle(config.gpu)
            from rscan.training.trainer import Trainer

            trainer = Trainer(config, batches, held_out, ranks, on_gpu, results)
            # The starting weights may lie in the folder, so it changes only once all have them.
            ranks.wait_for_all()
            if ranks.writes:
                prepare_folder(config)
        if ranks.writes:
            stack.enter_context(console.logging_to(folder / LOG, lines_so_far))
        log.info(
            "%d samples, %d steps an epoch; %s, ranks: %d, threads: %d",
            *(batches.samples, batches.per_epoch, "GPU" if on_gpu else "CPU"),
            *(ranks.count, runtime.cpu_threads()),
        )
        trainer.train()


def reference_steps(arguments: Namespace) -> None:  # pragma: no cover (PyTorch)
    config = load_config(arguments.config, arguments.opt)
    runtime.require("torch")
    from rscan.reference.steps import train_steps

    train_steps(config, _batches(config, Ranks()), open_results(arguments.results))


def reference_recipe(arguments: Namespace) -> None:  # pragma: no cover (PyTorch)
    from rscan.cli.data import sign_renderer

    config = load_config(arguments.config, arguments.opt)
    renderer = sign_renderer(arguments, config.spec)
    runtime.require("torch")
    from rscan.reference.engine import start_torch
    from rscan.reference.recipe import Stage, train_stage

    schedule = arguments.steps, arguments.batch, arguments.rate
    start = arguments.start and find_model(arguments.start)
    stage = Stage(config.spec, renderer, start, *schedule)
    device, _ = start_torch(config.gpu)
    train_stage(stage, arguments.out, device, arguments.bfloat16, arguments.workers)
