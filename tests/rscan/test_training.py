import os
import pickle
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from support import IMAGES, read_csv, read_json

from rscan.cli import main
from rscan.config.schema import RateSection
from rscan.model.checkpoint import load_checkpoint
from rscan.training.schedule import learning_rate

FILES = [
    f"{name}.{kind}"
    for name in ("latest", "best_accuracy")
    for kind in ("pdparams", "pdopt", "states")
]


def contents(folder):
    return {name: Path(folder, name).read_bytes() for name in FILES}


def differing(one, other):
    return [name for name in FILES if contents(one)[name] != contents(other)[name]]


@pytest.fixture(scope="module")
def unbroken(digits, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    assert (
        main(
            [
                "train",
                "-c",
                str(digits),
                "--results",
                str(folder),
                "-o",
                f"Global.save_model_dir={folder}",
            ]
        )
        == 0
    )
    return folder


@pytest.fixture
def train(rscan, digits):
    return lambda *options, code=0: rscan(
        "train", "-c", digits, "--results=output", "-o", *options, code=code
    )


def test_paddleocr_s_files_and_log_lines(unbroken):
    assert {*FILES, "iter_epoch_2.pdopt", "config.yml"} <= set(os.listdir(unbroken))  # noqa: PTH208
    line = r"epoch: \[2/2\], global_step: 6, lr: 0.003000, loss: \d\.\d+, ips: \d"
    assert re.search(line, (unbroken / "train.log").read_text())


def test_the_saved_config_trains_the_same_model(rscan, unbroken):
    rscan("train", "-c", unbroken / "config.yml", "-o", "Global.save_model_dir=output")
    assert not differing("output", unbroken)


@pytest.mark.parametrize("workers", [1, 2])
def test_one_seed_gives_the_same_bits_with_any_workers(train, unbroken, workers):
    train(f"Train.loader.num_workers={workers}")
    assert not differing("output", unbroken)


@pytest.mark.parametrize(
    "change",
    [
        "Global.seed=1",
        "Architecture.Head.hybrid_dec_dropout=0.6",
        "Train.loader.shuffle=False",
        "Train.dataset.transforms.0.RecAug.noise_prob=1",
    ],
)
def test_each_source_of_randomness_matters(train, unbroken, change):
    train(change)
    assert read_csv("output/curve.csv") != read_csv(unbroken / "curve.csv")


@pytest.mark.parametrize("stop", ["Global.max_steps=3", "Global.max_steps=7", "Global.epoch_num=1"])
def test_a_resumed_run_is_the_unbroken_one(train, unbroken, stop):
    train(stop)
    before = read_csv("output/curve.csv")
    train("Global.checkpoints=output/latest")
    assert before + read_csv("output/curve.csv") == read_csv(unbroken / "curve.csv")
    assert not differing("output", unbroken)


def test_a_resumed_run_keeps_a_better_best_accuracy(train, unbroken):
    shutil.copytree(unbroken, "output")
    states = pickle.loads(Path("output/best_accuracy.states").read_bytes())
    states["rscan"]["best"]["norm_edit_dis"] = 0.99
    Path("output/best_accuracy.states").write_bytes(pickle.dumps(states))
    before = contents("output")
    train("Global.checkpoints=output/iter_epoch_1")
    assert contents("output") == before


def test_a_checkpoint_in_paddleocr_s_form_resumes(train, unbroken):
    for suffix in (".pdparams", ".pdopt"):
        Path(f"theirs{suffix}").write_bytes(
            pickle.dumps(pickle.loads((unbroken / f"iter_epoch_1{suffix}").read_bytes()))
        )
    Path("theirs.states").write_bytes(
        pickle.dumps({"best_model_dict": {"acc": np.float64(0)}, "epoch": 1, "global_step": 5})
    )
    train("Global.checkpoints=theirs")
    assert Path("output/latest.pdparams").read_bytes() == contents(unbroken)["latest.pdparams"]


def test_nan_stops_the_run_and_keeps_the_last_good_checkpoint(train):
    assert (
        "last checkpoint is kept"
        in train("Optimizer.lr.values=[0.01,1e36]", "Eval=null", code=1).err
    )
    assert pickle.loads(Path("output/latest.states").read_bytes())["global_step"] == 5
    assert load_checkpoint("output/latest").weights


AMP = ("Global.use_amp=True", "Global.use_dynamic_loss_scaling=True")


def test_loss_scaling_by_a_power_of_two_changes_no_step(train, unbroken):
    train(*AMP, "Global.scale_loss=1024.0")
    assert read_csv("output/curve.csv") == read_csv(unbroken / "curve.csv")


def test_an_overflow_skips_the_step_and_halves_the_scale(train):
    train(*AMP, "Global.scale_loss=1e39", "Global.max_steps=1")
    assert pickle.loads(Path("output/latest.states").read_bytes())["rscan"]["loss_scale"] == 5e38
    assert not np.load("output/tensors.npz")["moment1/backbone.conv2.weight"].any()


def test_fine_tuning_replaces_just_the_charset_s_layers(train, unbroken):
    Path("hex.txt").write_text("\n".join("0123456789abcdef"))
    options = (f"Global.pretrained_model={unbroken}/latest", "Global.character_dict_path=hex.txt")
    assert "another dictionary" in train(*options, code=2).err
    assert (
        "new charset" in train(*options, "Global.new_charset=True", "Optimizer.lr.values=[0,0]").out
    )
    before, after = (
        load_checkpoint(Path(folder, "latest")).weights for folder in (unbroken, "output")
    )
    assert after["head.decoder.prediction.bias"].shape == (18,)
    np.testing.assert_array_equal(after["backbone.conv2.weight"], before["backbone.conv2.weight"])


def test_a_batch_larger_than_the_set(train):
    assert (
        "larger than the training set" in train("Train.loader.batch_size_per_card=23", code=2).err
    )


def test_unusable_samples_are_skipped_and_listed_up_to_one_percent(train):
    options = (
        "Train.dataset.label_file_list=l.txt",
        f"Train.dataset.data_dir={IMAGES}",
        "Eval=null",
    )
    options += ("Global.epoch_num=1", "Train.loader.batch_size_per_card=50")
    Path("l.txt").write_text("00.png\t1\n" * 198 + "gone.png\t1\n00.png\t12345\n")
    printed = train(*options).out
    assert "skipped l.txt:199" in printed
    assert "skipped l.txt:200" in printed
    assert read_json("output/metrics.json")["skipped"] == 2
    Path("l.txt").write_text("00.png\t1\n" * 197 + "gone.png\t1\n" * 3)
    assert "over 1%" in train(*options, code=2).err


def test_schedules():
    piecewise = RateSection(name="Piecewise", decay_epochs=[3, 4], values=[3, 2, 1])
    assert [learning_rate(piecewise, step, 10, 5) for step in (0, 29, 30, 39, 40)] == [
        3,
        3,
        2,
        2,
        1,
    ]
    cosine = RateSection(name="Cosine", learning_rate=2, warmup_epoch=1)
    assert [learning_rate(cosine, step, 10, 4) for step in (0, 5, 10, 30)] == pytest.approx(
        [0, 1, 2, 1]
    )


def test_extending_a_short_run_keeps_its_better_best_accuracy(train):
    train("Global.eval_batch_step=999")
    before = Path("output/best_accuracy.pdparams").read_bytes()
    states = pickle.loads(Path("output/best_accuracy.states").read_bytes())
    states["rscan"]["best"]["norm_edit_dis"] = 0.99
    Path("output/best_accuracy.states").write_bytes(pickle.dumps(states))
    train("Global.eval_batch_step=999", "Global.epoch_num=3", "Global.checkpoints=output/latest")
    assert Path("output/best_accuracy.pdparams").read_bytes() == before


def test_a_bad_evaluation_image_does_not_cost_the_training(train):
    Path("l.txt").write_text("gone.png\t1\n")
    assert "gone.png" in train("Eval.dataset.label_file_list=l.txt", code=2).err
    assert pickle.loads(Path("output/latest.states").read_bytes())["global_step"] == 3


def test_resuming_with_another_length_is_refused(train, unbroken):
    error = train(f"Global.checkpoints={unbroken}/latest", "Global.max_text_length=5", code=2).err
    assert "another shape" in error


def test_a_resume_names_what_it_changes_in_the_schedule(rscan, digits):
    train = "train", "-c", digits, "-o"
    resume = *train, "Global.checkpoints=output/latest"
    rscan(*train, "Global.max_steps=1")
    assert "schedule" not in "".join(rscan(*resume, "Global.max_steps=2"))
    changed = "Global.epoch_num=3", "Optimizer.lr.warmup_epoch=1", "Train.loader.drop_last=False"
    said = "".join(rscan(*resume, "Global.max_steps=3", *changed))
    for change in ("epoch_num 2 -> 3", "per epoch 5 -> 6", "_epoch 0.0 -> 1", "0.01 -> 0"):
        assert change in said


def test_the_config_from_init_fine_tunes_from_any_folder(rscan, digits):
    rscan("init", "ocr", "--data", IMAGES, "--train", digits.parent / "set")
    said = "".join(rscan("train", "-c", "ocr/rec.yml", "-o", "Global.max_steps=2"))
    assert "22 samples, 2 steps an epoch" in said
    assert "load pretrain successful from ocr/model" in said
    tuned, bundled = map(load_checkpoint, ("ocr/output/best_accuracy", "ocr/model"))
    assert any((tuned.weights[name] != array).any() for name, array in bundled.weights.items())
    rscan("eval", "-c", "ocr/output/config.yml", "--engine=eager", "--sample=2")


@pytest.mark.parametrize("student", ["Student2.", "module.model."])
def test_a_prefix_is_named_with_a_command_that_takes_it_off(rscan, digits, unbroken, student):
    weights = load_checkpoint(unbroken / "latest").weights
    both = {f"Teacher.{name}": np.zeros((1, 1), np.float32) for name in weights}
    both |= {student + name: array for name, array in weights.items()}
    Path("both.pdparams").write_bytes(pickle.dumps(both))
    evaluate = "eval", "-c", digits, "--engine=eager", "-o"
    error = rscan(*evaluate, "Global.pretrained_model=both", code=2).err
    assert "Teacher." in error
    command = re.search(r"rscan (extract .*)", error)[1].split()
    assert student in command
    rscan(*command)
    assert all((weights[n] == a).all() for n, a in load_checkpoint("extracted").weights.items())
    rscan(*evaluate, "Global.pretrained_model=extracted")
    assert "exists" in rscan(*command, code=2).err
    assert "It has" in rscan("extract", "both", "Pupil", "--out=x", code=2).err
