"""No command replaces or deletes a file of the user's unasked."""

import resource
import shutil
from pathlib import Path

import pytest
from support import LITE, start

from tipc_common import results


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir() if path.is_file()}


def test_a_fresh_training_moves_the_earlier_run_aside(rscan, digits):
    rscan("train", "-c", digits)
    Path("output/config.yml").write_text("mine")
    Path("output/notes.txt").write_text("mine")
    before = contents("output")
    tuning = rscan("train", "-c", digits, "-o", "Global.pretrained_model=output/best_accuracy")
    assert "moved to output/earlier-1" in tuning.out
    stays = {".lock", "notes.txt"}
    assert contents("output/earlier-1") == {k: v for k, v in before.items() if k not in stays}
    assert "load pretrain" in Path("output/train.log").read_text()
    assert Path("output/notes.txt").exists()


def test_a_training_that_cannot_start_moves_nothing(rscan, digits):
    rscan("train", "-c", digits)
    before = contents("output")
    rscan("train", "-c", digits, "-o", "Global.pretrained_model=nowhere", code=2)
    assert contents("output") == before


def test_the_config_that_a_training_reads_stays_where_it_is(rscan, digits):
    shutil.copy(digits, "config.yml")
    rscan("train", "-c", "config.yml", "-o", "Global.save_model_dir=.")
    assert Path("config.yml").read_bytes() == digits.read_bytes()
    assert Path("config.used.yml").exists()


def test_resuming_keeps_an_edited_config_and_another_run_s_checkpoints(rscan, digits):
    rscan("train", "-c", digits, "-o", "Global.epoch_num=1")
    Path("output/config.yml").write_text("mine")
    rscan("train", "-c", digits, "-o", "Global.checkpoints=output/latest")
    assert Path("output/config.yml~1").read_text() == "mine"
    rscan("train", "-c", digits, "-o", "Global.save_model_dir=other", "Global.seed=1")
    theirs = Path("other/latest.pdparams").read_bytes()
    rscan(
        "train",
        "-c",
        digits,
        "-o",
        "Global.save_model_dir=other",
        "Global.checkpoints=output/latest",
    )
    assert Path("other/earlier-1/latest.pdparams").read_bytes() == theirs


def test_results_sets_the_user_s_files_aside(rscan):
    Path("mine").mkdir()
    for name in results.FILES:
        Path("mine", name).write_text("my only copy")
    Path("broken.jpg").write_text("?")
    assert "are kept as" in rscan("predict", "broken.jpg", "--results=mine", code=2).out
    assert contents("mine") == {f"{name}~1": b"my only copy" for name in results.FILES}


def test_an_lmdb_is_written_and_read_under_a_limit_on_address_space():
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (32 << 30,) * 2)

    import lmdb

    assert (
        start("rscan", "data", "synth", "db", "--count=2", "--lmdb", preexec_fn=limit).wait() == 0
    )
    with lmdb.open("db", 1 << 40) as database, database.begin(write=True) as store:
        store.put(b"note", b"as other tools do, this records a map of a terabyte")
    assert start("rscan", "data", "check", "db", preexec_fn=limit).wait() == 0


@pytest.mark.parametrize("workers", [0, 2])
def test_eval_obeys_its_loader_s_workers(rscan, monkeypatch, workers):
    from rscan.evaluation import reading

    seen = []
    original = reading.prefetched
    monkeypatch.setattr(reading, "prefetched", lambda *a: seen.append(a[2]) or original(*a))
    rscan("eval", "--engine=eager", *LITE, f"Eval.loader.num_workers={workers}")
    assert seen == [workers]
