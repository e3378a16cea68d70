"""ResNet31: [N, C, H, W] images to [N, channels, H/8, W/4] features."""

from collections.abc import Callable
from typing import Literal

import paddle.nn.functional as F
from paddle import Tensor, nn
from paddle.utils import unique_name

from rscan.config.spec import ModelSpec

Observer = Callable[[str, Tensor], None]
# `init_type`, or blank for weights about to be loaded: drawing 48 million takes seconds.
Start = Literal["KaimingNormal", "blank"] | None


def unobserved(name: str, value: Tensor) -> None:
    """The observer of a run that wants no layer outputs."""


class Parts:
    """Makes the backbone's layers, initialised as `init_type` asks."""

    def __init__(self, start: Start) -> None:
        self.start = start

    def conv(self, inputs: int, outputs: int, size: int = 3, bias: bool = False) -> nn.Conv2D:
        starts = {
            "KaimingNormal": nn.initializer.KaimingNormal(),
            "blank": nn.initializer.Constant(),
        }
        weight = starts.get(self.start or "")
        bias_attr = None if bias else False
        return nn.Conv2D(
            inputs, outputs, size, padding=size // 2, weight_attr=weight, bias_attr=bias_attr
        )

    def norm(self, width: int) -> nn.BatchNorm2D:
        scale = nn.initializer.Uniform(-1, 1) if self.start == "KaimingNormal" else None
        return nn.BatchNorm2D(width, weight_attr=scale)


class Block(nn.Layer):
    def __init__(self, inputs: int, outputs: int, parts: Parts) -> None:
        super().__init__()
        if inputs != outputs:
            # Optimiser files know layers by serial number, and PaddleOCR discards two here.
            unique_name.generate("conv2d")
            unique_name.generate("batch_norm2d")
        self.conv1 = parts.conv(inputs, outputs)
        self.bn1 = parts.norm(outputs)
        self.conv2 = parts.conv(outputs, outputs)
        self.bn2 = parts.norm(outputs)
        self.downsample = None
        if inputs != outputs:
            self.downsample = nn.Sequential(parts.conv(inputs, outputs, 1), parts.norm(outputs))

    def forward(self, x: Tensor) -> Tensor:
        shortcut = x if self.downsample is None else self.downsample(x)
        y = F.relu(self.bn1(self.conv1(x)))
        return F.relu(self.bn2(self.conv2(y)) + shortcut)


class ResNet31(nn.Layer):
    def __init__(self, spec: ModelSpec, start: Start) -> None:
        super().__init__()
        parts = Parts(start)
        widths = spec.channels
        self.pools = {2: (2, 2), 3: (2, 2), 4: (2, 1), 5: (2, 2) if spec.last_stage_pool else None}
        self._add_unit("1_1", spec.image_channels, widths[0], parts)
        self._add_unit("1_2", widths[0], widths[1], parts)
        for stage, depth in enumerate(spec.layers, 2):
            inputs = widths[stage - 1]
            width = widths[stage]
            blocks = [Block(width if k else inputs, width, parts) for k in range(depth)]
            self.add_sublayer(f"block{stage}", nn.Sequential(*blocks))
            self._add_unit(str(stage), width, width, parts)

    def _add_unit(self, name: str, inputs: int, outputs: int, parts: Parts) -> None:
        self.add_sublayer(f"conv{name}", parts.conv(inputs, outputs, bias=True))
        self.add_sublayer(f"bn{name}", parts.norm(outputs))

    def _unit(self, name: str, x: Tensor) -> Tensor:
        return F.relu(getattr(self, f"bn{name}")(getattr(self, f"conv{name}")(x)))

    def forward(self, images: Tensor, observe: Observer) -> Tensor:
        x = self._unit("1_2", self._unit("1_1", images))
        observe("stem", x)
        for stage, pool in self.pools.items():
            if pool:
                x = F.max_pool2d(x, pool, pool, ceil_mode=True)
            x = self._unit(str(stage), getattr(self, f"block{stage}")(x))
            observe(f"stage{stage}", x)
        return x
