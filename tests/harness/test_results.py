"""Which printed and written values are results, and when they count as changed."""

import os
import pickle
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from harness.compare.results.comparer import Closeness, ResultsComparison
from harness.compare.results.files import Written
from harness.compare.results.golden import as_text, read_golden
from harness.compare.results.limits import MAX_BYTES, Reruns, measure_results

EXACT = Closeness(is_exact=True)
ANSWERS = "the line `Predicts of # jpg * #`"
WORDS = ("cat", "dog", "eel"), ("fox", "gnu", "hen")


def written(log="", write=None, ignore=()):
    folder = Path(f"run{len(list(Path().glob('run*')))}")
    (folder / "files").mkdir(parents=True)
    (folder / "log").write_text(log, newline="")
    if write:
        write(folder / "files")
    return Written(folder / "log", {p.name: p for p in (folder / "files").iterdir()}, ignore)


def golden_of(base, repeat, scrambled, others=(), **options):
    reruns = Reruns(repeat, others, [], scrambled, True, repeats_exactly=True)
    golden = measure_results(
        base, reruns, options.get("unordered", False), options.get("redact", str)
    )
    Path("golden.json").write_text(as_text(golden))
    return read_golden(Path("golden.json"))


def wrong(ours, golden, closeness=EXACT):
    found = ResultsComparison(ours, golden, closeness).wrong
    return [f"{one.series.key.title} {one.problem}" for one in found]


def ocr_log(words=WORDS[0], acc=0.75, clock=1, machine="a"):
    lines = [
        f"paddle 3.{len(machine)}.1 on {machine}, {len(machine)} cores, in /home/{machine}/ocr"
    ]
    lines += [
        f"\r {30 * clock}%|###   | {clock}/3 [00:0{clock}<00:09, {clock}.5it/s]"
        f"[2027/0{clock}/02 1{clock}:00:00] "
        f"Predicts of {n}.jpg:('{word}', {len(set(words[0]))}.{n}5)"
        for n, word in enumerate(words)
    ]
    lines += [f"Sat Jan {clock} 10:00:0{clock} 2027 acc:{acc:.4f}, fps: {acc * clock}, {clock} s"]
    return "\n".join(lines)


@pytest.fixture
def ocr():
    return golden_of(*map(written, (ocr_log(), ocr_log(), ocr_log(WORDS[1], 0.1, clock=2))))


def test_clocks_speeds_bars_paths_and_versions_are_no_results(ocr):
    assert not wrong(written(ocr_log(clock=3, machine="other")), ocr)
    assert {series.key.label for series in ocr.series} == {"jpg", "acc"}


@pytest.mark.parametrize(
    ("log", "told"),
    [
        (ocr_log(acc=0.7499), "acc 0.75 -> 0.7499"),
        (ocr_log(("cat", "GARBAGE", "eel")), f"{ANSWERS} 'dog' -> 'GARBAGE' (1 of 3 differ)"),
        (ocr_log(("cat", "eel", "dog")), f"{ANSWERS} 'eel' -> 'dog' (2 of 3 differ)"),
        (ocr_log(("cat", "", "eel")), f"{ANSWERS} 'dog' -> '' (1 of 3 differ)"),
        (ocr_log(("cat", "dog")), f"{ANSWERS} has 2 values; the golden has 3"),
        (ocr_log().replace("acc:0.7500", "acc:nan"), "acc 0.75 -> nan"),
        (ocr_log().rpartition("\n")[0], "acc is gone"),
        (ocr_log(acc=0.5).replace("acc:", "Accuracy is "), "acc is gone"),
    ],
)
def test_a_result_that_changes_or_vanishes_is_red(ocr, log, told):
    assert wrong(written(log), ocr)[0] == told


@pytest.mark.parametrize(
    "log",
    [
        ocr_log().replace("acc:0.7500", "Accuracy is 75.0%"),
        ocr_log().replace("Predicts of", "Read in"),
        "a new line, with 5 numbers\n" + ocr_log() + "\nacc of another set: 0.1",
        ocr_log().replace("\n", "\r\n").replace("acc:", "\x1b[32macc\x1b[0m="),
    ],
)
def test_wording_and_new_lines_are_notes(ocr, log):
    assert not wrong(written(log), ocr)


def test_ignored_lines_and_secrets_stay_out_of_the_golden():
    logs = [f"acc {n}.5\nkey hunter2 loss {n}.25\nlucky {n}.75" for n in (1, 1, 2)]
    runs = [written(log, ignore=["lucky"]) for log in logs]
    golden = golden_of(*runs, redact=lambda text: text.replace("hunter2", "<key>"))
    assert [series.key.label for series in golden.series] == ["acc"]
    assert "hunter2" not in Path("golden.json").read_text()


