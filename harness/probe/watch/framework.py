"""What the watchers need to know of PyTorch or Paddle."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from .memory import memory_at

MAX_DENSIFIED = 1 << 20  # a larger sparse tensor is measured by the values that it stores


class Unreadable(Exception):
    """A tensor has no values to read, as under vmap or on the meta device."""


def _memory_of(tensor: Any, count: int, dtype: str) -> np.ndarray:
    if not (address := tensor.data_ptr()):
        raise Unreadable
    if dtype != "bfloat16":
        return memory_at(address, count, dtype, tensor)
    halves = memory_at(address, count, "uint16", tensor)
    return np.asarray(np.left_shift(halves, 16, dtype=np.uint32)).view(np.float32)


class Framework(ABC):
    module: Any
    layer_class: Any
    children_attribute: str

    def compiling(self) -> bool:
        """It is asked before all else, as a compiler follows our code too."""
        return False

    @abstractmethod
    def tracing(self) -> bool:
        """Whether tensors stand for values that a graph will compute later."""

    def in_backward_pass(self) -> bool:
        return False

    @abstractmethod
    def learning(self) -> bool:
        """Whether gradients are being recorded."""

    def children(self, layer: Any) -> Iterable[Any]:
        named = vars(layer).get(self.children_attribute, {})
        return (child for child in named.values() if child is not None)

    @abstractmethod
    def named_layers(self, model: Any) -> Iterable[tuple[str, Any]]:
        """The model itself comes first."""

    @abstractmethod
    def unwrapped(self, layer: Any) -> Any:
        """The model inside wrappers that only compile or distribute it."""

    def is_placeholder(self, tensor: Any) -> bool:
        """Whether the framework has made this weight or buffer, and given it no values."""
        return False

    @abstractmethod
    def hides_layers(self, layer: Any) -> str:
        """What keeps the layers of this call from the probe, if anything does."""

    @abstractmethod
    def is_trainable(self, parameter: Any) -> bool: ...

    @abstractmethod
    def gradient(self, parameter: Any) -> Any: ...

    @abstractmethod
    def dtype(self, tensor: Any) -> str: ...

    @abstractmethod
    def plain(self, tensor: Any) -> Any:
        """A dense, real, contiguous tensor with this process's share of the values."""

    @abstractmethod
    def simple_length(self, tensor: Any) -> int:
        """The count of its values if they are float32 and lie in a row on the host; else 0."""

    @abstractmethod
    def device(self, plain: Any) -> str: ...

    def norms(self, flats: Sequence[Any]) -> Any:
        """As one float32 tensor."""
        return self.module.concat([self.as_float32(flat).norm().reshape([1]) for flat in flats])

    @abstractmethod
    def on_host(self, plain: Any) -> bool: ...

    @abstractmethod
    def to_host(self, plain: Any) -> Any: ...

    @abstractmethod
    def as_float32(self, plain: Any) -> Any: ...

    @abstractmethod
    def like(self, plain: Any, values: np.ndarray) -> Any:
        """The values, on the tensor's device."""

    @abstractmethod
    def multiply(self, parameter: Any, factors: np.ndarray) -> None:
        """In place, and unseen by autograd."""

    def host_values(self, plain: Any) -> np.ndarray:
        """Flat. It may be the tensor's own memory, so it must not be written to."""
        tensor = plain if self.on_host(plain) else self.to_host(plain)
        count = math.prod(tensor.shape)
        return _memory_of(tensor, count, self.dtype(tensor)) if count else np.zeros(0, np.float32)
