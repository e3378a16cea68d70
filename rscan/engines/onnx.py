"""ONNX Runtime, on an exported model. It needs no Paddle."""

import re
import subprocess
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

import numpy as np
import onnxruntime

from harness.probe.gpu import preload_cuda
from rscan import runtime
from rscan.config.spec import ModelSpec, is_wide_kernel
from rscan.engines.base import Engine, Options
from rscan.export.folder import ONNX_FILES, Export
from rscan.export.outline import outline_of
from rscan.model.checkpoint import load_checkpoint
from tipc_common.errors import InputError

CUDA = "CUDAExecutionProvider"
ERRORS_ONLY = 3
MIN_IMAGES_FOR_WINOGRAD = 8  # for fewer, moving the kernels takes longer than it saves


def has_cuda() -> bool:
    return CUDA in onnxruntime.get_available_providers()


def _card_generation() -> int:  # pragma: no cover (GPU only)
    """Of the oldest card, as ONNX Runtime does not tell; 0 if there is none."""
    query = "nvidia-smi --query-gpu=compute_cap --format=csv,noheader"
    return min(map(int, re.findall(r"(?m)^(\d+)\.", subprocess.getoutput(query))), default=0)


class OnnxEngine(Engine):
    title = "ONNX Runtime"
    precisions: ClassVar = {"cpu": ("fp32", "int8"), "gpu": ("fp32", "tf32")}
    reads_onnx = True

    @classmethod
    def from_checkpoint(cls, prefix: str | Path, spec: ModelSpec, options: Options) -> Engine:
        """On a CPU, wide convolutions run by Winograd's method."""
        if options.precision == "int8" or runtime.choose_gpu(options.gpu, has_cuda(), cls.title):
            return super().from_checkpoint(prefix, spec, options)
        checkpoint = load_checkpoint(prefix)
        outline = outline_of(checkpoint, spec)
        options = replace(options, gpu=False)
        kernels = {name: w for name, w in checkpoint.weights.items() if is_wide_kernel(w.shape)}
        del checkpoint  # so that each kernel is freed once it is moved
        if not kernels or options.images < MIN_IMAGES_FOR_WINOGRAD:
            return cls(outline, spec, options, kernels)
        runtime.require("onnx")
        from rscan.engines.winograd.graph import rewrite

        outline, kernels = rewrite(outline, kernels.pop)
        return WinogradEngine(outline, spec, options, kernels)

    @classmethod
    def from_export(cls, export: Export, options: Options) -> Engine:
        if options.tensorrt_batch:
            raise InputError("TensorRT runs under Paddle Inference; drop --use_onnx")
        model = export.file(ONNX_FILES.get(options.precision, ONNX_FILES["fp32"]))
        return cls(model, export.spec, options)

    def __init__(
        self,
        model: Path | bytes,
        spec: ModelSpec,
        options: Options,
        kernels: Mapping[str, np.ndarray] = {},
    ) -> None:
        """`kernels` are the inputs of the model beside the images."""
        precision = options.precision
        onnxruntime.set_default_logger_severity(ERRORS_ONLY)
        tuning = onnxruntime.SessionOptions()
        tuning.intra_op_num_threads = runtime.cpu_threads(options.threads)
        tuning.enable_mem_pattern = False  # it would hold a second copy of the working memory
        providers: list[object] = ["CPUExecutionProvider"]
        if (
            options.gpu is not False and precision != "int8" and has_cuda()
        ):  # pragma: no cover (GPU only)
            runtime.prepare_cuda(precision)
            preload_cuda(onnxruntime)
            precision = runtime.precision_on_card(precision, _card_generation())
            tuning.use_deterministic_compute = True
            settings = {
                "device_id": runtime.card(),
                "use_tf32": int(precision == "tf32"),
                # DEFAULT is cuDNN's slow fallback, and EXHAUSTIVE picks by timing, so it varies.
                "cudnn_conv_algo_search": "HEURISTIC",
            }
            providers.insert(0, (CUDA, settings))
        try:
            self.session = onnxruntime.InferenceSession(model, tuning, providers)
        except Exception as error:  # its errors share no narrower base
            raise InputError(f"ONNX Runtime cannot load the model: {error}") from None
        # Left alone, it moves to the CPU when CUDA fails, on loading or later.
        self.session.disable_fallback()
        on_gpu = runtime.choose_gpu(options.gpu, CUDA in self.session.get_providers(), self.title)
        self.check_precision(precision, on_gpu)
        self.spec = spec
        self.kernels = kernels
        self.runtime = runtime.describe("onnx", on_gpu, precision, options.threads)

    def run(self, images: np.ndarray, valid_ratio: np.ndarray) -> np.ndarray:
        given = {"image": images, "valid_ratio": valid_ratio} | dict(self.kernels)
        inputs = {wanted.name: given[wanted.name] for wanted in self.session.get_inputs()}
        return np.asarray(self.session.run(None, inputs)[0])


class WinogradEngine(OnnxEngine):
    """Reads the halves of a batch side by side, as many of its operators use only one thread."""

    cpu_batch = 16  # each moved kernel is read from memory once a half

    def __init__(
        self, model: bytes, spec: ModelSpec, options: Options, kernels: Mapping[str, np.ndarray]
    ) -> None:
        super().__init__(model, spec, options, kernels)
        self._threads = runtime.cpu_threads(options.threads)
        # A session's count includes its caller's thread, and this one has two callers.
        shared = replace(options, threads=max(self._threads - 1, 1))
        self._for_halves = OnnxEngine(model, spec, shared, kernels)

    def run(self, images: np.ndarray, valid_ratio: np.ndarray) -> np.ndarray:
        """One thread reads the same halves in turn, so that a trace has the same calls."""
        if len(images) <= self.cpu_batch // 2:
            return super().run(images, valid_ratio)
        halves = np.array_split(images, 2), np.array_split(valid_ratio, 2)
        with ThreadPoolExecutor(min(self._threads, 2)) as pool:
            return np.concatenate(list(pool.map(self._for_halves.run, *halves)))
