"""Thin sessions. Arguments after `--` go to the program that a session runs."""

import os
import re
import sys
import tempfile
from pathlib import Path

import nox

if sys.platform == "win32":
    sys.exit("rscan needs POSIX processes and file locks. On Windows, run it inside WSL 2.")

nox.options.default_venv_backend = "uv|virtualenv"
nox.options.reuse_venv = "yes"
nox.options.sessions = ["lint", "tests", "tipc_lite"]

# paddle2onnx has no build for Python 3.13.
PYTHON = None if sys.version_info < (3, 13) else "3.12"
PADDLES = {"2.6.2": "1.3.1", "3.2.2": "2.1.0", "3.3.1": "2.1.0"}  # with their paddle2onnx
TORCH = "torch==2.13.0"
PROBE_PYTHONS = {"3.8": "paddlepaddle==2.6.2", "3.13": "paddlepaddle==3.3.1"}
# What the blind figure leaves out of rscan. docs/proof.md gives the reasons.
NOT_PROVEN = (
    *(
        "__main__.py",
        "cli/__init__.py",
        "cli/parser.py",
        "cli/init",
        "preload.py",
        "console.py",
        "runtime.py",
    ),
    *("data/synth", "evaluation/attention.py", "model/seeded.py", "reference"),
)
GPU_EXTRA = os.environ.get("RSCAN_GPU_EXTRA", "gpu")  # gpu3, with Paddle's own index
WHOLE = ("--mode", "whole_train_whole_infer")


def install(session: nox.Session, *requirements: str) -> None:
    # Without bytecode, each step would spend seconds more on importing Paddle.
    session.install(*requirements, env={"UV_COMPILE_BYTECODE": "1"})


def install_torch(session: nox.Session) -> None:
    """With pip, whose settings can point at a CPU build; uv would fetch gigabytes of CUDA."""
    install(session, "pip")
    session.run_install("python", "-m", "pip", "install", "--quiet", TORCH)


def uninstall(session: nox.Session, *names: str) -> None:
    uv = session.venv_backend == "uv"
    command = ("uv", "pip", "uninstall") if uv else ("pip", "uninstall", "--yes")
    session.run_install(*command, *names, external=True, silent=True)


def tipc(session: nox.Session, *arguments: str, extras: str = "", device: str = "cpu") -> None:
    """`device` is the one that Paddle is installed for, unless --device names the other."""
    asked = re.findall(r"--device[= ](cpu|gpu)\b", " ".join(session.posargs))
    gpu = [device, *asked][-1] == "gpu"
    build, other = (GPU_EXTRA, "paddlepaddle") if gpu else ("cpu", "paddlepaddle-gpu")
    # Both builds own the folder `paddle`, so the other one must go first.
    if any(Path(session.virtualenv.location).glob(f"lib/*/*/{other.replace('-', '_')}-*")):
        uninstall(session, other)
    install(session, "-e", f".[{build},onnx{extras}]")
    command = "tipc-harness", "run", *arguments, "--require-extras", *session.posargs
    # After Ctrl-C, nox would kill the harness before a training has saved or a job is cancelled.
    session.run(*command, interrupt_timeout=120)


def prove_lite(session: nox.Session, *arguments: str) -> None:
    install(session, "-e", ".[cpu,onnx]")
    source = "--source", "rscan", "--omit", *(f"rscan/{name}" for name in NOT_PROVEN)
    session.run(
        "tipc-harness", "prove", "lite", "--device=cpu", *source, *arguments, *session.posargs
    )


@nox.session(python=PYTHON)
def tipc_lite(session: nox.Session) -> None:
    """Train, evaluate, export and infer, and compare with the goldens."""
    tipc(session, "lite")


@nox.session(python=PYTHON)
def tipc_nightly(session: nox.Session) -> None:
    """Learn a small task from scratch, and take the full-size model through every stage."""
    tipc(session, "nightly", *WHOLE)


@nox.session(python=PYTHON)
def tipc_full(session: nox.Session) -> None:
    """The published recipe: -- --train-data DIR --data DIR"""
    tipc(session, "full", *WHOLE, device="gpu")


@nox.session(python=PYTHON)
def align(session: nox.Session) -> None:
    """Hold Paddle and every engine against the PyTorch reference."""
    install_torch(session)
    tipc(session, "align", extras=",reference")


