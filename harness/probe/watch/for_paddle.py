"""Where the watchers attach to Paddle."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterable
from typing import Any

import numpy as np

from ..observe.attach import attach
from .calls import CallWatcher
from .engines import watch_paddle_inference
from .framework import MAX_DENSIFIED, Framework, Unreadable
from .identity import Patches
from .loaders import LoaderWatcher
from .measuring import FRAMEWORKS
from .recorder import RECORDER
from .steps import StepWatcher

SETTINGS = ("_beta1", "_beta2", "_epsilon", "_momentum", "_rho", "_weight_decay")
DTYPES = {"FP16": "float16", "FP32": "float32", "FP64": "float64", "BF16": "bfloat16"}


class Paddle(Framework):
    children_attribute = "_sub_layers"

    def __init__(self, paddle: Any) -> None:
        self.module = paddle
        self.layer_class = paddle.nn.Layer

    def tracing(self) -> bool:
        return not self.module.in_dynamic_mode()

    def learning(self) -> bool:
        return bool(self.module.is_grad_enabled())

    def named_layers(self, model: Any) -> Iterable[tuple[str, Any]]:
        return iter(model.named_sublayers(include_self=True))

    def unwrapped(self, layer: Any) -> Any:
        return layer._layers if type(layer).__name__ == "DataParallel" else layer

    def hides_layers(self, layer: Any) -> str:
        for _, inner in self.named_layers(layer):
            is_static = "StaticFunction" in type(vars(inner).get("forward")).__name__
            if is_static or type(inner).__name__.endswith("TranslatedLayer"):
                return "a static graph"
        return ""

    def is_trainable(self, parameter: Any) -> bool:
        return not parameter.stop_gradient

    def gradient(self, parameter: Any) -> Any:
        gradient = parameter._grad_ivar()
        is_dense = gradient is not None and not gradient.is_selected_rows()
        if gradient is not None and not is_dense:
            RECORDER.blind_spot("sparse gradients, which Paddle cannot show")
        return gradient if is_dense else None

    def dtype(self, tensor: Any) -> str:
        name = tensor.dtype.name
        return DTYPES.get(name) or str(name.lower())

    def is_placeholder(self, tensor: Any) -> bool:
        return not (tensor.is_dist() or tensor._is_initialized())  # such as an LSTM's dropout state

    def plain(self, tensor: Any) -> Any:
        if tensor.is_dist():
            tensor = tensor._local_value()
        if tensor.is_sparse():
            is_small = math.prod(tensor.shape) <= MAX_DENSIFIED
            tensor = tensor.detach().to_dense() if is_small else tensor.detach().values()
        if math.prod(tensor.shape) and not tensor._is_initialized():
            raise Unreadable
        if "complex" in self.dtype(tensor):
            tensor = self.module.as_real(tensor.detach())
        if self.on_host(tensor) and tensor.is_contiguous():
            return tensor
        return tensor.detach().contiguous()

    def simple_length(self, tensor: Any) -> int:
        is_simple = (
            tensor.is_dense()
            and tensor._is_initialized()
            and tensor.dtype == self.module.float32
            and self.on_host(tensor)
            and tensor.is_contiguous()
        )
        return int(math.prod(tensor.shape)) if is_simple else 0

    def device(self, plain: Any) -> str:
        return str(plain.place)

    def on_host(self, plain: Any) -> bool:
        return bool(plain.place.is_cpu_place())

    def to_host(self, plain: Any) -> Any:
        return plain.cpu()

    def as_float32(self, plain: Any) -> Any:
        return plain.astype("float32")

    def like(self, plain: Any, values: np.ndarray) -> Any:
        return self.module.to_tensor(values, place=plain.place)

    def multiply(self, parameter: Any, factors: np.ndarray) -> None:
        values = self.host_values(self.plain(parameter)).reshape(factors.shape) * factors
        parameter.set_value(self.like(parameter, np.asarray(values)).astype(parameter.dtype))


def _parameters(optimiser: Any) -> list[Any]:
    listed = optimiser._parameter_list or []
    groups = (entry["params"] if isinstance(entry, dict) else [entry] for entry in listed)
    return [parameter for group in groups for parameter in group if not parameter.stop_gradient]


def _settings(optimiser: Any) -> dict[str, Any]:
    settings = {name[1:]: getattr(optimiser, name, None) for name in SETTINGS}
    settings["regularisation"] = getattr(getattr(optimiser, "regularization", None), "_coeff", None)
    for name in ("clip_norm", "max"):
        settings[f"grad_clip.{name}"] = getattr(getattr(optimiser, "_grad_clip", None), name, None)
    return {"lr": optimiser.get_lr(), **settings}


def _watch_optimisers(paddle: Any, steps: StepWatcher, patches: Patches) -> None:
    """Subclasses override `step`, and `minimize` does without it."""
    stepper = steps.stepper(_parameters, _settings)

    def watch_class(kind: Any) -> None:
        for name in vars(kind).keys() & {"step", "minimize"}:
            patches.wrap(kind, name, stepper)
        for subclass in kind.__subclasses__():
            watch_class(subclass)

    watch_class(paddle.optimizer.Optimizer)
    paddle.optimizer.Optimizer.__init_subclass__ = classmethod(watch_class)
    patches.after(paddle.optimizer.Optimizer, "__init__", steps.note_optimiser)
    patches.after(paddle.amp.GradScaler, "scale", steps.note_loss_scaler)


def _static_function(calls: CallWatcher, original: Any) -> Any:
    """Paddle translates whatever Python runs below one, and must not be given ours."""

    def call(function: Any, /, *args: Any, **kwargs: Any) -> Any:
        if not calls.state.is_inside:
            with RECORDER.guard:
                name = getattr(function, "__name__", "a function")
                RECORDER.blind_spot(f"the models inside {name}, which a static graph hides")
        return calls.unwatched(original, function, *args, **kwargs)

    return call


def watch(paddle: Any) -> None:
    framework = FRAMEWORKS["paddle"] = Paddle(paddle)
    patches = Patches()
    calls = CallWatcher(framework, RECORDER)
    calls.install(patches)
    calls.models.install(patches, ("set_state_dict", "set_dict", "load_dict"))
    patches.wrap(paddle.jit, "save", calls.exporter)
    patches.wrap(paddle.onnx, "export", calls.exporter)

    static = sys.modules["paddle.jit.dy2static.program_translator"].StaticFunction
    patches.wrap(static, "__call__", lambda original: _static_function(calls, original))

    steps = StepWatcher(calls)
    patches.wrap(paddle.Tensor, "backward", steps.backward)
    _watch_optimisers(paddle, steps, patches)

    iterators = sys.modules["paddle.io.dataloader.dataloader_iter"]
    classes = [iterators._DataLoaderIterSingleProcess, iterators._DataLoaderIterMultiProcess]
    LoaderWatcher(RECORDER).install(patches, paddle.io.DataLoader, classes)
    watch_paddle_inference(paddle)
    attach(calls)
