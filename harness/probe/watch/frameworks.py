"""Where the watchers attach to PyTorch and to Paddle."""

from __future__ import annotations

import functools
import sys
from typing import Any

from .engines import watch_paddle_inference
from .layers import Framework, LayerWatcher
from .optimisers import StepWatcher
from .trace import TRACE

PADDLE_SETTINGS = ("_beta1", "_beta2", "_epsilon", "_momentum", "_rho", "_weight_decay")

_watchers: dict[str, LayerWatcher] = {}


def _watch_exports(module: Any, names: tuple[str, ...], framework: str) -> None:
    def watched(original: Any) -> Any:
        @functools.wraps(original)
        def export(*args: Any, **kwargs: Any) -> Any:
            if framework not in _watchers:  # the framework is still being imported
                return original(*args, **kwargs)
            with _watchers[framework].exporting(next(iter((*args, *kwargs.values())), None)):
                return original(*args, **kwargs)

        return export

    for name in names:
        if hasattr(module, name):
            setattr(module, name, watched(getattr(module, name)))


def torch_framework(torch: Any) -> Framework:
    def assign(parameter: Any, values: Any) -> None:
        parameter.data.copy_(torch.from_numpy(values))

    def tracing() -> bool:
        symbolic = sys.modules.get("torch.fx._symbolic_trace")
        return bool(torch.jit.is_tracing() or getattr(symbolic, "_is_fx_tracing_flag", False))

    return Framework(
        torch.nn.Module,
        lambda layer: filter(None.__ne__, vars(layer).get("_modules", {}).values()),
        lambda layer: layer.named_modules(),
        getattr(getattr(torch, "compiler", None), "is_compiling", lambda: False),
        tracing,
        assign,
    )


def watch_torch_export(module: Any) -> None:
    _watch_exports(module, ("export",), "torch")


def watch_torch(torch: Any) -> None:
    layers = _watchers["torch"] = LayerWatcher(torch_framework(torch), TRACE)
    layers.install()
    _watch_exports(torch.jit, ("trace", "save"), "torch")
    steps = StepWatcher(layers)
    steps.watch_backward(torch.autograd)

    def parameters(optimiser: Any) -> list[Any]:
        return [parameter for group in optimiser.param_groups for parameter in group["params"]]

    def before(optimiser: Any, *_: Any) -> None:
        if not layers.framework.compiling() and steps.wants(optimiser):
            steps.before_step(parameters(optimiser))

    def after(optimiser: Any, *_: Any) -> None:
        if not layers.framework.compiling() and steps.wants(optimiser):
            settings = {
                f"{name} in group {number}" if number else name: value
                for number, group in enumerate(optimiser.param_groups)
                for name, value in group.items()
                if name not in ("params", "param_names")
            }
            steps.after_step(optimiser, parameters(optimiser), settings)

    hooks = sys.modules["torch.optim.optimizer"]
    hooks.register_optimizer_step_pre_hook(before)
    hooks.register_optimizer_step_post_hook(after)


def paddle_framework(paddle: Any) -> Framework:
    return Framework(
        paddle.nn.Layer,
        lambda layer: filter(None.__ne__, vars(layer).get("_sub_layers", {}).values()),
        lambda layer: layer.named_sublayers(include_self=True),
        lambda: False,
        lambda: not paddle.in_dynamic_mode(),
        lambda parameter, values: parameter.set_value(values),
    )


def _paddle_settings(optimiser: Any) -> dict[str, Any]:
    settings = {"lr": optimiser.get_lr()}
    settings.update({name[1:]: getattr(optimiser, name, None) for name in PADDLE_SETTINGS})
    settings["regularisation"] = getattr(getattr(optimiser, "regularization", None), "_coeff", None)
    return settings


def _watch_paddle_steps(paddle: Any, steps: StepWatcher) -> None:
    """Subclasses override `step`, and `minimize` does without it."""
    stepping: list[Any] = []

    def watched(original: Any) -> Any:
        @functools.wraps(original)
        def step(optimiser: Any, /, *args: Any, **kwargs: Any) -> Any:
            if stepping or not steps.wants(optimiser) or not paddle.in_dynamic_mode():
                return original(optimiser, *args, **kwargs)
            listed = optimiser._parameter_list or []
            parameters = [p for e in listed for p in (e["params"] if isinstance(e, dict) else [e])]
            parameters = [parameter for parameter in parameters if not parameter.stop_gradient]
            steps.before_step(parameters)
            stepping.append(optimiser)
            try:
                result = original(optimiser, *args, **kwargs)
            finally:
                stepping.clear()
            with steps.trace.writing():
                steps.after_step(optimiser, parameters, _paddle_settings(optimiser))
            return result

        return step

    def watch_class(kind: Any) -> None:
        for name in vars(kind).keys() & {"step", "minimize"}:
            setattr(kind, name, watched(vars(kind)[name]))
        for subclass in kind.__subclasses__():
            watch_class(subclass)

    watch_class(paddle.optimizer.Optimizer)
    paddle.optimizer.Optimizer.__init_subclass__ = classmethod(watch_class)


def watch_paddle(paddle: Any) -> None:
    layers = _watchers["paddle"] = LayerWatcher(paddle_framework(paddle), TRACE)
    layers.install()
    _watch_exports(paddle.jit, ("save",), "paddle")
    steps = StepWatcher(layers)
    steps.watch_backward(paddle.Tensor)
    _watch_paddle_steps(paddle, steps)
    watch_paddle_inference(paddle)
