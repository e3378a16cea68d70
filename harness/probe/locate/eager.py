"""An eager model's values: the result of each operator, with the layer that it ran in.

The framework is changed for good, so this runs only in a process that is thrown away.
"""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from importlib import import_module
from types import BuiltinFunctionType
from typing import Any, Callable

from ..values import framework_of
from ..watch.framework import Framework
from ..watch.measuring import arrays_in
from . import Listing
from .flow import Flow, as_array, fingerprint_of

_ARITHMETIC = ("add", "sub", "mul", "truediv", "div", "floordiv", "mod", "pow", "matmul")
_OTHER_METHODS = ("neg", "getitem", "gt", "ge", "lt", "le", "eq", "ne", "and", "or", "invert")
PADDLE_METHODS = (
    *(f"__{side}{name}__" for name in _ARITHMETIC for side in ("", "r")),
    *(f"__{name}__" for name in _OTHER_METHODS),
    "astype",
)


@dataclass
class _Running:
    name: str
    layer_class: str
    use: int
    first: int  # the place of the first value that it may compute
    is_leaf: bool = True


class _Follower:
    """A tensor's key is its content, which stays true through views and in-place operators."""

    def __init__(self, names: dict[int, str]) -> None:
        self.names = names
        self.flow = Flow()
        self.running: list[_Running] = []
        self.uses: Counter[str] = Counter()
        self.is_busy = False
        self.memory: dict[Hashable, int] = {}  # the value that each address last held
        self.constants: set[Hashable] = set()

    @contextmanager
    def busy(self) -> Iterator[None]:
        """Operators that run meanwhile are our own, or parts of one that is being followed."""
        before, self.is_busy = self.is_busy, True
        try:
            yield
        finally:
            self.is_busy = before

    def _tensors(self, value: Any) -> Iterator[tuple[Hashable, Hashable, Any]]:
        """Each one's key, address and values."""
        for _, tensor in arrays_in(value):
            if framework_of(tensor) and "Param" not in type(tensor).__name__:
                try:
                    array = as_array(tensor)
                    key = array.shape, *fingerprint_of(array)
                    address = tensor.data_ptr(), array.shape
                except Exception:  # it holds nothing, or nothing that can be read
                    continue
                yield key, address, array

    def add(self, value: Any, op: str, parents: list[int]) -> None:
        for key, address, array in self._tensors(value):
            self._add(key, address, array, op, parents)

    def _add(self, key: Any, address: Any, array: Any, op: str, parents: list[int]) -> None:
        layer = self.running[-1] if self.running else _Running("", "", 1, 0)
        self.flow.add(key, array, op, parents, layer.name)
        if key in self.flow.places:
            self.memory[address] = self.flow.places[key]
            self.flow.values[-1].layer_class = layer.layer_class
            self.flow.values[-1].use = layer.use
        else:
            self.memory.pop(address, None)
            self.constants.add(key)

    def places_of(self, value: Any, unseen_op: str = "") -> list[int]:
        """`unseen_op` stands for whatever made a tensor that is new to us, as through NumPy."""
        keys = []
        for key, address, array in self._tensors(value):
            keys.append(key)
            if key not in self.flow.places and key not in self.constants:
                latest = len(self.flow.values) - 1
                if address in self.memory:
                    self._add(key, address, array, "assignment", [self.memory[address], latest])
                elif unseen_op:
                    self._add(key, address, array, unseen_op, [latest])
        return self.flow.parents(keys)

    def operator(self, name: str, function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        if self.is_busy:
            return function(*args, **kwargs)
        with self.busy():
            parents = self.places_of([args, kwargs])
            result = function(*args, **kwargs)
            self.add(result, name.strip("_"), parents)
        return result

    def layer(self, layer: Any, function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        name = self.names.get(id(layer))
        if not name or self.is_busy:
            return function(layer, *args, **kwargs)
        with self.busy():
            parents = self.places_of(args[:1], "a computation outside the framework")
        self.uses[name] += 1
        if self.running:
            self.running[-1].is_leaf = False
        running = _Running(name, type(layer).__name__, self.uses[name], len(self.flow.values))
        self.running.append(running)
        output = function(layer, *args, **kwargs)
        if running.is_leaf:
            with self.busy():
                if max(self.places_of(output), default=-1) < running.first:  # as in dropout
                    self.add(output, running.layer_class, parents)
            for value in self.flow.values[running.first :]:
                value.in_leaf = True
        self.running.pop()
        return output


def _follow_torch(torch: Any, follower: _Follower, stack: ExitStack) -> None:
    def dispatch(_: Any, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return follower.operator(op.overloadpacket.__name__, op, args, kwargs or {})

    # Fused attention would hide the steps that a graph has.
    with suppress(AttributeError, ImportError):
        torch.backends.mha.set_fastpath_enabled(False)
        attention = import_module("torch.nn.attention")
        stack.enter_context(attention.sdpa_kernel(attention.SDPBackend.MATH))
    base = import_module("torch.utils._python_dispatch").TorchDispatchMode
    # Unless it is told not to, PyTorch imports its compiler for a mode, which takes seconds.
    members = {"__torch_dispatch__": dispatch, "_should_skip_dynamo": classmethod(lambda _: False)}
    stack.enter_context(type("Following", (base,), members)())


def _follow_paddle(paddle: Any, follower: _Follower, stack: ExitStack) -> None:
    def followed(name: str, function: Any) -> Any:
        return lambda *args, **kwargs: follower.operator(name, function, args, kwargs)

    paddle.jit.enable_to_static(False)
    operators = {
        id(function): followed(name, function)
        for module in (paddle._C_ops, paddle._legacy_C_ops)
        for name, function in vars(module).items()
        if isinstance(function, BuiltinFunctionType)
    }
    for module in list(sys.modules.values()):  # many have imported an operator by its name
        fields = getattr(module, "__dict__", {})
        for name, value in list(fields.items()):
            if id(value) in operators:
                fields[name] = operators[id(value)]
    methods = {*PADDLE_METHODS, *vars(paddle._C_ops)} & vars(paddle.Tensor).keys()
    for name in methods:
        method = vars(paddle.Tensor)[name]
        if callable(method) and (name in PADDLE_METHODS or not name.startswith("_")):
            setattr(paddle.Tensor, name, followed(name, method))


def list_model(framework: Framework, model: Any, args: Any, kwargs: Any) -> Listing:
    follower = _Follower({id(layer): name for name, layer in framework.named_layers(model)})
    follower.add([args, kwargs], "", [])
    for _, buffer in model.named_buffers():
        follower.add(buffer, "buffer", [])
    call = framework.layer_class.__call__
    framework.layer_class.__call__ = lambda layer, /, *a, **k: follower.layer(layer, call, a, k)
    follow = _follow_torch if framework.module.__name__ == "torch" else _follow_paddle
    with ExitStack() as stack:
        stack.enter_context(framework.module.no_grad())
        follow(framework.module, follower, stack)
        output = model(*args, **kwargs)
    with follower.busy():
        outputs = follower.places_of(output, "a computation outside the framework")
    follower.is_busy = True
    return Listing(follower.flow.values, outputs)
