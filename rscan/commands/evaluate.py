import logging
from argparse import Namespace

from rscan.commands import open_results
from rscan.config import Config, load_config
from rscan.data.sets import open_configured, open_place
from rscan.engines import Engine
from rscan.engines.choose import fastest_engine, from_checkpoint, from_export
from rscan.evaluate import evaluate
from rscan.exported import open_export
from rscan.ranks import join_ranks
from rscan.reading import Keep
from tipc_common.errors import InputError

log = logging.getLogger(__name__)

# No result depends on the batch size, and on a CPU larger batches only cost memory.
MOST_CPU_BATCH = 8


def _engine(arguments: Namespace, config: Config) -> Engine:
    name = arguments.engine or ("eager" if arguments.layers else fastest_engine(config.gpu))
    if not arguments.export:
        prefix = config.weights_prefix
        return from_checkpoint(name, prefix, config.spec, config.gpu, arguments.precision)
    if arguments.engine not in ("paddle", "onnx"):
        raise InputError("--export needs --engine paddle or --engine onnx")
    export = open_export(arguments.export)
    theirs, ours = export.spec.to_json(), config.spec.to_json()
    if differing := [key for key in ours if ours[key] != theirs[key]]:
        raise InputError(f"{export.folder} and {config.path} differ in {', '.join(differing)}")
    return from_export(export, name == "onnx", config.gpu, arguments.precision)


def evaluate_model(arguments: Namespace) -> None:
    config = load_config(arguments.config, arguments.opt)
    section, ranks = config.data("Eval"), join_ranks(config.gpu)
    results = open_results(arguments, ranks.writes)
    data = open_place(arguments.data) if arguments.data else open_configured(section.dataset)
    engine = _engine(arguments, config)
    batch_size = section.loader.batch_size_per_card
    if engine.runtime["device"] == "cpu":
        batch_size = min(batch_size, MOST_CPU_BATCH)
    log.info("%s", ", ".join(f"{key}: {value}" for key, value in engine.runtime.items() if value))
    keep: Keep = "layers" if arguments.layers else "logits" if arguments.tensors else "texts"
    evaluation = evaluate(engine, data, config.comparison, batch_size, ranks, keep)
    log.info("metric eval ***************")
    for name in ("acc", "norm_edit_dis", "fps", "samples"):
        log.info("%s:%s", name, evaluation.metrics[name])
    if results:
        evaluation.write(results)
        results.summary(evaluation.metrics, engine.runtime)
