"""The two attention branches and their fusion.

Axes: N batch, T steps, D key width, V value width, S = H * W places of the feature map.
"""

from typing import NamedTuple

import paddle
import paddle.nn.functional as F
from paddle import Tensor, nn

from rscan.config.spec import ModelSpec
from rscan.model.backbone import Observer, unobserved

HIDDEN_SCORE = -1e30
# Keeps a width that falls exactly on half a column from rounding down in float32.
HALF_COLUMN = 0.5001


class Memory(NamedTuple):
    """What decoding needs of the image."""

    keys: Tensor  # [N, D, S]
    position_keys: Tensor  # [N, D, S]
    values: Tensor  # [N, V, S]
    pad_bias: Tensor  # [N, 1, S]: hides the padding on the right


def affine(layer: nn.Linear, x: Tensor) -> Tensor:
    # paddle2onnx cannot convert the fused operator behind nn.Linear.
    return paddle.matmul(x, layer.weight) + layer.bias


def attend(queries: Tensor, keys: Tensor, memory: Memory) -> tuple[Tensor, Tensor]:
    """Glimpses [N, T, V] and weights [N, T, S]. The dot product is not scaled."""
    weights = F.softmax(paddle.matmul(queries, keys) + memory.pad_bias, axis=-1)
    return paddle.matmul(weights, memory.values, transpose_y=True), weights


class Encoder(nn.Layer):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.layer = nn.Conv2D(inputs, width, 1, weight_attr=nn.initializer.XavierNormal())


