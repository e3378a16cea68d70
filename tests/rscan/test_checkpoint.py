import os
import pickle
from pathlib import Path

import numpy as np
import pytest

from rscan.config.spec import ModelSpec
from rscan.model.checkpoint import load_checkpoint, save_weights, weights_for
from tipc_common.errors import InputError

WEIGHTS = {"backbone.w": np.ones((2, 3), np.float32)}


class MakesFolder:
    def __reduce__(self):
        return os.mkdir, ("ran",)


def test_a_checkpoint_cannot_run_code():
    Path("m.pdparams").write_bytes(pickle.dumps({"w": MakesFolder()}))
    with pytest.raises(InputError, match="only data may load"):
        load_checkpoint("m")
    assert not Path("ran").exists()


def test_ours_is_a_plain_pickle_of_arrays_and_carries_its_spec():
    save_weights("v1.2", WEIGHTS, ModelSpec(characters="ab"))
    assert list(pickle.loads(Path("v1.2.pdparams").read_bytes())) == ["backbone.w"]
    assert load_checkpoint("v1.2.pdparams").spec == ModelSpec(characters="ab")


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_every_pickle_protocol_loads(protocol):
    Path("m.pdparams").write_bytes(pickle.dumps(WEIGHTS, protocol))
    np.testing.assert_array_equal(load_checkpoint("m").weights["backbone.w"], 1)


@pytest.mark.parametrize(
    ("spec", "shapes", "cause"),
    [
        (ModelSpec(characters="ba"), {"backbone.w": (2, 3)}, "another dictionary.*entry 1"),
        (
            ModelSpec(characters="ab"),
            {"backbone.w": (2, 4)},
            r"is \[2, 3\], the model's is \[2, 4\]",
        ),
        (ModelSpec(characters="ab"), {"backbone.w": (2, 3), "more": (1,)}, "more is missing"),
    ],
)
def test_weights_that_do_not_fit_are_refused(spec, shapes, cause):
    save_weights("m", WEIGHTS, ModelSpec(characters="ab"))
    with pytest.raises(InputError, match=cause):
        weights_for(load_checkpoint("m"), spec, shapes)


@pytest.mark.parametrize("kept", [0, 60, -10])
def test_a_truncated_checkpoint(kept):
    save_weights("m", WEIGHTS, ModelSpec())
    Path("m.pdparams").write_bytes(Path("m.pdparams").read_bytes()[:kept])
    with pytest.raises(InputError, match="damaged"):
        load_checkpoint("m")
