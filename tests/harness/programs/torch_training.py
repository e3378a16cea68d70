"""An unseeded PyTorch training that knows nothing of the harness. CHANGE names what differs."""

import os
import random
from collections import OrderedDict

import numpy as np
import torch
from torch import nn

CHANGE = os.environ.get("CHANGE", "")


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        layers = [
            nn.Linear(6, 8),
            nn.LayerNorm(8, 1e-3 if CHANGE == "epsilon" else 1e-5),
            nn.Tanh(),
        ]
        if CHANGE == "added":
            layers.insert(1, nn.Identity())
        if CHANGE != "removed":
            layers.append(nn.Dropout(0))
        self.name = "trunk" if "renamed" in CHANGE else "body"
        self.add_module(self.name, nn.Sequential(OrderedDict(mlp=nn.Sequential(*layers))))
        self.cell = nn.LSTMCell(8, 8)
        self.head = nn.Linear(8, 3)

    def forward(self, x, unused=None):
        state = None
        x = getattr(self, self.name)(x)
        for _ in range(20):
            state = self.cell(x, state)
        return {"logits": self.head(state[0]), "state": state, "nothing": None}


class Data(torch.utils.data.Dataset):
    values = np.random.default_rng().normal(size=(32, 6)).astype("f4")

    def __len__(self):
        return 32

    def __getitem__(self, index):
        return self.values[index] * (2 if CHANGE == "input" else 1) + random.random(), index % 3


net = Net()
if CHANGE == "weights":
    nn.init.zeros_(net.head.bias)
if "scaled" in CHANGE:
    getattr(net, net.name).mlp[0].register_forward_hook(lambda _, __, output: output * 1.005)
adam = torch.optim.AdamW(net.parameters(), 0.01, weight_decay=0.02 if CHANGE == "decay" else 0.01)
for x, y in torch.utils.data.DataLoader(Data(), 4, shuffle=True, num_workers=2):
    if CHANGE != "zero_grad":
        adam.zero_grad()
    nn.CrossEntropyLoss()(net(x)["logits"], y).backward()
    adam.step()
torch.jit.trace(net.head, torch.ones(1, 8))
