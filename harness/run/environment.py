"""The record of where a run happened."""

import hashlib
import importlib.util
import json
import os
import platform
import subprocess
import sys
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import psutil

from harness.run.devices import visible_gpus
from harness.run.hashing import git
from tipc_common.errors import InputError
from tipc_common.machine import cores, cpu_facts

Key = TypeVar("Key")

# Only these variables are recorded: any other may hold a secret.
SETTINGS = ("MKL_DEBUG_CPU_TYPE", "MKL_CBWR", "NVIDIA_TF32_OVERRIDE", "CUDA_VISIBLE_DEVICES")
SETTING_PREFIXES = ("FLAGS_", "ONEDNN_", "DNNL_")
NUMERIC_PACKAGES = ("paddle", "onnx", "numpy", "opencv", "pillow", "torch", "tensorrt")
_LIST_PACKAGES = (
    "import importlib.metadata as m, json, platform;"
    "print(json.dumps([platform.python_version(), {str(n['Name']).lower(): n['Version'] "
    "for n in (d.metadata for d in reversed(list(m.distributions())))}]))"
)


def _packages(python: str) -> tuple[str, dict[str, str]]:
    try:
        listing = subprocess.run([python, "-c", _LIST_PACKAGES], capture_output=True, check=True)
        version, packages = json.loads(listing.stdout)
    except (OSError, ValueError, subprocess.CalledProcessError):
        raise InputError(f"{python} does not run as a Python interpreter") from None
    return version, dict(sorted(packages.items()))


@cache
def has_module(name: str, python: str | None) -> bool:
    if python is None:
        return importlib.util.find_spec(name) is not None
    probe = "import importlib.util, sys; sys.exit(not importlib.util.find_spec(sys.argv[1]))"
    return subprocess.run([python, "-c", probe, name], check=False).returncode == 0


def describe_environment(project: Path, python: str | None) -> dict[str, Any]:
    version, packages = _packages(python or sys.executable)
    commit = git(project, "rev-parse", "--short=12", "HEAD")
    changed = bool(commit and git(project, "status", "--porcelain", "--untracked-files=no"))
    return {
        "commit": commit + "+changes" * changed,
        "python": version,
        "system": f"{platform.system()} {platform.machine()}",
        "cpu": cpu_facts().get("model name") or platform.processor(),
        "vectors": next((v for v in ("avx512f", "avx2") if v in cpu_facts().get("flags", "")), ""),
        "cores": cores(),
        "memory_gb": round(psutil.virtual_memory().total / 2**30),
        "machine": hashlib.sha256(platform.node().encode()).hexdigest()[:8],
        "gpus": [{"name": gpu.name, "driver": gpu.driver} for gpu in visible_gpus()],
        "settings": {
            name: value
            for name, value in sorted(os.environ.items())
            if name in SETTINGS or name.startswith(SETTING_PREFIXES)
        },
        "packages": packages,
    }


def flat(environment: Mapping[str, Any]) -> dict[str, str]:
    gpus = ", ".join(f"{gpu['name']} (driver {gpu['driver']})" for gpu in environment["gpus"])
    plain = {k: str(v) for k, v in environment.items() if isinstance(v, str | int)}
    return plain | {"gpus": gpus or "none"} | environment["settings"] | environment["packages"]


def comparable(environment: Mapping[str, Any], runtime: Mapping[str, Any]) -> dict[str, str]:
    """The part that can move a step's numbers."""
    wanted = ("python", "system", "cpu", "vectors", "gpus", *environment["settings"])
    facts = {
        k: v for k, v in flat(environment).items() if k in wanted or k.startswith(NUMERIC_PACKAGES)
    }
    return facts | {name: str(value) for name, value in runtime.items()}


def differences(then: Mapping[Key, Any], now: Mapping[Key, Any]) -> Iterator[tuple[Key, str, str]]:
    for name in {**then, **now}:
        before, after = then.get(name) or "none", now.get(name) or "none"
        if before != after:
            yield name, before, after


def same_machine(one: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
    return all(one[key] == other[key] for key in ("machine", "cpu", "cores", "gpus"))
