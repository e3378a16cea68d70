"""Threads, devices and library settings: all that changes results without changing the model."""

import importlib.util
import logging
import os
import warnings
import zlib  # noqa: F401  Paddle 2.6 crashes if its own copy of zlib loads first.
from collections.abc import Iterable
from typing import Any

from harness.probe import gpu as gpu_check
from tipc_common.errors import InputError, RunError
from tipc_common.machine import cores, cpu_facts

log = logging.getLogger(__name__)

MKL_SETTING = "MKL_DEBUG_CPU_TYPE"
TF32_SETTING = "NVIDIA_TF32_OVERRIDE"
LEAST_GENERATION = {"fp16": 7, "bf16": 8, "tf32": 8}  # the compute capability's first number
EXTRAS = {
    "paddle": "cpu",
    "onnx": "onnx",
    "onnxruntime": "onnx",
    "paddle2onnx": "onnx",
    "torch": "reference",
}
_tf32_is_ours = False


def installed(module: str) -> bool:
    return importlib.util.find_spec(module) is not None


def version_of(distribution: str) -> str:
    """Empty if it is not installed."""
    from importlib import metadata

    return next((found.version for found in metadata.distributions(name=distribution)), "")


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


def _users_tf32() -> str | None:
    value = os.environ.get(TF32_SETTING)
    return None if _tf32_is_ours and value == "0" else value


def prepare_cuda(precision: str) -> None:  # pragma: no cover (GPU only)
    """NVIDIA's libraries read these as they load. TF32 moves results in the fourth digit."""
    global _tf32_is_ours
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # cuDNN's RNNs repeat only so
    if _users_tf32() is None:
        _tf32_is_ours = precision != "tf32"
        if _tf32_is_ours:
            os.environ[TF32_SETTING] = "0"
        else:
            os.environ.pop(TF32_SETTING, None)
    elif precision == "tf32" and _users_tf32() == "0":
        raise InputError(f"tf32 was asked for, but {TF32_SETTING}=0 forbids it")


def precision_on_card(asked: str, generation: int) -> str:  # pragma: no cover (GPU only)
    """The one that will run. Frameworks fall back to float32 with a warning at most."""
    if generation < (needed := LEAST_GENERATION.get(asked, 0)):
        raise InputError(
            f"{asked} needs a card of compute capability {needed}.0; this one has {generation}.x"
        )
    forced = _users_tf32() not in (None, "0") and generation >= LEAST_GENERATION["tf32"]
    return "tf32" if forced and asked == "fp32" else asked


def check_card(framework: str, trials: Iterable[gpu_check.Trial]) -> None:
    for problem in filter(None, map(gpu_check.problem_of, trials)):
        raise RunError(f"there is a card, but {framework} cannot use it: {problem}")


def mkl_value() -> str:
    """Paddle's MKL takes slow paths on AMD CPUs, unless this is the value of MKL_SETTING."""
    facts = cpu_facts()
    flags = facts.get("flags", "").split()
    if facts.get("vendor_id") == "AuthenticAMD" and "avx2" in flags:
        return "7" if "avx512f" in flags else "5"
    return ""


def import_paddle() -> Any:
    """Paddle reads these settings as it is imported."""
    require("paddle")
    if value := mkl_value():
        os.environ.setdefault(MKL_SETTING, value)  # an empty value opts out
    os.environ.setdefault("GLOG_minloglevel", "2")
    warnings.filterwarnings("ignore", module=r"paddle\.")
    import paddle

    return paddle


def start_paddle(gpu: bool | None, threads: int | None = None, precision: str = "fp32") -> bool:
    """Import and set up Paddle, before any module that uses it. Tells whether it is on a GPU."""
    if gpu is not False:
        prepare_cuda(precision)
    if gpu:
        os.environ.setdefault("GLOG_minloglevel", "1")  # Paddle only warns of an unsuitable card
    paddle = import_paddle()
    present = paddle.is_compiled_with_cuda() and paddle.device.cuda.device_count() > 0
    on_gpu = choose_gpu(gpu, present, "Paddle")
    paddle.set_device(f"gpu:{card()}" if on_gpu else "cpu")
    paddle.base.core.set_num_threads(cpu_threads(threads))
    if on_gpu:
        paddle.set_flags({"FLAGS_cudnn_deterministic": True, "FLAGS_embedding_deterministic": 1})
        check_card("Paddle", gpu_check.paddle_trials(paddle))
    return on_gpu


def paddle_precision(asked: str, on_gpu: bool) -> str:
    if not on_gpu:
        return asked
    return precision_on_card(asked, import_paddle().device.cuda.get_device_capability()[0])


def describe(
    engine: str, on_gpu: bool, precision: str, threads: int | None = None
) -> dict[str, Any]:
    """The content of `runtime.json`."""
    settings = [MKL_SETTING] if engine.startswith(("eager", "paddle")) else []
    if on_gpu or _users_tf32() is not None:
        settings.append(TF32_SETTING)
    return {
        "engine": engine,
        "device": "gpu" if on_gpu else "cpu",
        "precision": precision,
        "threads": cpu_threads(threads),
        MKL_SETTING: "",
    } | {name: os.environ.get(name, "") for name in settings}
