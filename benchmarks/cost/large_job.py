"""A Paddle program that is large in one way: large_job.py WAY SIZE"""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import paddle

WIDTH = 4
LINES_AT_ONCE = 1000


def train(steps: int, layers: int = 1) -> list[float]:
    """Returns the trained model's scores."""
    paddle.seed(1)
    model = paddle.nn.Sequential(*(paddle.nn.Linear(WIDTH, WIDTH) for _ in range(layers)))
    for layer in model:  # so that a deep one neither fades nor overflows
        layer.weight.set_value(paddle.eye(WIDTH) + layer.weight / layers)
    optimiser = paddle.optimizer.SGD(1e-2 / layers, model.parameters())
    inputs = paddle.rand([8, WIDTH]) + int(os.environ.get("PART", 0))
    for _ in range(steps):
        loss = (model(inputs) - inputs.sin()).square().mean()
        loss.backward()
        optimiser.step()
        optimiser.clear_grad()
    print(f"loss {loss.item():.5f}")
    model.eval()
    return list(model(inputs).flatten().tolist())


def write_log(size: int) -> None:
    scores = train(5)
    lines = [
        f"sample {n}: score {scores[n % len(scores)]:.5f}, in the part that is being read now\n"
        for n in range(LINES_AT_ONCE)
    ]
    block = "".join(lines)
    for _ in range(size // len(block)):
        sys.stdout.write(block)


def write_files(count: int) -> None:
    scores = train(5)
    Path("answers").mkdir(exist_ok=True)
    for n in range(count):
        score = round(scores[n % len(scores)], 5)
        path = Path(f"answers/{n}.json" if n % 2 else f"answers/{n}.txt")
        path.write_text(json.dumps({"score": score}) if n % 2 else f"score {score}\n")


def start_processes(count: int) -> None:
    command = [sys.executable, __file__, "steps", "300"]
    parts = [subprocess.Popen(command, env=os.environ | {"PART": str(n)}) for n in range(count)]
    sys.exit(max(part.wait() for part in parts))


WAYS: dict[str, Callable[[int], object]] = {
    "steps": train,
    "layers": lambda layers: train(5, layers),
    "processes": start_processes,
    "log": write_log,
    "files": write_files,
}

if __name__ == "__main__":
    WAYS[sys.argv[1]](int(sys.argv[2]))
