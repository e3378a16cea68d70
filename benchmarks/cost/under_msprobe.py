"""The training, with msprobe's statistics of each module at each step. It needs lines of code."""

import sys
from importlib import import_module
from typing import Any

training: Any = import_module("training")
debugger = import_module("msprobe.pytorch").PrecisionDebugger(
    task="statistics", level="L0", dump_path="dump"
)
plain_network = training.network


def network(*args: Any) -> Any:
    model = plain_network(*args)

    def next_step(*_: Any) -> None:
        debugger.stop()
        debugger.step()
        debugger.start(model)

    import_module("torch.optim.optimizer").register_optimizer_step_post_hook(next_step)
    debugger.start(model)
    return model


training.network = network
training.main(sys.argv[1], sys.argv[2], int(sys.argv[3]))
debugger.stop()
