"""The probe inside a program: what works unwatched works watched, and is recorded."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from harness import probe
from harness.compare.traces import errors_between
from harness.compare.traces.reading import read_trace
from harness.probe.fingerprint import BLOCK, measure, measure_blocks
from harness.probe.trace import Happening, Kind, Scope
from tipc_common.errors import InputError

PROGRAMS = Path(__file__).parent / "programs"
# `nox -s probe` names the oldest and the newest Python here, each with its frameworks.
PYTHON = os.environ.get("PROBE_PYTHON", sys.executable)


def needs(module):
    code = f"import importlib.util, sys; sys.exit(not importlib.util.find_spec({module!r}))"
    is_missing = bool(subprocess.call([PYTHON, "-c", code]))
    return pytest.mark.skipif(is_missing, reason=f"needs {module}")


needs_torch = needs("torch")


def plain(*words, **variables):
    return subprocess.check_output([PYTHON, *words], env=os.environ | variables, text=True)


def watched(*words, **variables):
    """What Python prints with the probe loaded."""
    shutil.rmtree("out", ignore_errors=True)
    path = os.pathsep.join([probe.BOOT_FOLDER, variables.pop("PYTHONPATH", "")])
    return plain(*words, TIPC_WATCH="1", TIPC_RESULTS="out", PYTHONPATH=path, **variables)


def trace():
    return read_trace(Path("out/trace"))


@pytest.mark.parametrize(
    ("framework", "unseen"),
    [
        pytest.param(
            "torch", ["TorchScript", "torch.compile", "cannot be read"], marks=needs_torch
        ),
        pytest.param("paddle", ["a static graph", "sparse gradients"], marks=needs("paddle")),
    ],
)
def test_an_unusual_program_computes_the_same_bits_and_its_blind_spots_are_named(framework, unseen):
    program = PROGRAMS / f"unusual_{framework}.py"
    assert watched(program) == plain(program)
    spots = " ".join(trace().processes[0].header.blind_spots)
    assert all(word in spots for word in unseen)


@needs_torch
@pytest.mark.parametrize("choice", ["enable", "disable"])
def test_the_garbage_collector_stays_as_the_program_set_it(choice):
    Path("onnxruntime.py").write_text("raise ImportError")
    imports = "import numpy\ntry: import onnxruntime\nexcept ImportError: print(gc.isenabled())"
    assert watched("-c", f"import gc; gc.{choice}()\n{imports}") == f"{choice == 'enable'}\n"


def test_nested_optimisers_closures_and_updates_by_hand_are_steps():
    code = """
import torch
class Lookahead(torch.optim.Optimizer):
    def __init__(self, inner):
        self.inner = inner; super().__init__(inner.param_groups, inner.defaults)
    def step(self, closure=None): return self.inner.step(closure)
net = torch.nn.Linear(1, 1, bias=False)
def loss(slope):
    net.zero_grad(); net(torch.tensor([slope])).sum().backward()
loss(2.0); net.weight.data -= net.weight.grad
loss(3.0); Lookahead(torch.optim.SGD(net.parameters(), 0.5)).step()
torch.optim.SGD(net.parameters(), 1, 0.5, nesterov=True, foreach=True).step(lambda: loss(4.0))
"""
    watched("-c", code)
    found = trace()
    sizes = {
        (event.step, event.subject, str(entry.kind)): round(float(found.values[row, 0]), 4)
        for row, (_, event, entry) in enumerate(found.rows)
        if entry.scope is Scope.ALL and entry.kind is not Kind.WEIGHTS
    }
    assert sizes == {
        (1, "the hand-written update", "gradient"): 2,
        (1, "the hand-written update", "update"): 2,
        (2, "Lookahead", "gradient"): 3,
        (2, "Lookahead", "update"): 1.5,
        (3, "SGD", "gradient"): 4,
        (3, "SGD", "update"): 6,
    }


@needs_torch
def test_a_failure_of_the_probe_fails_the_step_and_not_the_program():
    code = """
import torch
class Secretive(dict):
    def items(self): raise RuntimeError("no")
class Net(torch.nn.Linear):
    def forward(self, x): return Secretive(y=x)
print(Net(1, 1)(3)["y"])
"""
    assert watched("-c", code) == "3\n"
    with pytest.raises(InputError, match=r"the probe failed inside the program: RuntimeError"):
        trace()


def test_the_program_keeps_its_sitecustomize_its_modules_and_its_temporary_names():
    Path("site").mkdir()
    Path("site/sitecustomize.py").write_text("MINE = True")
    code = """
import sys, sitecustomize, tempfile, random
assert sitecustomize.MINE and not {"numpy", "harness"} & set(sys.modules)
print(random.Random().random(), random.seed(), random.random(), tempfile.mktemp())
"""
    first, second = (watched("-c", code, PYTHONPATH="site").split() for _ in range(2))
    assert (first[:3] == second[:3], first[3] == second[3]) == (True, False)


DRAWS = """
import multiprocessing, random, subprocess, sys, numpy
AT_IMPORT = numpy.random.default_rng()
def draw(is_fork=False):
    shared = (random.random(), numpy.random.default_rng().random())
    unforked = () if is_fork else (AT_IMPORT.random(), numpy.random.rand())
    print(*shared, *unforked, flush=True)
