"""The record of where a run happened."""

import hashlib
import json
import os
import platform
import subprocess
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import psutil

from harness.record.hashing import git, short_hash
from harness.record.secrets import WITHHELD, secret_parts
from tipc_common.errors import InputError
from tipc_common.machine import cores, cpu_facts

Key = TypeVar("Key")

# Variables that can move results. These hold no secret, whatever their values.
KNOWN_SETTINGS = (
    "ATEN_CPU_CAPABILITY",
    "CUBLAS_WORKSPACE_CONFIG",
    "DNNL_MAX_CPU_ISA",
    "MKL_CBWR",
    "MKL_DEBUG_CPU_TYPE",
    "MKL_ENABLE_INSTRUCTIONS",
    "NVIDIA_TF32_OVERRIDE",
    "ONEDNN_MAX_CPU_ISA",
    "OPENBLAS_CORETYPE",
    "PYTHONHASHSEED",
)
SETTING_PREFIXES = (
    *("FLAGS_", "ONEDNN_", "DNNL_", "MKL_", "OPENBLAS_", "NPY_", "CUBLAS_", "CUDNN_"),
    *("TORCH_", "PYTORCH_", "ORT_", "TF_", "XLA_", "JAX_"),
)
SEARCH_PATHS = ("PYTHONPATH", "LD_LIBRARY_PATH", "LD_PRELOAD")
THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")
MACHINE_FACTS = ("python", "system", "cpu", "vectors", "gpus")
NUMERIC_PACKAGES = ("paddle", "onnx", "numpy", "opencv", "pillow", "torch", "tensorrt")
_DESCRIBE_INTERPRETER = """
import importlib.metadata as m, json, platform, re, site, sys
def head(d):  # parsing each package's whole description would take several times as long
    text = d.read_text("METADATA") or d.read_text("PKG-INFO") or d.read_text("") or ""
    return dict(re.findall("(?m)^(Name|Version): *(.*)", text.partition("\\n\\n")[0])[::-1])
listed = map(head, reversed(list(m.distributions())))
own = (sys.prefix, sys.base_prefix, site.USER_SITE or sys.prefix)
print("\\n" + json.dumps([
    platform.python_version(),
    dict(sorted({str(d.get("Name")).lower(): d.get("Version") for d in listed}.items())),
    [p for p in sys.path if p and not (p.startswith(own) or p.endswith("-packages"))],
]))
"""


@dataclass(frozen=True)
class Interpreter:
    version: str
    packages: dict[str, str]
    import_paths: list[str]  # outside any installation: PYTHONPATH, and editable installs


def inspect_interpreter(python: str | None) -> Interpreter:
    command = [python or sys.executable, "-c", _DESCRIBE_INTERPRETER]
    try:
        listing = subprocess.run(command, capture_output=True, check=True)
        return Interpreter(*json.loads(listing.stdout.splitlines()[-1]))
    except (OSError, ValueError, IndexError, subprocess.CalledProcessError):
        raise InputError(f"{command[0]} does not run as a Python interpreter") from None


class Gpu(NamedTuple):
    label: str  # as CUDA_VISIBLE_DEVICES names it
    name: str
    driver: str


def visible_gpus() -> list[Gpu]:
    """Within the caller's CUDA_VISIBLE_DEVICES, and in its order."""
    query = ["nvidia-smi", "--query-gpu=index,uuid,name,driver_version", "--format=csv,noheader"]
    try:
        listing = subprocess.run(query, capture_output=True, text=True, check=True, timeout=60)
    except (OSError, subprocess.SubprocessError):
        return []
    cards = [row for line in listing.stdout.splitlines() if len(row := line.split(", ")) == 4]
    allowed = os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(card[0] for card in cards))
    gpus = []
    for label in map(str.strip, allowed.split(",")):
        named = (
            c for c in cards if label == c[0] or (label[:4] == "GPU-" and c[1].startswith(label))
        )
        card = next(iter(cards) if label.startswith("MIG-") else named, None)
        if card is None:  # CUDA, too, stops at the first entry that names no card
            break
        gpus.append(Gpu(label, card[2], card[3]))
    return gpus


def settings_in(variables: Mapping[str, str]) -> dict[str, str]:
    """Those that can move results. The harness sets the thread counts itself."""
    return {
        name: value
        for name, value in sorted(variables.items())
        if name in KNOWN_SETTINGS or name.startswith(SETTING_PREFIXES)
        if name not in THREAD_VARIABLES
    }


def shown_value(name: str, value: str) -> str:
    plain = name in KNOWN_SETTINGS or not (os.sep in value or secret_parts(name, value, Path("/")))
    return value if plain else WITHHELD


def shown_settings(variables: Mapping[str, str]) -> dict[str, str]:
    return {name: shown_value(name, value) for name, value in settings_in(variables).items()}


def unshown_variables() -> dict[str, str]:
    """The caller's variables that can move results, and whose values a run does not store."""
    hidden = [name for name, value in shown_settings(os.environ).items() if value == WITHHELD]
    return {name: os.environ[name] for name in (*hidden, *SEARCH_PATHS) if name in os.environ}


def describe_machine() -> dict[str, Any]:
    return {
        "system": f"{platform.system()} {platform.machine()}",
        "cpu": cpu_facts().get("model name") or platform.processor(),
        "vectors": next((v for v in ("avx512f", "avx2") if v in cpu_facts().get("flags", "")), ""),
        "cores": cores(),
        "memory_gb": round(psutil.virtual_memory().total / 2**30),
        "machine": hashlib.sha256(platform.node().encode()).hexdigest()[:8],
        "gpus": [{"name": gpu.name, "driver": gpu.driver} for gpu in visible_gpus()],
        "settings": shown_settings(os.environ),
    }


def describe_environment(project: Path, interpreter: Interpreter) -> dict[str, Any]:
    commit = git(project, "rev-parse", "--short=12", "HEAD")
    if commit and git(project, "status", "--porcelain", "--untracked-files=no"):
        commit += "+changes"
    return {
        "commit": commit,
        "python": interpreter.version,
        **describe_machine(),
        "packages": interpreter.packages,
    }


def flat(environment: Mapping[str, Any]) -> dict[str, str]:
    gpus = ", ".join(f"{gpu['name']} (driver {gpu['driver']})" for gpu in environment["gpus"])
    plain = {k: str(v) for k, v in environment.items() if isinstance(v, str | int)}
    return plain | {"gpus": gpus or "none"} | environment["settings"] | environment["packages"]


def conditions(environment: Mapping[str, Any]) -> dict[str, str]:
    """The part that can move a step's numbers, but for the packages."""
    facts = flat(environment)
    return {name: facts[name] for name in (*MACHINE_FACTS, *environment["settings"])}


def differences(then: Mapping[Key, Any], now: Mapping[Key, Any]) -> Iterator[tuple[Key, str, str]]:
    for name in {**then, **now}:
        before = then.get(name) or "none"
        after = now.get(name) or "none"
        if before != after:
            yield name, before, after


def machine_of(environment: Mapping[str, Any]) -> str:
    """Equal for runs whose speeds can be compared."""
    return short_hash([environment[key] for key in ("machine", "cpu", "cores", "gpus")])


def same_machine(one: Mapping[str, Any], other: Mapping[str, Any]) -> bool:
    return machine_of(one) == machine_of(other)