def test_ranks_may_print_in_any_order():
    lines = ["rank 0 loss 0.25", "rank 1 loss 0.75"]
    runs = ("\n".join(lines), "\n".join(lines), "rank 0 loss 1.5\nrank 1 loss 2.5")
    golden = golden_of(*map(written, runs), unordered=True)
    assert not wrong(written("\n".join(lines[::-1])), golden)
    assert not wrong(written(" ".join(lines)), golden)
    assert wrong(written("rank 1 loss 0.25\nrank 0 loss 0.5"), golden)


def test_a_chaotic_result_is_gated_only_while_the_weights_agree():
    base, repeat, scrambled, other = (written(f"acc {acc}") for acc in (0.701, 0.701, 0.1, 0.751))
    golden = golden_of(base, repeat, scrambled, [other])
    assert not wrong(written("acc 0.611"), golden, Closeness(drift=0.1))
    assert wrong(written("acc 0.711"), golden, Closeness(is_in_step=True))


def _torch(values, folder):
    torch = pytest.importorskip("torch")
    state = {"w": torch.tensor(values).T, "b": torch.tensor(values).bfloat16()[1:]}
    torch.save({"model": state, "epoch": 3}, folder / "a.pt")


def _paddle(values, folder):
    paddle = pytest.importorskip("paddle")
    paddle.save({"w": paddle.to_tensor(values), "b": paddle.ones([2])}, str(folder / "a.pdparams"))


def _safetensors(values, folder):
    header = b'{"w": {"dtype": "F32", "shape": [4, 3], "data_offsets": [0, 48]}}'
    content = len(header).to_bytes(8, "little") + header + values.tobytes()
    (folder / "a.safetensors").write_bytes(content)


def _rows(values, form):
    return "\n".join(form.format(*row, os.urandom(1)[0]) for row in values.tolist())


WRITERS = {
    "json": lambda v, f: (f / "a.json").write_text(str(v.tolist())),
    "jsonl": lambda v, f: (f / "a.jsonl").write_text(
        _rows(v, '{{"box": [{}, {}, {}], "time": {}}}')
    ),
    "csv": lambda v, f: (f / "a.csv").write_text("x,y,z,seconds\n" + _rows(v, "{},{},{},{}")),
    "text": lambda v, f: (f / "a.txt").write_text(_rows(v, "{:.3f} {:.3f} {:.3f}")),
    "npy": lambda v, f: np.save(f / f"{os.urandom(8).hex()}.npy", v),
    "npz": lambda v, f: np.savez(f / "a.npz", v=v),
    "image": lambda v, f: Image.fromarray((v * 200).astype("u1")).save(f / "a.png"),
    "torch": _torch,
    "paddle": _paddle,
    "safetensors": _safetensors,
}


@pytest.mark.parametrize("kind", WRITERS)
def test_every_kind_of_file_is_gated_by_its_values(kind):
    values = np.random.RandomState(0).rand(4, 3).astype("f4")
    changed = values + np.float32(np.arange(12).reshape(4, 3) == 7) / 10

    def run(content):
        return written(write=lambda folder: WRITERS[kind](content, folder))

    golden = golden_of(run(values), run(values), run(values[::-1] * np.float32(0.9)))
    comparison = ResultsComparison(run(values), golden, EXACT)
    assert (comparison.wrong, comparison.blind_spots()) == ([], [])
    assert wrong(run(changed), golden)
    assert wrong(written(), golden)[0].endswith("is gone")


def test_a_checkpoint_runs_none_of_its_code():
    class Trap:
        def __reduce__(self):
            return os.mkdir, ("sprung",)

    content = pickle.dumps({"trap": Trap(), "best": 0.5, "w": np.ones(3)})
    found = written(write=lambda folder: (folder / "a.pdparams").write_bytes(content)).results({})
    assert {key.label for key in found.series} == {"trap", "best", ""}
    assert not Path("sprung").exists()


def test_a_long_series_fits_its_golden_and_none_of_it_goes_unseen():
    def answers(offset=0, odd=-1):
        lines = (f"w{n % 97 + offset}" if n != odd else "odd" for n in range(20_000))
        return written(write=lambda folder: (folder / "a.txt").write_text("\n".join(lines)))

    golden = golden_of(answers(), answers(), answers(1))
    assert Path("golden.json").stat().st_size < MAX_BYTES
    assert not wrong(answers(), golden)
    assert wrong(answers(odd=12_345), golden) == ["a.txt differs in some of its 20,000 values"]