@nox.session(python=PYTHON)
def tests(session: nox.Session) -> None:
    install_torch(session)
    install(session, "-e", ".[cpu,onnx,reference,test]")
    session.run("pytest", "--numprocesses=auto", "--dist=loadfile", *session.posargs)


@nox.session(python=PYTHON)
@nox.parametrize("version", list(PROBE_PYTHONS), ids=list(PROBE_PYTHONS))
def probe(session: nox.Session, version: str) -> None:
    """The probe's tests, in programs that run under the oldest and the newest Python."""
    install(session, "-e", ".[test]")
    theirs = Path(session.virtualenv.location).with_name(f"programs-{version}")
    paddle = PROBE_PYTHONS[version]
    python = str(theirs / "bin" / "python")
    session.run_install(f"python{version}", "-m", "venv", theirs, external=True)
    session.run_install(python, "-m", "pip", "install", "setuptools", paddle, external=True)
    tests = "tests/harness/test_probe.py"
    session.run("pytest", tests, *session.posargs, env={"PROBE_PYTHON": python})


@nox.session(python=PYTHON)
def slurm(session: nox.Session) -> None:
    """The tests of the Slurm executor, beside a real two-node cluster. It needs root."""
    install(session, "-e", ".[cpu,onnx,test]")
    cluster = "tests/cluster/with-cluster"
    tests = map(str, sorted(Path("tests/cluster").glob("test_*.py")))
    session.run(cluster, "pytest", *tests, *session.posargs, external=True)


@nox.session(python=PYTHON)
def lint(session: nox.Session) -> None:
    tools = "import-linter", "mypy", "nox", "ruff", "types-psutil", "types-PyYAML"
    install(session, "-e", ".[ocr]", *tools)
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")
    session.run("mypy")
    session.run("lint-imports", "--no-cache")


@nox.session(python=PYTHON)
def faults(session: nox.Session) -> None:
    """Plant the written faults in turn, and list the check that catches each."""
    prove_lite(session, "--mutants=0", "--nudges=0", "--faults=benchmarks/faults.yaml", "--floor=1")


@nox.session(python=PYTHON)
def prove(session: nox.Session) -> None:
    """Plant random mutants of the code that computes a result: -- --seed S"""
    prove_lite(session, "--mutants=300")


@nox.session(python=PYTHON)
@nox.parametrize("paddle", list(PADDLES), ids=list(PADDLES))
def compat(session: nox.Session, paddle: str) -> None:
    """The same goldens under each Paddle, thread count and MKL setting."""
    pins = f"paddlepaddle=={paddle}", f"paddle2onnx=={PADDLES[paddle]}"
    install(session, "-e", ".[cpu,onnx]", *pins)
    repeats = ["--repeats=10"] if paddle == list(PADDLES)[-1] else []
    session.run("python", "-m", "benchmarks.compat", *repeats, *session.posargs)


@nox.session(python=PYTHON)
def bench(session: nox.Session) -> None:
    """Measure speed beside plain engines and PaddleOCR: -- --peer DIR"""
    peer = "albumentations", "pyclipper", "requests", "scikit-image", "shapely", "six", "tqdm"
    install(session, "-e", ".[cpu,onnx]", "openvino", "scipy", *peer)
    uninstall(session, "openvino-telemetry")
    session.run("python", "-m", "benchmarks.cluster")
    session.run("python", "-m", "benchmarks.speed", *session.posargs)


@nox.session(python=PYTHON, reuse_venv=False)
def package(session: nox.Session) -> None:
    """Install from the git URL and run lite; then read images from the wheel without Paddle."""
    checkout = Path.cwd()
    install(session, "build", f"rscan[cpu,onnx] @ git+{checkout.as_uri()}")
    with tempfile.TemporaryDirectory() as empty, session.chdir(empty):
        session.run("tipc-harness", "run", "lite", "--require-extras", "--out", "run")
        session.run("python", "-m", "build", "--wheel", "--outdir", ".", checkout, silent=True)
        uninstall(session, "rscan", "paddlepaddle")
        install(session, f"{next(Path(empty).glob('*.whl'))}[onnx]")
        session.run("python", "-c", "import paddle", success_codes=[1], silent=True)
        export = "run/steps/lite/export-onnx"
        images = checkout / "golden/images"
        flags = f"--rec_model_dir={export}", f"--image_dir={images}", "--use_onnx=True"
        printed = str(session.run("rscan", "infer", *flags, silent=True))
        if ":('Market'," not in printed:
            session.error(f"the wheel did not read the images:\n{printed}")
