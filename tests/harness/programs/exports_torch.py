"""`export` writes net.onnx, `flat` a wrong graph with a flat output, and `eager` runs the model.

Any other word names a fault to serve.
"""

import atexit
import os
import sys

import numpy as np

WAY = sys.argv[1]
X = np.random.RandomState(0).randn(6, 3, 8, 8).astype("f4")


def model():
    import torch
    from torch import nn

    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.stem = nn.Sequential(nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU(inplace=True))
            self.pool = nn.AvgPool2d(3, 2, 1)
            self.rnn = nn.GRU(8, 8, batch_first=True)
            self.norm = nn.LayerNorm(8)
            self.gate = nn.Hardsigmoid()
            self.act = nn.GELU()
            self.head = nn.Linear(8, 5)

        def forward(self, image, labels=None):
            x = nn.functional.interpolate(self.pool(self.stem(image)), (1, 6), mode="bilinear")
            x = self.norm(self.rnn(x[:, :, 0].transpose(1, 2))[0])
            x += self.gate(self.gate(x) * x)
            return self.head(self.act(x)).softmax(-1)

    torch.manual_seed(0)
    net = Net().eval()
    net.stem[1].running_var.uniform_(0.5, 2)
    return torch, net


def set_attribute(graph, op, name, value, which=0):
    node = [node for node in graph.node if node.op_type == op][which]
    kept = [one for one in node.attribute if one.name != name]
    del node.attribute[:]
    node.attribute.extend([*kept, onnx.helper.make_attribute(name, value)])


def in_a_branch(graph):
    """The first HardSigmoid, with a wrong slope, inside an If."""
    node = next(node for node in graph.node if node.op_type == "HardSigmoid")
    inner = onnx.helper.make_node("HardSigmoid", node.input, ["inner"])
    body = onnx.helper.make_graph([inner], "body", [], [onnx.ValueInfoProto(name="inner")])
    graph.initializer.append(onnx.numpy_helper.from_array(np.array(True), "yes"))
    branches = {"then_branch": body, "else_branch": body}
    node.CopyFrom(onnx.helper.make_node("If", ["yes"], node.output, "choice", **branches))


def scale_weight(graph):
    name = next(node for node in graph.node if node.op_type == "Conv").input[1]
    weight = next(one for one in graph.initializer if one.name == name)
    weight.CopyFrom(onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(weight) * 1.02, name))


FAULTS = {
    "slope": lambda graph: set_attribute(graph, "HardSigmoid", "alpha", 0.2, which=1),
    "resize": lambda graph: set_attribute(graph, "Resize", "mode", "nearest"),
    "axis": lambda graph: set_attribute(graph, "Softmax", "axis", 0),
    "weight": scale_weight,
    "branch": in_a_branch,
}

if WAY == "export":
    torch, net = model()
    free = {"input_names": ["x"], "dynamic_axes": {"x": [0]}}
    torch.onnx.export(net, torch.tensor(X[:1]), "net.onnx", opset_version=17, dynamo=False, **free)
    net.head.weight.data.zero_()
    torch.onnx.export(net, torch.tensor(X), "flat.onnx", opset_version=17, dynamo=False)
elif WAY == "flat":
    import onnx

    torch, net = model()
    net.head.weight.data *= 1e-6
    torch.onnx.export(net, torch.tensor(X[:1]), "wrong.onnx", opset_version=17, dynamo=False)
    loaded = onnx.load("wrong.onnx")
    FAULTS["slope"](loaded.graph)
    onnx.save(loaded, "wrong.onnx")
elif WAY == "eager":
    torch, net = model()
    with torch.no_grad():
        net(torch.tensor(X), torch.arange(len(X)))
else:
    import onnx
    import onnxruntime

    loaded = onnx.load("net.onnx")
    FAULTS.get(WAY, bool)(loaded.graph)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    if WAY == "fusion":
        options.add_session_config_entry("optimization.enable_gelu_approximation", "1")
    source = loaded.SerializeToString()
    if WAY == "weight":
        source = "big.onnx"
        onnx.save(loaded, source, save_as_external_data=True, location="big.data")
    sys.modules["onnx"] = None  # a server need not have it
    session = onnxruntime.InferenceSession(source, options)
    for rows in (X[4:], X[:4]):
        session.run(None, {"x": rows})

atexit._run_exitfuncs()
os._exit(0)  # taking a framework apart would cost more than the program does
