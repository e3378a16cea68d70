import logging
from argparse import Namespace

from rscan.config import Config, load_config
from rscan.config.schema import DataSection
from rscan.data.sets import Dataset, open_configured, open_place
from rscan.engines import engine_class, fastest_engine
from rscan.engines.base import Engine, Options
from rscan.evaluation.metrics import Comparison
from rscan.evaluation.reading import Keep
from rscan.evaluation.results import model_name, open_results
from rscan.evaluation.scoring import evaluate
from rscan.export.folder import open_export
from rscan.ranks import join_ranks
from tipc_common.errors import InputError

log = logging.getLogger(__name__)


def _engine(arguments: Namespace, config: Config) -> Engine:
    name = arguments.engine or ("eager" if arguments.layers else fastest_engine(config.gpu))
    options = Options(config.gpu, arguments.precision)
    if not arguments.export:
        return engine_class(name).from_checkpoint(config.weights_prefix, config.spec, options)
    if not arguments.engine:
        raise InputError("--export needs --engine paddle or --engine onnx")
    export = open_export(arguments.export)
    theirs = export.spec.to_json()
    ours = config.spec.to_json()
    if differing := [key for key in ours if ours[key] != theirs[key]]:
        raise InputError(f"{export.folder} and {config.path} differ in {', '.join(differing)}")
    return engine_class(name).from_export(export, options)


def _data(arguments: Namespace, section: DataSection) -> Dataset:
    if arguments.data:
        return open_place(arguments.data, arguments.data_dir, arguments.delimiter)
    given = {"data_dir": arguments.data_dir, "delimiter": arguments.delimiter}
    stated = {name: str(value) for name, value in given.items() if value}
    return open_configured(section.dataset.model_copy(update=stated))


def evaluate_model(arguments: Namespace) -> None:
    config = load_config(arguments.config, arguments.opt)
    section = config.data("Eval")
    ranks = join_ranks(config.gpu)
    results = open_results(arguments.results if ranks.writes else None)
    data = _data(arguments, section)
    data = data.sampled(arguments.sample) if arguments.sample else data
    engine = _engine(arguments, config)
    batch_size = section.loader.batch_size_per_card
    if engine.runtime["device"] == "cpu":
        batch_size = min(batch_size, engine.cpu_batch)
    log.info("%s", ", ".join(f"{key}: {value}" for key, value in engine.runtime.items() if value))
    keep: Keep = "layers" if arguments.layers else "logits" if arguments.tensors else "texts"
    evaluation = evaluate(
        engine,
        data,
        Comparison.of(config),
        batch_size,
        ranks,
        keep,
        section.loader.num_workers,
        arguments.skip_unreadable,
    )
    log.info("metric eval ***************")
    for name in ("acc", "norm_edit_dis", "fps", "samples"):
        log.info("%s:%s", name, evaluation.metrics[name])
    if results:
        evaluation.write(results)
        model = model_name(arguments.export or config.weights_prefix)
        results.summary(evaluation.metrics, engine.runtime | model)
