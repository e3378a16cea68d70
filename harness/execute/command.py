"""An attempt to the command and environment that run it on the machine where this is called."""

import os
import shutil
import socket
import sys
from collections.abc import Sequence
from pathlib import Path

from harness import probe
from harness.execute.base import Attempt
from harness.plan.model import LAUNCHER, OWN_INTERPRETER
from harness.record.environment import THREAD_VARIABLES
from tipc_common.results import FOLDER_VARIABLE


def search_path() -> str:
    """Programs installed beside the harness are found without activating its environment."""
    return os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def _launched(argv: list[str], attempt: Attempt, gpus: Sequence[str], path: str) -> list[str]:
    """Keep Paddle's launcher on loopback, on its own port, and on the devices that it was given."""
    devices = f"--gpus={','.join(gpus)}" if gpus else f"--nproc_per_node={attempt.step.ranks}"
    local = [f"--master=127.0.0.1:{_free_port()}", "--host=127.0.0.1", "--nnodes=1"]
    script, *rest = argv[4:]
    if script == "-m":  # the launcher takes a program, and no options for Python
        rest = [script, *rest]
        script = argv[0]
    elif not script.endswith(".py"):
        script = shutil.which(script, path=path) or script
    return [*argv[:3], *local, f"--log_dir={attempt.results / 'ranks'}", devices, script, *rest]


def command_for(
    attempt: Attempt, threads: int, gpus: Sequence[str]
) -> tuple[list[str], dict[str, str]]:
    step = attempt.step
    env = dict(os.environ)
    env["PATH"] = search_path()
    if env.get("PYTHONPATH"):  # the step runs in another folder
        parts = env["PYTHONPATH"].split(os.pathsep)
        env["PYTHONPATH"] = os.pathsep.join(str(Path(part).absolute()) for part in parts)
    if gpus and "CUDA_VISIBLE_DEVICES" not in env:
        env.setdefault("CUDA_DEVICE_ORDER", "PCI_BUS_ID")  # the order that nvidia-smi reports
    env |= dict.fromkeys(THREAD_VARIABLES, str(threads)) | {"PYTHONUNBUFFERED": "1"}
    env |= step.env
    env |= {FOLDER_VARIABLE: str(attempt.results), "CUDA_VISIBLE_DEVICES": ",".join(gpus)}
    env.pop(probe.WATCH_VARIABLE, None)  # the harness may itself run in a watched step
    if step.watch:
        env[probe.WATCH_VARIABLE] = "1"
        env.setdefault("PYTHONHASHSEED", "0")
    if step.watch or step.env.keys() & {probe.VARIANT_VARIABLE, probe.COVERAGE_VARIABLE}:
        env["PYTHONPATH"] = os.pathsep.join(
            filter(None, (probe.BOOT_FOLDER, env.get("PYTHONPATH")))
        )
    argv = [*step.argv, *attempt.more_words]
    if OWN_INTERPRETER.fullmatch(argv[0]):
        argv[0] = sys.executable
    if step.ranks > 1 and tuple(argv[1:3]) == LAUNCHER:
        argv = _launched(argv, attempt, gpus, env["PATH"])
        if not gpus:
            del env["CUDA_VISIBLE_DEVICES"]  # the launcher takes even an empty list to mean GPUs
            env["PADDLE_DISTRI_BACKEND"] = "gloo"
            env["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"
    return argv, env
