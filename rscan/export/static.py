"""The network as a static graph, with a free batch size."""

from pathlib import Path

import paddle
from paddle import Tensor, nn
from paddle.static import InputSpec

from rscan.config.spec import ModelSpec, is_wide_kernel
from rscan.model.checkpoint import load_checkpoint
from rscan.model.network import RobustScanner, trained_network
from tipc_common.errors import RunError


@paddle.jit.not_to_static
def _traced(network: RobustScanner, image: Tensor, valid_ratio: Tensor) -> Tensor:
    """The network's one loop is an operator, so Paddle need not rewrite its source."""
    return network(image, valid_ratio)


class _Whole(nn.Layer):
    def __init__(self, network: RobustScanner) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: Tensor, valid_ratio: Tensor) -> Tensor:
        return _traced(self.network, image, valid_ratio)


class _Outline(nn.Layer):
    """The network, with the kernels of its wide convolutions turned into inputs."""

    def __init__(self, network: RobustScanner) -> None:
        super().__init__()
        self.network = network
        self.wide = []
        self.kernels = []
        for name, layer in network.named_sublayers():
            if isinstance(layer, nn.Conv2D) and is_wide_kernel(layer.weight.shape):
                self.wide.append(vars(layer))
                self.kernels.append(InputSpec(layer.weight.shape, name=f"{name}.weight"))
                del layer.weight

    def forward(self, image: Tensor, valid_ratio: Tensor, kernels: list[Tensor]) -> Tensor:
        for at in range(len(self.wide)):
            self.wide[at]["weight"] = kernels[at]
        return _traced(self.network, image, valid_ratio)


def save_static(weights: str | Path, spec: ModelSpec, target: Path, outline: bool = False) -> None:
    network = trained_network(load_checkpoint(weights), spec)
    shape = [None, spec.image_channels, spec.height, spec.max_width]
    inputs = [InputSpec(shape, name="image"), InputSpec([None], name="valid_ratio")]
    model = _Whole(network)
    if outline and (bare := _Outline(network)).kernels:
        model = bare
        inputs = [*inputs, bare.kernels]
    model.eval()
    paddle.jit.save(paddle.jit.to_static(model, input_spec=inputs, full_graph=True), str(target))
    try:  # Paddle does not report a failed write
        paddle.jit.load(str(target))
    except Exception:
        raise RunError(
            f"the model was not written whole to {target.parent}; is the disk full?"
        ) from None