if __name__ == "__main__":
    draw()
    for way in () if sys.argv[1:] else ("spawn", "spawn", "fork", "fork"):
        worker = multiprocessing.get_context(way).Process(target=draw, args=[way == "fork"])
        worker.start(); worker.join()
    for _ in () if sys.argv[1:] else range(2):
        subprocess.run([sys.executable, __file__, "child"])
    if not sys.argv[1:]:
        subprocess.run(f"{sys.executable} {__file__} a; {sys.executable} {__file__} b", shell=True)
"""


def test_every_child_draws_its_own_numbers_and_the_same_in_each_run():
    Path("draws.py").write_text(DRAWS)
    drawn = watched("draws.py").split()
    assert len(set(drawn)) == len(drawn) == 32
    assert watched("draws.py").split() == drawn


@needs_torch
def test_every_rank_is_recorded_and_a_pool_counts_as_one():
    Path("ranks.py").write_text("""
import multiprocessing, os, torch
net = torch.nn.Linear(1, 1).eval()
def read(n): net(torch.tensor([float(n)]))
def rank(number):
    os.environ["RANK"] = os.environ["PADDLE_TRAINER_ID"] = str(number); read(number)
fork = multiprocessing.get_context("fork")
for number in (1, 0):
    worker = fork.Process(target=rank, args=[number]); worker.start(); worker.join()
with fork.Pool(3) as pool: pool.map(read, range(20), 1)
""")
    watched("ranks.py")
    found = [
        (p.header.rank, p.header.is_worker, p.count(Happening.CALL)) for p in trace().processes
    ]
    assert found == [(0, False, 1), (0, True, 20), (1, False, 1)]


@pytest.mark.parametrize("size", [1, 100, 50_000])
def test_a_fingerprint_tells_a_change_of_size_from_one_of_pattern(size):
    values = np.random.RandomState(0).rand(size).astype("f4")
    same, scaled, negated = (np.array(measure(v)[0]) for v in (values, values * 1.005, -values))
    np.testing.assert_allclose(errors_between(scaled, same), [0.005, 0], atol=1e-5)
    assert errors_between(negated, same)[1] > 0.01
    fingerprint, nans, infinities = measure(np.float32([1, -np.inf, np.nan, -3e38]))
    assert (np.isfinite(fingerprint).all(), nans, infinities) == (True, 1, 1)


@pytest.mark.parametrize("odd", [0, np.nan, -np.inf])
def test_an_array_measures_the_same_in_blocks(odd):
    values = np.random.RandomState(0).randn(2 * BLOCK + 5000).astype("f4")
    values[-1] = odd
    blocks = np.split(values, [BLOCK, 2 * BLOCK])
    whole, pieced = measure(values), measure_blocks(lambda: blocks, len(values))
    np.testing.assert_array_equal(np.float32(pieced[0]), np.float32(whole[0]))
    assert pieced[1:] == whole[1:]


@needs_torch
def test_the_weights_before_a_step_take_little_memory():
    code = """
import torch, tracemalloc
net = torch.nn.Linear(4000, 4000, bias=False)
optimiser = torch.optim.SGD(net.parameters(), 0.5)
net(torch.ones(4000)).sum().backward()
tracemalloc.start(); optimiser.step(); print(tracemalloc.get_traced_memory()[1])
"""
    assert int(watched("-c", code)) < 4000 * 4000 * 4 / 2
    found = trace()
    updates = [entry.kind is Kind.UPDATE for *_, entry in found.rows]
    np.testing.assert_allclose(found.values[updates, 0], [0.5, 0.5], 1e-5)


AS_IF_ON_A_DEVICE = """
import importlib, sys, numpy
from _tipc_probe.watch import device, measuring
name = sys.argv[1]
module = importlib.import_module(name)
framework, copies = measuring.FRAMEWORKS[name], []
if sys.argv[2:]:
    device.STRETCHES_AT_ONCE = 2
    framework.on_host = lambda tensor: False
    framework.to_host = lambda tensor: copies.append(step) or tensor
tensor = module.tensor if name == "torch" else module.to_tensor
net = module.nn.Linear(150, 140)
if name == "torch": optimiser = module.optim.SGD(net.parameters(), 0.1)
else: optimiser = module.optimizer.SGD(0.1, net.parameters())
x = tensor(numpy.zeros((130, 150), "f4"))
for step in range(1, 61):
    x += tensor(numpy.random.randn(130, 150).astype("f4") / 10)
    mask = x.log() * (x / 0)  # with NaNs and infinities
    module.nn.Identity()([mask, x.argmax(1), *x[:40]] if step % 20 == 0 else mask)
    net(x).tanh().mean().backward()
    optimiser.step()
    optimiser.zero_grad() if name == "torch" else optimiser.clear_grad()
print(sum(35 < step < 60 for step in copies), len(copies))
"""


@pytest.mark.parametrize("name", [pytest.param(n, marks=needs(n)) for n in ("torch", "paddle")])
def test_a_device_gives_what_the_host_does_and_most_steps_copy_nothing(name):
    """The same operations, on a CPU."""
    watched("-c", AS_IF_ON_A_DEVICE, name)
    on_host = trace()
    in_quiet_steps, in_all = map(int, watched("-c", AS_IF_ON_A_DEVICE, name, "device").split())
    assert in_quiet_steps == 0 < in_all
    on_device = trace()
    assert [row.entry for row in on_device.rows] == [row.entry for row in on_host.rows]
    assert any(entry.nans and entry.infinities for *_, entry in on_device.rows)
    np.testing.assert_allclose(on_device.values, on_host.values, 2e-4, 2e-4)
