"""Where the watchers attach to PyTorch."""

from __future__ import annotations

import functools
import sys
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ..observe.attach import attach
from .calls import CallWatcher
from .framework import MAX_DENSIFIED, Framework, Unreadable
from .identity import Patches
from .loaders import LoaderWatcher
from .measuring import FRAMEWORKS
from .recorder import RECORDER
from .steps import StepWatcher

# Wrappers that compile or distribute a model, with the attribute that holds it.
WRAPPERS = {
    "OptimizedModule": "_orig_mod",
    "DistributedDataParallel": "module",
    "DataParallel": "module",
}

_patches = Patches()
_watchers: list[CallWatcher] = []


class Torch(Framework):
    children_attribute = "_modules"

    def __init__(self, torch: Any) -> None:
        self.module = torch
        self.layer_class = torch.nn.Module
        self._plain_types = torch.Tensor, torch.nn.Parameter
        self._is_compiling = getattr(getattr(torch, "compiler", None), "is_compiling", bool)
        frames = getattr(getattr(torch._C, "_dynamo", None), "eval_frame", None)
        self._frame_hook = getattr(frames, "get_eval_frame_callback", bool)

    def compiling(self) -> bool:
        """Also between a compiled function's graphs, where any frame of ours could be compiled."""
        return bool(self._is_compiling() or self._frame_hook())

    def tracing(self) -> bool:
        torch = self.module
        if torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing():
            RECORDER.blind_spot("what CUDA graphs replay")  # no copy to the host is allowed there
            return True
        symbolic = sys.modules.get("torch.fx._symbolic_trace")
        return bool(torch.jit.is_tracing() or getattr(symbolic, "_is_fx_tracing_flag", False))

    def in_backward_pass(self) -> bool:
        return bool(self.module._C._current_graph_task_id() != -1)

    def learning(self) -> bool:
        return bool(self.module.is_grad_enabled())

    def named_layers(self, model: Any) -> Iterable[tuple[str, Any]]:
        return ((name.replace("._orig_mod", ""), layer) for name, layer in model.named_modules())

    def unwrapped(self, layer: Any) -> Any:
        while attribute := WRAPPERS.get(type(layer).__name__):
            layer = getattr(layer, attribute)
        return layer

    def hides_layers(self, layer: Any) -> str:
        for inner in layer.modules():
            if type(inner).__name__ == "OptimizedModule" or vars(inner).get("_compiled_call_impl"):
                return "torch.compile"
            if isinstance(inner, self.module.jit.ScriptModule):
                return "TorchScript"
            if type(inner).__name__ == "DataParallel" and len(inner.device_ids) > 1:
                return "DataParallel"
        return ""

    def is_trainable(self, parameter: Any) -> bool:
        return bool(parameter.requires_grad)

    def gradient(self, parameter: Any) -> Any:
        return parameter.grad

    def dtype(self, tensor: Any) -> str:
        return str(tensor.dtype)[len("torch.") :]

    def plain(self, tensor: Any) -> Any:
        torch = self.module
        if type(tensor) not in self._plain_types:
            tensor = getattr(tensor, "_local_tensor", tensor)  # this rank's shard
            if type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
                raise Unreadable
            tensor = torch.Tensor.as_subclass(tensor, torch.Tensor)
        if tensor.is_meta or tensor.is_nested:
            raise Unreadable
        tensor = tensor.detach()
        if tensor.layout is not torch.strided:
            if tensor.numel() <= MAX_DENSIFIED or tensor.is_mkldnn:
                tensor = tensor.to_dense()
            else:
                tensor = (tensor.coalesce() if tensor.is_sparse else tensor).values()
        if tensor.is_quantized:
            tensor = tensor.dequantize()
        elif tensor.is_complex():
            tensor = torch.view_as_real(tensor.resolve_conj())
        elif tensor.is_floating_point() and tensor.element_size() == 1:
            tensor = tensor.float()
        return tensor.contiguous()

    def simple_length(self, tensor: Any) -> int:
        torch = self.module
        is_simple = (
            type(tensor) in self._plain_types
            and tensor.dtype is torch.float32
            and tensor.layout is torch.strided
            and self.on_host(tensor)
            and not tensor.is_nested
            and tensor.is_contiguous()
        )
        return int(tensor.numel()) if is_simple and tensor.data_ptr() else 0

    def device(self, plain: Any) -> str:
        return str(plain.device)

    def norms(self, flats: Sequence[Any]) -> Any:
        torch = self.module
        if all(flat.dtype is torch.float32 for flat in flats):
            return torch.stack(torch._foreach_norm(list(flats)))  # one kernel for all
        return super().norms(flats)

    def on_host(self, plain: Any) -> bool:
        return bool(plain.is_cpu)

    def to_host(self, plain: Any) -> Any:
        return plain.cpu()

    def as_float32(self, plain: Any) -> Any:
        return plain.float()

    def like(self, plain: Any, values: np.ndarray) -> Any:
        return self.module.as_tensor(values, device=plain.device)

    def multiply(self, parameter: Any, factors: np.ndarray) -> None:
        values = getattr(parameter, "_local_tensor", parameter).data
        values.mul_(self.like(values, factors))