@pytest.mark.parametrize("scrambled", ["=\n=\n", "a\nb\n"])
def test_punctuation_counts_in_a_file_of_answers_and_not_in_a_log(scrambled):
    def run(text, name):
        return written(write=lambda folder: (folder / name).write_text(text))

    for name, is_gated in (("answers.txt", True), ("train.log", False)):
        golden = golden_of(*(run(text, name) for text in ("Hi, 0.5\n<b>\n",) * 2 + (scrambled,)))
        assert not wrong(run("Hi, 0.5\r\n<b>", name), golden)
        assert bool(wrong(run("Hi 0.5\nb>\n", name), golden)) == is_gated


def test_a_file_of_free_text_is_quoted_when_it_changes():
    def run(text):
        return written(write=lambda folder: (folder / "story.txt").write_text(text))

    story = "Bill saw 3 ships\nThe Doctor brings 2 cats\n"
    golden = golden_of(run(story), run(story), run("Ann saw 3 ships\nThe Doctor brings 2 figs\n"))
    (told,) = wrong(run(story.upper()), golden)
    assert "'The Doctor brings # cats' -> 'THE DOCTOR BRINGS # CATS'" in told


def test_generated_text_in_the_log_is_a_result_whatever_its_number_of_lines():
    log = "Loading meta\nto be\nor not\nthat is\n"
    golden = golden_of(*map(written, (log, log, "Loading meta\nup cf ps\nopu uibu\n")))
    assert not wrong(written(f"A new warning\n{log}".replace("Loading", "Reading")), golden)
    assert wrong(written(log.replace("not", "nut")), golden)
    earned = "loss 0.5\nA new best\n"
    assert not wrong(
        written("loss 0.5\nBetter\n"), golden_of(*map(written, (earned, earned, "loss 9.5\n")))
    )


def test_an_accuracy_may_tip_though_it_did_not_while_noise_was_measured():
    logs = ["loss 0.9000 acc 0.3438"] * 2 + ["loss 2.0000 acc 0.1000"]
    golden = golden_of(*map(written, logs))
    tipped = written("loss 0.9400 acc 0.3594")
    assert [text.split()[0] for text in wrong(tipped, golden, Closeness(drift=0.004))] == ["loss"]
    assert len(wrong(tipped, golden, Closeness(drift=1e-6))) == 2


@pytest.mark.parametrize("count", [4, 5, 10, 11, 12, 13, 40, 41, 42])
@pytest.mark.parametrize("ending", ["", "\n"])
def test_of_a_long_text_both_ends_are_read(monkeypatch, count, ending):
    monkeypatch.setattr("harness.compare.results.lines.MAX_LINES", 5)
    monkeypatch.setattr("harness.compare.results.lines.BLOCK_BYTES", 7)
    lines = [f"é{n}" for n in range(count)]
    ours = written("\n".join(lines) + ending)
    assert [token for (token,) in ours.log_lines] == lines[:5] + lines[5:][-5:]
    assert ours.blind_spots == [f"{count - 10} lines in the middle of the log"] * (count > 10)


@pytest.mark.parametrize("unordered", [False, True])
def test_reworded_values_are_found_among_many_new_ones(unordered):
    def log(scale):
        return "\n".join(f"loss {scale * (n + 0.5):.2f}" for n in range(500))

    golden = golden_of(*map(written, (log(1), log(1), log(2))), unordered=unordered)
    reworded = "\n".join(f"now {n / 4:.2f}" for n in range(4000))
    assert not wrong(written(reworded), golden)
    assert wrong(written(reworded.replace("now 77.50", "")), golden) == ["loss is gone"]


def test_an_accuracy_that_stayed_by_luck_beside_a_chaotic_one_is_not_gated():
    def log(precision, recall, top=0.95):
        return written(f"precision: {precision:.4f}, recall: {recall:.4f}\ntest acc: {top:.4f}")

    golden = golden_of(log(0.1, 0.2), log(0.1, 0.2), log(0, 0, 0), others=[log(0.9, 0.2)])
    adrift = Closeness(drift=0.1)
    assert not wrong(log(0.4, 0.6), golden, adrift)
    assert wrong(log(0.1, 0.2, top=0.5), golden, adrift) == ["test acc 0.95 -> 0.5"]
    assert wrong(log(0.1, 0.6), golden) == ["recall 0.2 -> 0.6"]
