"""Threads, devices and library settings: all that changes results without changing the model."""

import importlib.util
import logging
import os
import warnings
import zlib  # noqa: F401  Paddle 2.6 crashes if its own copy of zlib loads first.
from typing import Any

from tipc_common.errors import InputError
from tipc_common.machine import cores, cpu_facts

log = logging.getLogger(__name__)

MKL_SETTING = "MKL_DEBUG_CPU_TYPE"
EXTRAS = {
    "paddle": "cpu",
    "onnx": "onnx",
    "onnxruntime": "onnx",
    "paddle2onnx": "onnx",
    "torch": "reference",
}


def installed(module: str) -> bool:
    return importlib.util.find_spec(module) is not None


def require(module: str) -> None:
    if not installed(module):
        extra = EXTRAS.get(module, "ocr")
        raise InputError(f'this needs {module}; in the checkout, run: pip install ".[{extra}]"')


def cpu_threads(asked: int | None = None) -> int:
    """As asked, or OMP_NUM_THREADS, or one a core; never more than there are cores."""
    stated = os.environ.get("OMP_NUM_THREADS", "")
    return min(asked or (int(stated) if stated.isdecimal() else 0) or cores(), cores())


def choose_gpu(wanted: bool | None, present: bool, engine: str) -> bool:
    """True demands a GPU, False refuses one, and None takes one if it is there."""
    if wanted and not present:
        raise InputError(f"a GPU was asked for, but {engine} finds none or was built without CUDA")
    if wanted is None and not present:
        log.info("%s finds no GPU; running on the CPU", engine)
    return present and wanted is not False


def card() -> int:
    """The GPU that the launcher gave this rank, or the first."""
    return int(os.environ.get("FLAGS_selected_gpus", "0").split(",")[0])  # noqa: SIM112


def allow_tf32(allowed: bool) -> None:
    """NVIDIA's libraries read this once, as they load. TF32 moves results in the fourth digit."""
    if allowed:
        os.environ.pop("NVIDIA_TF32_OVERRIDE", None)
    else:
        os.environ["NVIDIA_TF32_OVERRIDE"] = "0"


def mkl_value() -> str:
    """Paddle's MKL takes slow paths on AMD CPUs, unless this is the value of MKL_SETTING."""
    facts = cpu_facts()
    flags = facts.get("flags", "").split()
    if facts.get("vendor_id") == "AuthenticAMD" and "avx2" in flags:
        return "7" if "avx512f" in flags else "5"
    return ""


def start_paddle(gpu: bool | None, threads: int | None = None, tf32: bool = False) -> bool:
    """Import and set up Paddle, before any module that uses it. Tells whether it is on a GPU."""
    require("paddle")
    if value := mkl_value():
        os.environ.setdefault(MKL_SETTING, value)  # an empty value opts out
    allow_tf32(tf32)
    os.environ.setdefault("GLOG_minloglevel", "2")
    warnings.filterwarnings("ignore", module=r"paddle\.")
    import paddle

    present = paddle.is_compiled_with_cuda() and paddle.device.cuda.device_count() > 0
    on_gpu = choose_gpu(gpu, present, "Paddle")
    paddle.set_device(f"gpu:{card()}" if on_gpu else "cpu")
    paddle.base.core.set_num_threads(cpu_threads(threads))
    if on_gpu:
        paddle.set_flags({"FLAGS_cudnn_deterministic": True, "FLAGS_embedding_deterministic": 1})
    return on_gpu


def describe(
    engine: str, on_gpu: bool, precision: str, threads: int | None = None
) -> dict[str, Any]:
    """The content of `runtime.json`."""
    return {
        "engine": engine,
        "device": "gpu" if on_gpu else "cpu",
        "precision": precision,
        "threads": cpu_threads(threads),
        MKL_SETTING: os.environ.get(MKL_SETTING, ""),
    }
