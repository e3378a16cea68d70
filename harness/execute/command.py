"""An attempt to the command and environment that run it on the machine where this is called."""

import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
import uuid
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import psutil

from harness import probe
from harness.execute.base import Attempt
from harness.execute.isolated import BOOT_FOLDER, view_of
from harness.isolation.wrapper import wrapped
from harness.plan.model import LAUNCHER, OWN_INTERPRETER, Step
from harness.record.environment import THREAD_VARIABLES
from harness.record.hashing import short_hash
from tipc_common.files import atomic
from tipc_common.results import FOLDER_VARIABLE

PYTHON_NAMES = ("python", "python3")
LOOPBACK = "127.0.0.1"
# From these, Lightning and others conclude that srun has already started their ranks.
_SLURM_TASKS = re.compile(
    r"SLURM_(NTASKS.*|NPROCS|PROCID|LOCALID|NODEID|NNODES|GTIDS|TASKS_PER_NODE)"
)
LAUNCH_RANKS = str(Path(__file__).with_name("launcher") / "launch_ranks.py")


class Rendezvous(NamedTuple):
    """Where the launchers of a step's nodes meet."""

    master: str
    port: int
    host: str = LOOPBACK  # this node's address
    node: int = 0


def search_path() -> str:
    """Programs installed beside the harness are found without activating its environment."""
    return os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])


def _write_script(script: Path, commands: str) -> None:
    if not script.exists():
        draft = script.with_name(f".{uuid.uuid4().hex}")
        atomic.write_bytes(draft, os.fsencode(f"#!/bin/sh\n{commands}\n"))
        draft.chmod(0o755)
        draft.replace(script)


def _python_folders(python: Path, run: Path) -> list[Path]:
    """In which `python` and `python3` are this interpreter, with the programs installed for it."""
    if all(python.with_name(name).resolve() == python.resolve() for name in PYTHON_NAMES):
        return [python.parent]
    for name in PYTHON_NAMES:
        _write_script(run / ".bin" / name, f'exec {shlex.quote(str(python))} "$@"')
    return [run / ".bin", python.parent]


def _keeping_the_probe(path: str, run: Path) -> str:
    """A PATH whose Pythons load the probe even after a script has set PYTHONPATH anew."""
    folder = run / ".bin" / short_hash(path)
    boot = shlex.quote(probe.BOOT_FOLDER)
    restore = (
        f'case ":$PYTHONPATH:" in *:{boot}:*) ;; '
        f'*) export PYTHONPATH={boot}"${{PYTHONPATH:+:$PYTHONPATH}}" ;; esac'
    )
    for name in (*PYTHON_NAMES, *(f"python3.{minor}" for minor in range(7, 20))):
        if python := shutil.which(name, path=path):
            _write_script(
                folder / name, f'{restore}\nexec {shlex.quote(str(Path(python).absolute()))} "$@"'
            )
    return os.pathsep.join([str(folder), path])


def _step_path(attempt: Attempt) -> str:
    """The environment of the step's own program comes first, as if it had been activated.

    So `python` in a shell script is that of --python, or else the caller's.
    """
    step = attempt.step
    own = Path(sys.executable).parent
    program = step.argv[0]
    is_own = OWN_INTERPRETER.fullmatch(program) or (
        os.sep not in program and (own / program).exists()
    )
    first = _python_folders(Path(step.python), attempt.run) if step.python else []
    callers = os.environ.get("PATH", os.defpath)
    return os.pathsep.join(map(str, [*first, own, callers] if is_own else [*first, callers, own]))


def _is_python(step: Step, path: str) -> bool:
    """Whether the step's program is an interpreter, or a script that starts one for itself."""
    program = step.argv[0]
    if Path(program).name.startswith("python") or program == step.python:
        return True
    found = step.cwd / program if os.sep in program else shutil.which(program, path=path)
    with suppress(OSError, ValueError), Path(found or "").open("rb") as file:
        return bool(re.match(rb"#!.*python", file.readline(4096)))
    return False


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        return int(probe.getsockname()[1])


def interface_of(address: str) -> str:
    listed = psutil.net_if_addrs().items()
    return next(name for name, entries in listed if any(e.address == address for e in entries))


def program_words(attempt: Attempt) -> list[str]:
    program, *rest = *attempt.step.argv, *attempt.more_words
    return [sys.executable if OWN_INTERPRETER.fullmatch(program) else program, *rest]


