"""This process's place among those that `paddle.distributed.launch` started."""

import logging
import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeVar

from rscan.runtime import start_paddle

Shared = TypeVar("Shared")


@dataclass(frozen=True)
class Ranks:
    rank: int = 0
    count: int = 1

    @property
    def writes(self) -> bool:
        return self.rank == 0

    def gather(self, mine: Shared) -> list[Shared]:
        import paddle.distributed

        everyone: list[Shared] = []
        paddle.distributed.all_gather_object(everyone, mine)
        return everyone

    def wait_for_all(self) -> None:
        if self.count > 1:
            self.gather(None)

    def broadcast(self, tensors: Iterable[Any]) -> None:
        """Give every rank the first one's values."""
        import paddle.distributed

        for tensor in tensors if self.count > 1 else ():
            paddle.distributed.broadcast(tensor, src=0)

    def summed(self, tensor: Any) -> Any:
        import paddle.distributed

        paddle.distributed.all_reduce(tensor)
        return tensor


def join_ranks(gpu: bool | None) -> Ranks:
    ranks = Ranks(*(int(os.environ.get(name, default)) for name, default in _VARIABLES))
    if ranks.count > 1:
        if not start_paddle(gpu):
            os.environ["PADDLE_DISTRI_BACKEND"] = "gloo"
        import paddle.distributed

        paddle.distributed.init_parallel_env()
    if not ranks.writes:
        logging.getLogger("rscan").setLevel(logging.WARNING)
    return ranks


_VARIABLES = (("PADDLE_TRAINER_ID", 0), ("PADDLE_TRAINERS_NUM", 1))
