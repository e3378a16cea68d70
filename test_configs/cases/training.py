"""Trainings of a tiny model: each schedule and option, stopping, resuming and fine-tuning."""

import pickle
from pathlib import Path

import numpy as np

from harness.probe.fingerprint import fingerprint
from rscan.model.checkpoint import load_checkpoint
from test_configs.cases import Cases, cases
from test_configs.cases.models import seeded_model

LONG = (
    *("Global.epoch_num=3", "Global.eval_batch_step=[1,2]", "Global.save_epoch_step=2"),
    *("Global.print_batch_step=2", "Global.log_smooth_window=3", "Train.loader.shuffle=True"),
    *("Global.cal_metric_during_train=True", "Metric.main_indicator=norm_edit_dis"),
    *("Optimizer.lr.name=Cosine", "Optimizer.lr.warmup_epoch=0.7", "Optimizer.clip_norm_global=2"),
    *("Optimizer.regularizer.factor=0.01", "Architecture.Head.hybrid_dec_dropout=0.3"),
    *("Global.use_amp=True", "Global.scale_loss=8", "Global.use_dynamic_loss_scaling=True"),
)


def train(it: Cases, name: str, *options: str, folder: str = "", code: int = 0) -> None:
    """Also keeps which checkpoints it left, and what each says of the training."""
    folder = folder or name
    it.rscan(
        name,
        "train",
        "-c",
        "tiny.yml",
        "-o",
        f"Global.save_model_dir={folder}",
        *options,
        code=code,
    )
    it.exact(f"{name}/files", sorted(map(str, Path(folder).rglob("[!.]*"))))
    for path in sorted(Path(folder).glob("*.states")):
        it.exact(f"{name}/{path.name}", pickle.loads(path.read_bytes()))
        optimiser = pickle.loads(path.with_suffix(".pdopt").read_bytes())
        schedule = optimiser.pop("LR_Scheduler")
        it.exact(f"{name}/{path.stem} schedule", {k: f"{v:.9g}" for k, v in schedule.items()})
        for kind in ("moment1", "moment2", "beta1_pow_acc", "beta2_pow_acc"):
            values = np.concatenate(
                [a.ravel() for key, a in sorted(optimiser.items()) if kind in key]
            )
            it.results.add(f"moments/{name}/{path.stem} {kind}", fingerprint(values))


def _resuming(it: Cases) -> None:
    train(it, "unbroken", *LONG)
    train(it, "stopped", *LONG, "Global.max_steps=4", "Global.save_batch_step=3")
    train(it, "resumed", *LONG, "Global.checkpoints=stopped/latest", folder="stopped")
    train(it, "finished", *LONG, "Global.checkpoints=stopped/latest")
    train(
        it,
        "other batch",
        *LONG,
        "Global.checkpoints=unbroken/best_accuracy",
        "Train.loader.batch_size_per_card=6",
    )
    for suffix in (".pdparams", ".pdopt"):  # as PaddleOCR writes them, without our records
        content = pickle.loads(Path(f"unbroken/iter_epoch_2{suffix}").read_bytes())
        Path(f"theirs{suffix}").write_bytes(pickle.dumps(content))
    states = {"best_model_dict": {"norm_edit_dis": 0.9, "fps": 1}, "epoch": 2, "global_step": 6}
    Path("theirs.states").write_bytes(pickle.dumps(states))
    train(it, "theirs resumed", *LONG, "Global.checkpoints=theirs", folder="stopped")


def _options(it: Cases) -> None:
    train(it, "constant", "Global.epoch_num=1", "Train.loader.drop_last=True")
    piecewise = "name: Piecewise, decay_epochs: [0.5, 1], values: [0.01, 0.003, 0.001]"
    rate = f"Optimizer.lr={{{piecewise}, warmup_epoch: 0.4}}"
    train(it, "piecewise", "Global.epoch_num=2", "Eval=null", rate, folder="constant")
    overflow = "Global.use_amp=True", "Global.scale_loss=1e39", "Global.max_steps=2", "Eval=null"
    train(it, "overflow", *overflow, "Global.use_dynamic_loss_scaling=True")
    train(it, "fixed scale", *overflow, code=1)
    lines = Path("labels.txt").read_text(encoding="utf-8") * 10
    Path("many.txt").write_text(f"gone.png\t1\n00.png\t1?\n{lines}", encoding="utf-8")
    many = "Train.dataset.label_file_list=many.txt", "Train.loader.batch_size_per_card=56"
    train(it, "unusable", *many, "Global.epoch_num=2", "Eval=null")
    Path("many.txt").write_text(f"gone.png\t1\n00.png\t{'1' * 15}\n{lines}", encoding="utf-8")
    train(it, "too many unusable", *many, "Eval=null", code=2)


def _long_runs(it: Cases) -> None:
    """What only many steps reach: the last fingerprinted batch, and a scale that doubles."""
    single = "Train.loader.batch_size_per_card=1", "Global.epoch_num=2", "Global.max_steps=18"
    it.call("train", "-c", "tiny.yml", "--results=many", "-o", *single, "Eval=null")
    it.exact(
        "batches of many steps", [key for key in np.load("many/tensors.npz") if "targets" in key]
    )
    states = pickle.loads(Path("output/latest.states").read_bytes())
    states["rscan"] |= {"steps_without_overflow": 998, "loss_scale": 2.0**22}
    Path("output/latest.states").write_bytes(pickle.dumps(states))
    dynamic = "Global.use_amp=True", "Global.use_dynamic_loss_scaling=True", "Eval=null"
    for last in (19, 20):
        more = "Global.checkpoints=output/latest", f"Global.max_steps={last}"
        it.call("train", "-c", "output/config.yml", "-o", *dynamic, *more)
        it.exact(f"scale at {last}", pickle.loads(Path("output/latest.states").read_bytes()))
    states["rscan"] |= {"steps_without_overflow": 999, "loss_scale": 2.0**24}
    Path("output/latest.states").write_bytes(pickle.dumps(states))
    it.call("train", "-c", "output/config.yml", "-o", *dynamic, *more)
    it.exact("largest scale", pickle.loads(Path("output/latest.states").read_bytes()))
    it.exact("beside the config", sorted(path.name for path in Path("output").glob("config*")))


def _fine_tuning(it: Cases) -> None:
    """At a rate of zero, so that only the weights that were carried over are compared."""
    Path("other.txt").write_text("\n".join("xMa1 "))
    Path("short.txt").write_text("00.png\tMax 1\n" * 4)
    options = ["Global.new_charset=True", "Global.character_dict_path=other.txt", "Eval=null"]
    options += ["Global.use_space_char=False", "Train.dataset.label_file_list=short.txt"]
    for start in ("tiny", "theirs"):
        named = f"Global.pretrained_model={start}", "Global.pretrained_dict_path=dict.txt"
        it.call("train", "-c", "tiny.yml", "-o", *options, *named, "Optimizer.lr.learning_rate=0")
        weights = load_checkpoint("output/latest").weights
        kept = [weights["head.decoder.hybrid_decoder.embedding.weight"][1:]]
        kept += [weights[f"head.decoder.prediction.{name}"][..., 1:] for name in ("weight", "bias")]
        it.results.add(f"trained/carried over from {start}", np.stack(list(map(fingerprint, kept))))


if __name__ == "__main__":
    with cases() as it:
        seeded_model("tiny")
        for part in (_resuming, _options, _long_runs, _fine_tuning):
            part(it)