@cache
def _help_of(program: str) -> str:
    with suppress(OSError, subprocess.SubprocessError):
        shown = subprocess.run([program, "--help"], capture_output=True, check=True, timeout=60)
        return shown.stdout.decode(errors="replace")
    return ""


def _without_dated_flag(step: Step, argv: list[str], path: str) -> list[str]:
    flag = step.dated_flag
    usage = _help_of(shutil.which(argv[0], path=path) or str(step.cwd / argv[0]))
    is_unknown = "--help" in usage and flag not in usage
    return [word for word in argv if not (is_unknown and word.partition("=")[0] == flag)]


def _launched(attempt: Attempt, gpus: Sequence[str], path: str, at: Rendezvous) -> list[str]:
    """Keep Paddle's launcher to the address, port and devices that it was given."""
    step = attempt.step
    argv = program_words(attempt)
    devices = f"--gpus={','.join(gpus)}" if gpus else f"--nproc_per_node={step.ranks // step.nodes}"
    local = [f"--master={at.master}:{at.port}", f"--host={at.host}", f"--nnodes={step.nodes}"]
    if step.nodes > 1:
        local.append(f"--rank={at.node}")
    script, *rest = argv[4:]
    if script == "-m":  # the launcher takes a program, and no options for Python
        rest = [script, *rest]
        script = argv[0]
    elif not script.endswith(".py"):
        script = shutil.which(script, path=path) or script
    return [argv[0], LAUNCH_RANKS, *local, devices, script, *rest]


def inherited_variables(step: Step) -> dict[str, str]:
    """The caller's environment, as the step gets it."""
    env = dict(os.environ)
    if step.nodes == 1:
        env = {name: value for name, value in env.items() if not _SLURM_TASKS.fullmatch(name)}
    if env.get("PYTHONPATH"):  # the step runs in another folder
        parts = env["PYTHONPATH"].split(os.pathsep)
        env["PYTHONPATH"] = os.pathsep.join(str(Path(part).absolute()) for part in parts)
    return env


def command_for(
    attempt: Attempt, threads: int, gpus: Sequence[str], rendezvous: Rendezvous | None = None
) -> tuple[list[str], dict[str, str]]:
    step = attempt.step
    env = inherited_variables(step)
    env["PATH"] = _step_path(attempt)
    if threads > 1:  # on a busy machine, threads that spin take the core from those that work
        env.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    if gpus and "CUDA_VISIBLE_DEVICES" not in env:
        env.setdefault("CUDA_DEVICE_ORDER", "PCI_BUS_ID")  # the order that nvidia-smi reports
    env |= dict.fromkeys(THREAD_VARIABLES, str(threads)) | {"PYTHONUNBUFFERED": "1"}
    env |= step.env
    env |= {FOLDER_VARIABLE: str(attempt.results), "CUDA_VISIBLE_DEVICES": ",".join(gpus)}
    env.pop(probe.WATCH_VARIABLE, None)  # the harness may itself run in a watched step
    if step.watch:
        env[probe.WATCH_VARIABLE] = "1"
        env.setdefault("PYTHONHASHSEED", "0")
        if not _is_python(step, env["PATH"]):
            env[probe.PROGRAMS_VARIABLE] = "1"
            env["PATH"] = _keeping_the_probe(env["PATH"], attempt.run)
    if step.watch or step.env.keys() & {probe.VARIANT_VARIABLE, probe.COVERAGE_VARIABLE}:
        env["PYTHONPATH"] = os.pathsep.join(
            filter(None, (probe.BOOT_FOLDER, env.get("PYTHONPATH")))
        )
    argv = program_words(attempt)
    if step.dated_flag:
        argv = _without_dated_flag(step, argv, env["PATH"])
    if step.ranks > 1 and tuple(argv[1:3]) == LAUNCHER:
        rendezvous = rendezvous or Rendezvous(LOOPBACK, free_port())
        argv = _launched(attempt, gpus, env["PATH"], rendezvous)
        if not gpus:
            del env["CUDA_VISIBLE_DEVICES"]  # the launcher takes even an empty list to mean GPUs
            env["PADDLE_DISTRI_BACKEND"] = "gloo"
            env["GLOO_SOCKET_IFNAME"] = interface_of(rendezvous.host)
    if view := view_of(attempt, env):
        env["PYTHONPATH"] = os.pathsep.join(filter(None, (BOOT_FOLDER, env.get("PYTHONPATH"))))
        argv = wrapped(view, argv)
    return argv, env