class HybridBranch(nn.Layer):
    """Asks where to look from the characters read so far."""

    def __init__(self, spec: ModelSpec) -> None:
        super().__init__()
        padding = spec.charset.padding
        width = spec.key_width
        self.embedding = nn.Embedding(padding + 1, width, padding_idx=padding)
        self.sequence_layer = nn.LSTM(width, width, spec.hybrid_layers, dropout=spec.hybrid_dropout)

    def queries(self, tokens: Tensor) -> Tensor:
        x = self.embedding(tokens)  # [N, T] -> [N, T, D]
        dropout = self.sequence_layer.dropout
        if not (self.training and dropout):
            return self.sequence_layer(x)[0]
        # The fused LSTM keeps a random state of its own, which a resumed run could not restore.
        for depth, layer in enumerate(self.sequence_layer):
            x = layer(F.dropout(x, dropout) if depth else x)[0]
        return x

    def step(self, token: Tensor, state: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
        """One step of `queries`. The state lists each layer's output and cell, each [N, D]."""
        x = paddle.gather(self.embedding.weight, token)
        carried = []
        for depth, layer in enumerate(self.sequence_layer):
            cell = layer.cell
            gates = paddle.matmul(x, cell.weight_ih, transpose_y=True) + cell.bias_ih
            gates += (
                paddle.matmul(state[2 * depth], cell.weight_hh, transpose_y=True) + cell.bias_hh
            )
            input_gate, forget_gate, candidate, output_gate = paddle.split(gates, 4, axis=1)
            stored = F.sigmoid(forget_gate) * state[2 * depth + 1]
            stored += F.sigmoid(input_gate) * candidate.tanh()
            x = F.sigmoid(output_gate) * stored.tanh()
            carried += [x, stored]
        return x.unsqueeze(1), carried


class PositionAwareKeys(nn.Layer):
    def __init__(self, width: int, layers: int) -> None:
        super().__init__()
        self.rnn = nn.LSTM(width, width, layers)
        self.mixer = nn.Sequential(
            nn.Conv2D(width, width, 3, padding=1), nn.ReLU(), nn.Conv2D(width, width, 3, padding=1)
        )

    def forward(self, encoded: Tensor) -> Tensor:
        _, depth, height, width = encoded.shape
        rows = encoded.transpose([0, 2, 3, 1]).reshape([-1, width, depth])  # [N * H, W, D]
        scanned = self.rnn(rows)[0].reshape([-1, height, width, depth])
        return self.mixer(scanned.transpose([0, 3, 1, 2]))


class PositionBranch(nn.Layer):
    """Asks where to look from the step's number alone."""

    def __init__(self, spec: ModelSpec) -> None:
        super().__init__()
        self.embedding = nn.Embedding(spec.max_length + 1, spec.key_width)
        self.position_aware_module = PositionAwareKeys(spec.key_width, spec.position_layers)

    def queries(self, steps: Tensor) -> Tensor:
        return paddle.gather(self.embedding.weight, steps).unsqueeze(0)  # [T] -> [1, T, D]


class Fusion(nn.Layer):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.linear_layer = nn.Linear(2 * width, 2 * width)

    def forward(self, hybrid: Tensor, position: Tensor) -> tuple[Tensor, Tensor]:
        """The gated mix [N, T, V], and its gate."""
        both = affine(self.linear_layer, paddle.concat([hybrid, position], axis=2))
        content, gate = paddle.split(both, 2, axis=2)
        gate = F.sigmoid(gate)
        return content * gate, gate


class Decoder(nn.Layer):
    def __init__(self, spec: ModelSpec) -> None:
        super().__init__()
        value_width = spec.key_width if spec.encode_value else spec.channels[5]
        self.hybrid_decoder = HybridBranch(spec)
        self.position_decoder = PositionBranch(spec)
        self.fusion_module = Fusion(value_width)
        self.prediction = nn.Linear(value_width, spec.charset.classes)

    def forward(self, queries: Tensor, steps: Tensor, memory: Memory, observe: Observer) -> Tensor:
        """Logits [N, T, classes] from the hybrid branch's queries at these steps."""
        hybrid, hybrid_weights = attend(queries, memory.keys, memory)
        position_queries = self.position_decoder.queries(steps)
        position, position_weights = attend(position_queries, memory.position_keys, memory)
        fused, gate = self.fusion_module(hybrid, position)
        observe("hybrid_query", queries)
        observe("hybrid_glimpse", hybrid)
        observe("position_glimpse", position)
        observe("fusion", fused)
        observe("hybrid_attention", hybrid_weights)
        observe("position_attention", position_weights)
        observe("gate", gate)
        logits = affine(self.prediction, fused)
        observe("classifier", logits)
        return logits


class Head(nn.Layer):
    def __init__(self, spec: ModelSpec) -> None:
        super().__init__()
        self.spec = spec
        self.encoder = Encoder(spec.channels[5], spec.key_width)
        self.decoder = Decoder(spec)

    def encode(self, features: Tensor, valid_ratio: Tensor, observe: Observer) -> Memory:
        encoded = self.encoder.layer(features)
        position_keys = self.decoder.position_decoder.position_aware_module(encoded)
        values = encoded if self.spec.encode_value else features
        pad_bias = self._pad_bias(valid_ratio, *features.shape[2:])
        observe("encoder", encoded)
        observe("position_keys", position_keys)
        observe("mask", pad_bias / HIDDEN_SCORE)
        return Memory(
            encoded.flatten(2),
            position_keys.flatten(2),
            values.flatten(2),
            pad_bias,
        )

    def _pad_bias(self, valid_ratio: Tensor, height: int, width: int) -> Tensor:
        column = paddle.tile(paddle.arange(width, dtype="float32"), [height])
        visible = paddle.floor(valid_ratio.reshape([-1, 1, 1]) * width + HALF_COLUMN)
        hidden = (column >= visible.clip(min=1)).astype("float32")
        return hidden * (HIDDEN_SCORE if self.spec.mask else 0.0)

    def teacher_forced(self, memory: Memory, tokens: Tensor) -> Tensor:
        """Logits [N, T, classes] for what follows each of the given tokens."""
        queries = self.decoder.hybrid_decoder.queries(tokens)
        return self.decoder(queries, paddle.arange(tokens.shape[1]), memory, unobserved)

    def read(self, memory: Memory, observe: Observer) -> Tensor:
        """Greedy logits [N, max_length, classes], zero after each sample's end token.

        `while_loop` is a plain loop in eager mode and a loop operator in an export.
        """
        spec = self.spec
        charset = self.spec.charset
        blank = paddle.zeros_like(memory.keys[:, :, 0])  # [N, D], whatever the batch size
        reading = blank[:, 0] + 1  # [N]: 1 until the sample has ended
        slots = paddle.arange(spec.max_length).reshape([1, -1, 1])

        def unfinished(step: Tensor, token: Tensor, reading: Tensor, *_: Tensor) -> Tensor:
            return paddle.logical_and(step < spec.max_length, reading.sum().reshape([1]) > 0)

        def advance(
            step: Tensor, token: Tensor, reading: Tensor, logits: Tensor, *state: Tensor
        ) -> list[Tensor]:
            query, carried = self.decoder.hybrid_decoder.step(token, list(state))
            scores = self.decoder(query, step, memory, observe)  # [N, 1, classes]
            logits = logits + (slots == step).astype("float32") * (
                scores * reading.reshape([-1, 1, 1])
            )
            token = scores.argmax(axis=2).reshape([-1])
            reading = reading * (token != charset.end).astype("float32")
            return [step + 1, token, reading, logits, *carried]

        start = [
            paddle.zeros([1], "int64"),
            (reading * charset.start).astype("int64"),
            reading,
            blank[:, :1].unsqueeze(2) + paddle.zeros([1, spec.max_length, charset.classes]),
            *(blank.clone() for _ in range(2 * spec.hybrid_layers)),
        ]
        return paddle.static.nn.while_loop(unfinished, advance, start)[3]