def _parameters(optimiser: Any) -> list[Any]:
    return [p for group in optimiser.param_groups for p in group["params"] if p.requires_grad]


def _settings(optimiser: Any) -> dict[str, Any]:
    return {
        f"{name} in group {number}" if number else name: value
        for number, group in enumerate(optimiser.param_groups)
        for name, value in group.items()
        if name not in ("params", "param_names", "initial_lr")
    }


def watch_export(module: Any) -> None:
    """PyTorch may import these modules before it is itself complete."""

    def wrapper_of(original: Any) -> Any:
        def export(*args: Any, **kwargs: Any) -> Any:
            watched = _watchers[0].exporter(original) if _watchers else original
            return watched(*args, **kwargs)

        return export

    _patches.wrap(module, "export", wrapper_of)


def _note_compiled_functions(original: Any) -> Any:
    def compile(model: Any = None, *args: Any, **kwargs: Any) -> Any:
        caller = sys._getframe(1).f_globals.get("__name__", "")
        is_function = model is not None and not hasattr(model, "named_modules")
        if is_function and not caller.startswith("torch."):
            with RECORDER.guard:
                name = getattr(model, "__name__", type(model).__name__)
                RECORDER.blind_spot(f"the models inside {name}, which torch.compile hides")
        return original(model, *args, **kwargs)

    return compile


def watch(torch: Any) -> None:
    framework = FRAMEWORKS["torch"] = Torch(torch)
    calls = CallWatcher(framework, RECORDER)
    _watchers.append(calls)
    calls.install(_patches)
    calls.models.install(_patches, ("load_state_dict",))
    for name in ("trace", "save"):
        _patches.wrap(torch.jit, name, calls.exporter)
    _patches.wrap(torch, "compile", _note_compiled_functions)

    steps = StepWatcher(calls)
    _patches.wrap(torch.autograd, "backward", steps.backward)
    optimiser = torch.optim.Optimizer
    _patches.after(optimiser, "__init__", steps.note_optimiser)
    scaler = getattr(torch.amp, "GradScaler", None) or torch.cuda.amp.GradScaler
    _patches.after(scaler, "scale", steps.note_loss_scaler)
    # PyTorch passes each class's `step` through this function, as it makes its first instance.
    hooked = optimiser.profile_hook_step
    stepper = steps.stepper(_parameters, _settings)
    optimiser.profile_hook_step = staticmethod(
        lambda step: functools.wraps(step)(stepper(hooked(step)))
    )

    loaders = torch.utils.data.dataloader
    LoaderWatcher(RECORDER).install(_patches, loaders.DataLoader, [loaders._BaseDataLoaderIter])
    attach(calls)
