"""The network, as plainly as it can be written: decoding reruns the whole prefix each step."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from rscan.config.spec import ModelSpec


def conv(inputs: int, outputs: int, bias: bool = True) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, 3, padding=1, bias=bias)


class Norm(nn.BatchNorm2d):
    """Batch norm that tracks the biased variance, as Paddle's does on the CPU."""

    def forward(self, x: Tensor) -> Tensor:
        if not self.training:
            return super().forward(x)
        assert self.running_var is not None
        unbiased = torch.zeros_like(self.running_var)
        y = F.batch_norm(x, self.running_mean, unbiased, self.weight, self.bias, True, 0.1)
        count = x.numel() / x.shape[1]
        self.running_var.mul_(0.9).add_(unbiased * (count - 1) / count)
        return y


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.conv1 = conv(inputs, outputs, bias=False)
        self.bn1 = Norm(outputs)
        self.conv2 = conv(outputs, outputs, bias=False)
        self.bn2 = Norm(outputs)
        self.downsample = nn.Sequential()
        if inputs != outputs:
            self.downsample.extend([nn.Conv2d(inputs, outputs, 1, bias=False), Norm(outputs)])

    def forward(self, x: Tensor) -> Tensor:
        return F.relu(self.bn2(self.conv2(F.relu(self.bn1(self.conv1(x))))) + self.downsample(x))


class Backbone(nn.Module):
    def __init__(self, spec: ModelSpec) -> None:
        super().__init__()
        widths = spec.channels
        self.pools = [(2, 2), (2, 2), (2, 1), (2, 2) if spec.last_stage_pool else None]
        self.conv1_1 = conv(spec.image_channels, widths[0])
        self.bn1_1 = Norm(widths[0])
        self.conv1_2 = conv(widths[0], widths[1])
        self.bn1_2 = Norm(widths[1])
        for stage, depth in enumerate(spec.layers, 2):
            width = widths[stage]
            blocks = [Block(width if k else widths[stage - 1], width) for k in range(depth)]
            self.add_module(f"block{stage}", nn.Sequential(*blocks))
            self.add_module(f"conv{stage}", conv(width, width))
            self.add_module(f"bn{stage}", Norm(width))

    def forward(self, x: Tensor) -> Tensor:
        x = F.relu(self.bn1_2(self.conv1_2(F.relu(self.bn1_1(self.conv1_1(x))))))
        for stage, pool in enumerate(self.pools, 2):
            x = F.max_pool2d(x, pool, ceil_mode=True) if pool else x
            for part in ("block", "conv", "bn"):
                x = self.get_submodule(f"{part}{stage}")(x)
            x = F.relu(x)
        return x


class Reference(nn.Module):
    def __init__(self, spec: ModelSpec) -> None:
        super().__init__()
        self.spec = spec
        charset = spec.charset
        key = spec.key_width
        feature = spec.channels[5]
        value = key if spec.encode_value else feature
        self.backbone = Backbone(spec)
        self.reduce = nn.Conv2d(feature, key, 1)
        self.tokens = nn.Embedding(charset.padding + 1, key, padding_idx=charset.padding)
        self.context = nn.LSTM(
            key, key, spec.hybrid_layers, batch_first=True, dropout=spec.hybrid_dropout
        )
        self.positions = nn.Embedding(spec.max_length + 1, key)
        self.rows = nn.LSTM(key, key, spec.position_layers, batch_first=True)
        self.mixer = nn.Sequential(conv(key, key), nn.ReLU(), conv(key, key))
        self.fuse = nn.Linear(2 * value, 2 * value)
        self.classify = nn.Linear(value, charset.classes)

    def head(self, features: Tensor, valid_ratio: Tensor, tokens: Tensor) -> Tensor:
        """Logits [N, T, classes] for the token that follows each of `tokens` [N, T]."""
        encoded = self.reduce(features)
        n, key, height, width = encoded.shape
        rows = self.rows(encoded.permute(0, 2, 3, 1).reshape(n * height, width, key))[0]
        placed = self.mixer(rows.reshape(n, height, width, key).permute(0, 3, 1, 2))
        values = (encoded if self.spec.encode_value else features).flatten(2).transpose(1, 2)
        column = torch.arange(width, device=features.device).repeat(height)
        # The small addition keeps an exact half from rounding down in float32.
        visible = (valid_ratio[:, None, None] * width + 0.5001).floor().clamp(min=1)
        hidden = (column >= visible) & self.spec.mask

        def glimpse(query: Tensor, keys: Tensor) -> Tensor:
            return (query @ keys.flatten(2)).masked_fill(hidden, -math.inf).softmax(-1) @ values

        by_context = glimpse(self.context(self.tokens(tokens))[0], encoded)
        by_position = glimpse(self.positions.weight[: tokens.shape[1]], placed)
        fused = F.glu(self.fuse(torch.cat([by_context, by_position], -1)))
        logits: Tensor = self.classify(fused)
        return logits

    def loss(self, features: Tensor, valid_ratio: Tensor, targets: Tensor) -> Tensor:
        logits = self.head(features, valid_ratio, targets[:, :-1]).flatten(0, 1)
        following = targets[:, 1:].flatten()
        return F.cross_entropy(logits, following, ignore_index=self.spec.charset.padding)

    def read(self, features: Tensor, valid_ratio: Tensor) -> Tensor:
        """Greedy logits, [N, steps taken, classes]."""
        charset = self.spec.charset
        tokens = torch.full((len(features), 1), charset.start, device=features.device)
        for _ in range(self.spec.max_length):
            logits = self.head(features, valid_ratio, tokens)
            tokens = torch.cat([tokens, logits[:, -1:].argmax(-1)], 1)
            if (tokens[:, 1:] == charset.end).any(1).all():
                break
        return logits
