"""What the observers need to know of PyTorch or Paddle, beyond what the watchers do."""

from __future__ import annotations

import pickle
import sys
from abc import ABC, abstractmethod
from contextlib import contextmanager, nullcontext
from typing import Any, Iterator

from ..watch.identity import IdentityMap
from .notebook import around


class Library(ABC):
    name: str
    state_loaders: tuple[str, ...]  # methods of layers and of optimisers
    optimiser_class: Any
    schedule_class: Any
    scaler_class: Any
    loader_class: Any
    fetcher_classes: tuple[Any, Any]  # for data sets with indices, and for streams

    def __init__(self, module: Any) -> None:
        self.module = module
        self.inherited: IdentityMap[bool] = IdentityMap()  # parameters that were loaded
        self.optimisers: IdentityMap[bool] = IdentityMap()
        self.schedules: IdentityMap[Any] = IdentityMap()  # each with its observation
        around(self.optimiser_class, ["__init__"], "optimisers", after=self._add_optimiser)

    def _add_optimiser(self, _: Any, __: Any, optimiser: Any, /, *args: Any, **kwargs: Any) -> None:
        self.optimisers.set(optimiser, True)

    @abstractmethod
    def parameters_of(self, optimiser: Any) -> list[Any]: ...

    @abstractmethod
    def has_gradient(self, parameter: Any) -> bool: ...

    @abstractmethod
    def rate_of(self, optimiser: Any) -> float: ...

    @abstractmethod
    def has_moments(self, optimiser: Any) -> bool: ...

    @abstractmethod
    def schedules_of(self, optimiser: Any) -> list[Any]:
        """Those whose position decides the rate."""

    @abstractmethod
    def scheduled_rate(self, schedule: Any) -> str: ...

    @abstractmethod
    def loss_scale(self, scaler: Any) -> float: ...

    @abstractmethod
    def random_state(self) -> bytes:
        """Of the default generators."""

    @abstractmethod
    def worker_number(self) -> int:
        """Within its loader; -1 outside a worker."""

    @abstractmethod
    def has_living_workers(self, loader: Any) -> bool: ...

    @abstractmethod
    def tensor(self, array: Any, beside: Any) -> Any: ...

    @abstractmethod
    def leaving_no_mark(self) -> Any:
        """A context without gradients, after which random numbers and names go on as before."""


class TorchLibrary(Library):
    name = "torch"
    state_loaders = ("load_state_dict",)

    def __init__(self, torch: Any) -> None:
        schedules = torch.optim.lr_scheduler
        fetch = torch.utils.data._utils.fetch
        self.optimiser_class = torch.optim.Optimizer
        self.schedule_class = getattr(schedules, "LRScheduler", schedules._LRScheduler)
        self.scaler_class = getattr(torch.amp, "GradScaler", None) or torch.cuda.amp.GradScaler
        self.loader_class = torch.utils.data.DataLoader
        self.fetcher_classes = fetch._MapDatasetFetcher, fetch._IterableDatasetFetcher
        super().__init__(torch)

    def parameters_of(self, optimiser: Any) -> list[Any]:
        return [parameter for group in optimiser.param_groups for parameter in group["params"]]

    def has_gradient(self, parameter: Any) -> bool:
        return parameter.is_leaf and parameter.grad is not None

    def rate_of(self, optimiser: Any) -> float:
        return float(optimiser.param_groups[0].get("lr") or 0)

    def has_moments(self, optimiser: Any) -> bool:
        return any(optimiser.state.get(one) for one in self.parameters_of(optimiser))

    def schedules_of(self, optimiser: Any) -> list[Any]:
        relative = ("ExponentialLR", "ReduceLROnPlateau", "MultiplicativeLR")
        return [
            one
            for one in self.schedules.objects()
            if getattr(one, "optimizer", None) is optimiser and type(one).__name__ not in relative
        ]

    def scheduled_rate(self, schedule: Any) -> str:
        return repr(getattr(schedule, "_last_lr", None))

    def loss_scale(self, scaler: Any) -> float:
        return float(scaler.get_scale())

    def random_state(self) -> bytes:
        torch = self.module
        states = [torch.get_rng_state()]
        if torch.cuda.is_initialized():
            states.append(torch.cuda.get_rng_state())
        return b"".join(bytes(state.tolist()) for state in states)

    def worker_number(self) -> int:
        return int(getattr(self.module.utils.data.get_worker_info(), "id", -1))

    def has_living_workers(self, loader: Any) -> bool:
        return bool(loader.persistent_workers and loader._iterator is not None)

    def tensor(self, array: Any, beside: Any) -> Any:
        return self.module.tensor(array, device=beside.device)

    @contextmanager
    def leaving_no_mark(self) -> Iterator[None]:
        torch = self.module
        devices = [torch.cuda.current_device()] if torch.cuda.is_initialized() else []
        with torch.random.fork_rng(devices), torch.no_grad():
            yield


class PaddleLibrary(Library):
    name = "paddle"
    state_loaders = ("set_state_dict", "set_dict", "load_dict", "load_state_dict")

    def __init__(self, paddle: Any) -> None:
        fetch = sys.modules["paddle.io.dataloader.fetcher"]
        self.optimiser_class = paddle.optimizer.Optimizer
        self.schedule_class = paddle.optimizer.lr.LRScheduler
        self.scaler_class = paddle.amp.GradScaler
        self.loader_class = paddle.io.DataLoader
        self.fetcher_classes = fetch._MapDatasetFetcher, fetch._IterableDatasetFetcher
        super().__init__(paddle)

    def parameters_of(self, optimiser: Any) -> list[Any]:
        listed = optimiser._parameter_list or []
        groups = (entry["params"] if isinstance(entry, dict) else [entry] for entry in listed)
        return [parameter for group in groups for parameter in group]

    def has_gradient(self, parameter: Any) -> bool:
        return parameter._grad_ivar() is not None

    def rate_of(self, optimiser: Any) -> float:
        return float(optimiser.get_lr())

    def has_moments(self, optimiser: Any) -> bool:
        return bool(optimiser._accumulators or optimiser._accumulators_holder)

    def schedules_of(self, optimiser: Any) -> list[Any]:
        rate = optimiser._learning_rate
        return [rate] if isinstance(rate, self.schedule_class) else []

    def scheduled_rate(self, schedule: Any) -> str:
        return repr(getattr(schedule, "last_lr", None))

    def loss_scale(self, scaler: Any) -> float:
        return float(scaler._scale) if scaler._enable else 1.0

    def random_state(self) -> bytes:
        device = "cpu" if self.worker_number() >= 0 else None  # a fork must not touch the GPU
        return pickle.dumps(self.module.get_rng_state(device))

    def worker_number(self) -> int:
        return int(getattr(self.module.io.get_worker_info(), "id", -1))

    def has_living_workers(self, loader: Any) -> bool:
        return bool(loader._persistent_workers and loader.num_workers and loader._iterator)

    def tensor(self, array: Any, beside: Any) -> Any:
        return self.module.to_tensor(array, place=beside.place)

    @contextmanager
    def leaving_no_mark(self) -> Iterator[None]:
        paddle = self.module
        state = paddle.get_rng_state()
        # PaddleOCR exports in static mode, to get the old format from Paddle 3.
        eager = nullcontext() if paddle.in_dynamic_mode() else paddle.base.dygraph.guard()
        try:
            with eager, paddle.no_grad(), paddle.utils.unique_name.guard():
                yield
        finally:
            paddle.set_rng_state(state)
