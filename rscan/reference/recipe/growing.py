"""Starting from a checkpoint that may be narrower than the network."""

import re
from dataclasses import replace

import torch
from torch import Tensor

from rscan.model.checkpoint import Checkpoint
from rscan.reference.network import Reference
from rscan.reference.weights import load_weights
from tipc_common.errors import InputError

# These weights are several blocks side by side, along each axis: an LSTM's gates, and the halves
# that the fusion reads and gives.
BLOCKS = {r"(context|rows)\..*": (4, 1), r"fuse\..*": (2, 2)}
TABLES = ("tokens.weight", "positions.weight")
KEYS = ("reduce.", "mixer.2.")  # a new channel of these would shift the attention at once


def _in_blocks(name: str, tensor: Tensor) -> Tensor:
    """A view of shape [blocks, outputs], or [blocks, outputs, blocks, inputs, ...]."""
    blocks = next((n for pattern, n in BLOCKS.items() if re.fullmatch(pattern, name)), (1, 1))
    if tensor.ndim > 1:
        tensor = tensor.unflatten(1, (blocks[1], -1))
    return tensor.unflatten(0, (blocks[0], -1))


def _place(name: str, old: Tensor, new: Tensor) -> None:
    if name.startswith(KEYS):
        new.zero_()
    old, new = _in_blocks(name, old), _in_blocks(name, new)
    if name not in TABLES:
        new[:, : old.shape[1]] = 0
    new[tuple(map(slice, old.shape))] = old


@torch.no_grad()
def start_from(network: Reference, checkpoint: Checkpoint) -> None:
    """New channels keep their random weights. No old channel reads them, so no answer changes."""
    spec = network.spec
    then = checkpoint.spec or spec
    narrow = Reference(replace(spec, channels=then.channels, key_width=then.key_width))
    load_weights(narrow, checkpoint)
    weights, old_weights = network.state_dict(), narrow.state_dict()
    if weights.keys() != old_weights.keys():
        raise InputError(f"{checkpoint.path} and the config change their width at other stages")
    for name, old in old_weights.items():
        if any(have > room for have, room in zip(old.shape, weights[name].shape, strict=True)):
            raise InputError(f"{checkpoint.path} is wider than the config's model, at {name}")
        if old.ndim:
            _place(name, old, weights[name])
