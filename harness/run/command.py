"""A planned step to the command and environment that run it on this machine."""

import os
import shutil
import socket
import sys
from pathlib import Path

from harness.run.devices import Lease
from harness.suite import OWN_INTERPRETER
from harness.suite.plan import LAUNCHER, Step

THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def _launched(argv: list[str], step: Step, lease: Lease, results: Path, path: str) -> list[str]:
    """Keep Paddle's launcher on loopback, on its own port, and on the devices that it was given."""
    devices = f"--gpus={','.join(lease.gpus)}" if lease.gpus else f"--nproc_per_node={step.ranks}"
    local = [f"--master=127.0.0.1:{_free_port()}", "--host=127.0.0.1", "--nnodes=1"]
    script, *rest = argv[4:]
    if not script.endswith(".py"):
        script = shutil.which(script, path=path) or script
    return [*argv[:3], *local, f"--log_dir={results / 'ranks'}", devices, script, *rest]


def command_for(step: Step, lease: Lease, results: Path) -> tuple[list[str], dict[str, str]]:
    env = dict(os.environ)
    # Programs installed beside the harness are found without activating its environment.
    env["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), env.get("PATH", os.defpath)])
    if env.get("PYTHONPATH"):  # the step runs in another folder
        parts = env["PYTHONPATH"].split(os.pathsep)
        env["PYTHONPATH"] = os.pathsep.join(str(Path(part).absolute()) for part in parts)
    if lease.gpus and "CUDA_VISIBLE_DEVICES" not in env:
        env.setdefault("CUDA_DEVICE_ORDER", "PCI_BUS_ID")  # the order that nvidia-smi reports
    env |= dict.fromkeys(THREAD_VARIABLES, str(lease.threads)) | {"PYTHONUNBUFFERED": "1"}
    env |= step.env
    env |= {"TIPC_RESULTS": str(results), "CUDA_VISIBLE_DEVICES": ",".join(lease.gpus)}
    argv = list(step.argv)
    if OWN_INTERPRETER.fullmatch(argv[0]):
        argv[0] = sys.executable
    if step.ranks > 1 and tuple(argv[1:3]) == LAUNCHER:
        argv = _launched(argv, step, lease, results, env["PATH"])
        if not lease.gpus:
            del env["CUDA_VISIBLE_DEVICES"]  # the launcher takes even an empty list to mean GPUs
            env["PADDLE_DISTRI_BACKEND"] = "gloo"
            env["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"
    return argv, env
