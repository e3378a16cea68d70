"""A plain training that knows nothing of the harness: training.py FRAMEWORK MODEL STEPS"""

import sys
import time
from importlib import import_module
from typing import Any

import numpy as np

CLASSES = 10
SAMPLES = 512
EVALUATIONS = 4
# The shape of a sample, the batch, and the widths of the convolutions or linear layers.
MODELS = {
    "tiny": ((64,), 32, (64, 64)),
    "small": ((3, 16, 16), 32, (16, 32)),
    "large": ((3, 32, 32), 32, (64, 128, 256, 256)),
    "100M": ((1024,), 8, (2048,) * 25),
}


def network(nn: Any, shape: tuple[int, ...], widths: tuple[int, ...], is_torch: bool) -> Any:
    def image_layer(name: str) -> Any:
        return getattr(nn, name + ("2d" if is_torch else "2D"))

    layers = []
    for before, after in zip((shape[0], *widths), widths, strict=False):
        if len(shape) == 1:
            layers += [nn.Linear(before, after), nn.LayerNorm(after), nn.ReLU()]
        else:
            layers += [image_layer("Conv")(before, after, 3, padding=1)]
            layers += [image_layer("BatchNorm")(after), nn.ReLU(), image_layer("MaxPool")(2)]
    places = 1 if len(shape) == 1 else (shape[1] >> len(widths)) ** 2
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(widths[-1] * places, CLASSES))


def main(name: str, model_name: str, steps: int) -> None:
    framework = import_module(name)
    is_torch = name == "torch"
    shape, batch, widths = MODELS[model_name]
    (framework.manual_seed if is_torch else framework.seed)(1)
    tensor = framework.tensor if is_torch else framework.to_tensor
    random = np.random.default_rng(0)
    labels = random.integers(0, CLASSES, SAMPLES)
    inputs = (
        random.normal(size=(SAMPLES, *shape)) + random.normal(size=(CLASSES, *shape))[labels] / 8
    )
    inputs = inputs.astype(np.float32)
    model = network(framework.nn, shape, widths, is_torch)
    optimisers = framework.optim if is_torch else framework.optimizer
    # With no moments in memory, what watching adds to it shows most.
    kind = optimisers.SGD if model_name == "100M" else optimisers.AdamW
    parameters = model.parameters()
    optimiser = kind(parameters, 1e-3) if is_torch else kind(1e-3, parameters=parameters)
    criterion = framework.nn.CrossEntropyLoss()
    began = time.perf_counter()
    for step in range(1, steps + 1):
        chosen = random.integers(batch, SAMPLES, batch)
        noise = random.random(shape, np.float32)
        loss = criterion(model(tensor(inputs[chosen] + noise)), tensor(labels[chosen]))
        loss.backward()
        optimiser.step()
        (optimiser.zero_grad if is_torch else optimiser.clear_grad)()
        if step == steps or not step % max(steps // EVALUATIONS, 1):
            model.eval()
            with framework.no_grad():
                answers = model(tensor(inputs[:batch])).argmax(-1).numpy()
            model.train()
            accuracy = (answers == labels[:batch]).mean()
            print(f"step {step} loss {loss.item():.4f} acc {accuracy:.4f}")
    print(f"the steps took {time.perf_counter() - began:.3f} s")


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]))
