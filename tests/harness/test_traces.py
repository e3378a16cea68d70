"""Made-up runs through the recorder, the calibrator, a golden and the comparer."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from harness.compare.traces import pictures, story
from harness.compare.traces.comparer import TraceComparison
from harness.compare.traces.golden import MAX_BYTES, read_golden, write_golden
from harness.compare.traces.limits import measure_limits
from harness.compare.traces.reading import read_trace
from harness.probe import trace as schema
from harness.probe.trace import Entry, Event, Happening, Kind, Mode, Scope
from harness.probe.watch.measuring import add_arrays, add_scalar
from harness.probe.watch.recorder import Recorder
from tipc_common.errors import InputError

TOTALS = (Kind.GRADIENT, Kind.UPDATE, Kind.WEIGHTS)


def run(steps, change=lambda step, kind, value: value, layers=2, seed=0):
    """A training whose every array passes through `change`."""
    shutil.rmtree("out", ignore_errors=True)
    recorder = Recorder("out")
    random = np.random.default_rng(seed)

    def add(event, entry):
        value = change(event.step, entry.kind, random.normal(size=(3, 2)).astype("f4") + 1)
        add_arrays(recorder, event, entry, [] if value is None else [("", value)])

    for step in range(1, steps + 1):
        mode = change(step, "mode", Mode.TRAINING)
        call = recorder.begin(Event(Happening.CALL, "Net", mode=mode))
        add(call, Entry(Kind.INPUT))
        for layer in range(layers if step <= 3 else 0):
            add(call, Entry(Kind.LAYER, f"layer{layer}"))
        add(call, Entry(Kind.OUTPUT))
        recorder.end(call)
        backward = recorder.begin(Event(Happening.BACKWARD, ""))
        add(backward, Entry(Kind.LOSS))
        recorder.end(backward)
        update = recorder.begin(Event(Happening.STEP, "SGD"))
        add_scalar(update, Kind.SETTING, "lr", change(step, Kind.SETTING, 0.1))
        for kind in TOTALS:
            add(update, Entry(kind, scope=Scope.ALL))
        recorder.end(update)
        recorder.steps = step
    recorder.finish()
    return read_trace(Path("out/trace"))


def at(wanted_step, wanted_kind, how):
    return lambda step, kind, value: (
        how(value) if (step, kind) == (wanted_step, wanted_kind) else value
    )


def drifting(start, rate=1.5):
    """As rounding grows in a chaotic training, from this step on."""

    def change(step, kind, value):
        is_computed = kind not in ("mode", Kind.INPUT, Kind.SETTING) and step >= start
        return (
            value * (1 + np.float32([1, 0]) * min(3e-7 * rate ** (step - start), 1))
            if is_computed
            else value
        )

    return change


def record(steps, noise=None, **options):
    base, repeat = run(steps, **options), run(steps, **options)
    others = [run(steps, noise, **options)] if noise else []
    base.limits = measure_limits(base, repeat, others, [], follows_training=False)
    write_golden(Path("golden.npz"), base)


def compared(ours):
    return TraceComparison(ours, read_golden(Path("golden.npz"), ours))


CORRUPTIONS = {
    "scaled": lambda value: value * np.float32(1.001),
    "one value": lambda value: value + np.float32([[0.05, 0], [0, 0], [0, 0]]),
    "swapped": lambda value: value[::-1],
    "nan": lambda value: value * np.float32([np.nan, 1]),
    "infinity": lambda value: value * np.float32([np.inf, 1]),
    "reshaped": lambda value: value[:2],
    "lost": lambda value: None,
}


@settings(max_examples=4, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(seed=st.integers(0, 2**32), step=st.integers(1, 12))
def test_any_one_corruption_of_a_result_is_red_at_its_step(seed, step):
    record(12, seed=seed)
    assert compared(run(12, seed=seed)).first is None
    for kind in (Kind.OUTPUT, Kind.LOSS, *TOTALS):
        for name, how in CORRUPTIONS.items():
            first = compared(run(12, at(step, kind, how), seed=seed)).first
            assert first and first.event.step == step, (kind, name)
    assert (
        compared(run(12, at(step, Kind.SETTING, lambda _: 0.1001), seed=seed)).first.event.step
        == step
    )


@pytest.mark.parametrize("kind", [Kind.INPUT, Kind.LAYER])
@pytest.mark.parametrize("name", CORRUPTIONS)
def test_a_difference_heals_only_where_the_outputs_are_gated(kind, name):
    ours = run(5, at(2, kind, CORRUPTIONS[name]))
    record(5)
    assert compared(ours).first is None
    assert list(story.notes(compared(ours)))
    record(5, lambda step, kind, value: value * 2 if kind in (Kind.OUTPUT, Kind.LOSS) else value)
    assert compared(ours).first.event.step == 2


def test_the_first_difference_must_be_small_however_late():
    record(80, drifting(1))
    assert compared(run(80, drifting(1, 1.4))).first is None
    assert "too chaotic to gate" in story.blind_spots(compared(run(80, drifting(1, 1.4))))[0]
    assert compared(run(80, drifting(60, 3))).first is None
    assert compared(run(80, at(70, Kind.LOSS, lambda loss: loss * 1.01))).first.event.step == 70


@pytest.mark.parametrize(
    ("kind", "how"),
    [
        (Kind.OUTPUT, CORRUPTIONS["nan"]),
        (Kind.OUTPUT, CORRUPTIONS["reshaped"]),
        (Kind.INPUT, CORRUPTIONS["scaled"]),
        (Kind.SETTING, lambda rate: rate * 2),
        ("mode", lambda _: Mode.EVALUATION),
    ],
)
def test_some_things_are_never_chaotic(kind, how):
    record(80, drifting(1))
    chaos = drifting(1, 1.4)
    ours = run(80, lambda step, k, value: at(70, kind, how)(step, k, chaos(step, k, value)))
    assert compared(ours).first.event.step == 70


def test_no_step_of_a_thinned_run_goes_unseen(monkeypatch):
    monkeypatch.setattr(schema, "DENSE_EVENTS", 16)
    record(200)
    assert len(read_golden(Path("golden.npz"), run(1)).processes[0].events) < 3 * 20
    assert compared(run(200)).first is None
    for kind, how in (
        (Kind.INPUT, CORRUPTIONS["swapped"]),
        (Kind.OUTPUT, CORRUPTIONS["one value"]),
        (Kind.OUTPUT, CORRUPTIONS["reshaped"]),
        (Kind.LOSS, CORRUPTIONS["nan"]),
        (Kind.SETTING, lambda rate: rate * 2),
    ):
        assert 131 <= compared(run(200, at(131, kind, how))).first.event.step <= 144, kind
    assert compared(run(199)).first and compared(run(201)).first


def test_a_very_large_model_fits_its_golden_and_says_what_was_left_out():
    base = run(1, layers=17_000)
    write_golden(Path("golden.npz"), base)
    assert Path("golden.npz").stat().st_size <= MAX_BYTES
    comparison = compared(base)
    assert (comparison.first, list(story.notes(comparison))) == (None, [])
    assert "all but one in 2 of the layers" in story.blind_spots(comparison)[0]
    assert Kind.OUTPUT in {row.entry.kind for row in comparison.expected.rows}


def test_a_damaged_trace_or_a_newer_golden_is_refused():
    ours = run(2)
    (path,) = Path("out/trace").glob("*.jsonl")
    path.write_text(path.read_text() + json.dumps({"event": {"what": "dance"}}) + "\n")
    with pytest.raises(InputError, match="cannot be read"):
        read_trace(path.parent)
    np.savez("golden.npz", format=3)
    with pytest.raises(InputError, match="newer format"):
        compared(ours)


def test_the_page_draws_a_constant_rate_at_every_step():
    record(8)
    curves = pictures.curves(compared(run(8, at(6, Kind.SETTING, lambda _: 0.2))))
    rate = next(curve for curve in curves if curve["title"] == "learning rate")
    assert [point[:2] for point in rate["expected"]] == [(step, 0.1) for step in range(1, 9)]
    assert (rate["diverges"], dict(rate["observed"])[6]) == (6, 0.2)


def test_a_late_fault_shows_in_a_training_that_is_chaotic_from_its_second_step():
    record(20, noise=drifting(0, rate=3000))
    doubled = at(15, Kind.GRADIENT, lambda value: value * 2)
    assert compared(run(20, doubled)).first.event.step == 15
    assert compared(run(20, drifting(0, rate=3000))).first is None


def test_a_training_that_rounding_ends_may_end_sooner_than_was_seen():
    base = run(40)
    base.limits = measure_limits(base, run(40), [run(38, drifting(1, 1))], [], False)
    write_golden(Path("golden.npz"), base)
    assert compared(run(30, drifting(1, 1))).first is None
    for short in (compared(run(30)), compared(run(10, drifting(1, 1)))):
        assert "this run ends after" in story.describe(short, short.first, "the golden's")[2]


def test_a_size_that_agreed_by_luck_gets_the_limit_of_its_series():
    def astray(grows_at):
        def change(step, kind, value):
            if kind is Kind.OUTPUT and step > 5:
                return -value * (1.5 if step == grows_at else 1)
            return drifting(1, 1)(step, kind, value)

        return change

    record(10, noise=astray(9))
    assert compared(run(10, astray(7))).first is None


def test_the_update_of_a_gradient_that_is_only_rounding_is_not_gated():
    def stepped(gradient, update):
        recorder = Recorder(folder := Path(f"{gradient} {update}"))
        event = recorder.begin(Event(Happening.STEP, "SGD"))
        for kind, values in ((Kind.GRADIENT, gradient), (Kind.UPDATE, update)):
            add_arrays(recorder, event, Entry(kind, "bias"), [("", np.float32([values] * 4))])
        recorder.end(event)
        return read_trace(folder / "trace")

    base = stepped(1e-9, 0)
    base.limits = measure_limits(base, base, [stepped(-2e-9, 0)], [], follows_training=False)
    assert TraceComparison(stepped(3e-9, 1e-8), base).first is None


def test_on_equal_weights_a_loss_is_held_to_the_rounding_of_a_forward_pass():
    record(20, noise=drifting(0, rate=300))
    assert compared(run(20, at(15, Kind.LOSS, lambda value: value * 1.01))).first.event.step == 15
    assert compared(run(20, drifting(14, rate=300))).first is None


def test_a_setting_is_named_even_if_an_output_of_its_step_differs_first():
    record(6)

    def with_a_closure(step, kind, value):
        return value * 0.9 if step >= 4 and kind in (Kind.OUTPUT, Kind.SETTING) else value

    comparison = compared(run(6, with_a_closure))
    told = story.consequences(comparison, comparison.first, "the golden's")
    assert told == "SGD's lr is 0.09; the golden's was 0.1"
