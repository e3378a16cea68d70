"""ONNX Runtime, on an exported model. It needs no Paddle."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import onnxruntime

from rscan import runtime
from rscan.engines import Engine, check_precision
from rscan.spec import ModelSpec
from tipc_common.errors import InputError

CUDA = "CUDAExecutionProvider"
ERRORS_ONLY = 3


def has_cuda() -> bool:
    return CUDA in onnxruntime.get_available_providers()


class OnnxEngine(Engine):
    def __init__(
        self,
        model: Path | bytes,
        spec: ModelSpec,
        gpu: bool | None,
        precision: str = "fp32",
        threads: int | None = None,
        kernels: Mapping[str, np.ndarray] = {},
    ) -> None:
        """`kernels` are the inputs of the model beside the images."""
        onnxruntime.set_default_logger_severity(ERRORS_ONLY)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = runtime.cpu_threads(threads)
        options.enable_mem_pattern = False  # it would hold a second copy of the working memory
        providers: list[object] = ["CPUExecutionProvider"]
        if gpu is not False and precision != "int8" and has_cuda():
            options.use_deterministic_compute = True
            settings = {
                "device_id": runtime.card(),
                "use_tf32": int(precision == "tf32"),
                "cudnn_conv_algo_search": "DEFAULT",
            }
            providers.insert(0, (CUDA, settings))
        try:
            self.session = onnxruntime.InferenceSession(model, options, providers)
        except Exception as error:  # its errors share no narrower base
            raise InputError(f"ONNX Runtime cannot load the model: {error}") from None
        # Left alone, it moves to the CPU when CUDA fails, on loading or later.
        self.session.disable_fallback()
        on_gpu = runtime.choose_gpu(gpu, CUDA in self.session.get_providers(), "ONNX Runtime")
        check_precision(precision, "ONNX Runtime", on_gpu, {"cpu": "fp32 int8", "gpu": "fp32 tf32"})
        self.spec, self.kernels = spec, kernels
        self.runtime = runtime.describe("onnx", on_gpu, precision, threads)

    def run(self, images: np.ndarray, valid_ratio: np.ndarray) -> np.ndarray:
        given = {"image": images, "valid_ratio": valid_ratio} | dict(self.kernels)
        inputs = {wanted.name: given[wanted.name] for wanted in self.session.get_inputs()}
        return np.asarray(self.session.run(None, inputs)[0])
