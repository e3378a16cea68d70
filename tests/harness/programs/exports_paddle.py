"""`export` writes a graph as PaddleOCR does, `eager` runs the model, and `serve` runs the graph."""

import atexit
import os
import sys

import numpy as np
import paddle
from paddle import nn

WAY = sys.argv[1]
FAULT = os.environ.get("FAULT")
X = np.random.RandomState(0).randn(4, 3, 8, 8).astype("f4")


class Gate(nn.Layer):
    def forward(self, x):
        is_converted_wrongly = FAULT in ("slope", "hidden") and not paddle.in_dynamic_mode()
        return nn.functional.hardsigmoid(x, slope=0.2 if is_converted_wrongly else 1 / 6)


class Net(nn.Layer):
    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2D(3, 8, 3), nn.BatchNorm2D(8), nn.Hardswish())
        self.rnn = nn.LSTM(8, 8)
        self.gate = Gate()
        self.head = nn.Linear(8, 5)

    def forward(self, inputs):
        image, scale = inputs
        left, right = paddle.split(self.stem(image), 2, axis=1)
        x = paddle.concat([right, left], axis=1).mean(2).transpose([0, 2, 1])
        x = self.rnn(x)[0] * scale.reshape([-1, 1, 1])
        return self.head(x * self.gate(x))


paddle.seed(0)
SCALE = np.arange(1, 5, dtype="f4") * 4
if WAY == "serve":
    graph = "net.json" if paddle.__version__ >= "3" else "net.pdmodel"
    config = paddle.inference.Config(graph, "net.pdiparams")
    config.disable_glog_info()
    predictor = paddle.inference.create_predictor(config)
    for name, array in {"image": X[1:], "scale": SCALE[1:]}.items():
        predictor.get_input_handle(name).copy_from_cpu(array)
    predictor.run()
else:
    net = Net()
    net.eval()
    if FAULT == "weights":
        net.head.bias.set_value(net.head.bias + 1)
    if FAULT in ("flat", "hidden"):
        net.head.weight.set_value(net.head.weight * 1e-6)
        net.head.bias.set_value(net.head.bias + 1)
if WAY == "eager":
    net([paddle.to_tensor(X), paddle.to_tensor(SCALE)])
elif WAY == "export":
    shapes = {"image": [None, 3, None, None], "scale": [None]}
    specs = [paddle.static.InputSpec(shape, name=name) for name, shape in shapes.items()]
    paddle.jit.save(paddle.jit.to_static(net, [specs], full_graph=True), "net")
    assert "StaticFunction" in type(net.forward).__name__

atexit._run_exitfuncs()
os._exit(0)  # taking a framework apart would cost more than the program does
