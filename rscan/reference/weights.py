"""The reference's weights under PaddleOCR's names and layouts."""

from collections.abc import Iterable

import numpy as np
import torch

from rscan.model.checkpoint import Checkpoint, Weights, lstm_alias, weights_for
from rscan.reference.network import Reference

PADDLE_PREFIXES = {
    "backbone": "backbone",
    "reduce": "head.encoder.layer",
    "tokens": "head.decoder.hybrid_decoder.embedding",
    "context": "head.decoder.hybrid_decoder.sequence_layer",
    "positions": "head.decoder.position_decoder.embedding",
    "rows": "head.decoder.position_decoder.position_aware_module.rnn",
    "mixer": "head.decoder.position_decoder.position_aware_module.mixer",
    "fuse": "head.decoder.fusion_module.linear_layer",
    "classify": "head.decoder.prediction",
}
TRANSPOSED = ("fuse.weight", "classify.weight")


def _paddle_name(name: str) -> str:
    module, rest = name.split(".", 1)
    rest = rest.replace("running_mean", "_mean").replace("running_var", "_variance")
    return f"{PADDLE_PREFIXES[module]}.{rest}"


def _stored(network: Reference) -> dict[str, torch.Tensor]:
    state = network.state_dict()
    return {name: state[name] for name in state if not name.endswith("num_batches_tracked")}


def in_paddle_layout(tensors: Iterable[tuple[str, torch.Tensor]]) -> Weights:
    arrays = {name: tensor.detach().float().cpu().numpy() for name, tensor in tensors}
    return {
        _paddle_name(n): np.array(a.T if n in TRANSPOSED else a, order="C")
        for n, a in arrays.items()
    }


def dump_weights(network: Reference) -> Weights:
    weights = in_paddle_layout(_stored(network).items())
    return weights | {lstm_alias(name): array for name, array in weights.items()}


def load_weights(network: Reference, checkpoint: Checkpoint) -> None:
    shapes = {name: array.shape for name, array in dump_weights(network).items()}
    weights = weights_for(checkpoint, network.spec, shapes)
    for name, tensor in _stored(network).items():
        array = weights[_paddle_name(name)]
        tensor.copy_(torch.tensor(array.T if name in TRANSPOSED else array))
