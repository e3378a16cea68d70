"""All that defines a model but its weights. Checkpoints and exports carry a copy."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from rscan.config.charset import DICT90, Characters, Charset

# Batch norm cancels the first kind of bias and softmax the second, so their true gradient is
# zero. Adam would blow the rounding noise up to full-sized steps that differ between machines.
INERT_PARAMETER = re.compile(r"backbone\.conv[\d_]+\.bias|.*\.mixer\.2\.bias")


def is_wide_kernel(shape: Sequence[int]) -> bool:
    """Whether Winograd's method pays. Narrower layers spend more on moving tiles than they save."""
    return tuple(shape[2:]) == (3, 3) and min(shape[:2]) >= 128


@dataclass(frozen=True)
class ModelSpec:
    characters: Characters = DICT90
    max_length: int = 40
    remove_symbols: bool = True
    image_channels: int = 3
    rgb: bool = False
    height: int = 48
    min_width: int = 48
    max_width: int = 160
    width_multiple: int = 4
    channels: tuple[int, ...] = (64, 128, 256, 256, 512, 512, 512)
    layers: tuple[int, ...] = (1, 2, 5, 3)
    last_stage_pool: bool = False
    key_width: int = 128
    hybrid_layers: int = 2
    hybrid_dropout: float = 0.0
    position_layers: int = 2
    mask: bool = True
    encode_value: bool = False

    @cached_property
    def charset(self) -> Charset:
        return Charset(self.characters)

    @property
    def image_shape(self) -> tuple[int, int, int, int]:
        return self.image_channels, self.height, self.min_width, self.max_width

    @property
    def format(self) -> int:
        """Of the records that hold it. Format 2 allows a list for the characters."""
        return 1 if isinstance(self.characters, str) else 2

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "ModelSpec":
        tuples = {name: tuple(fields[name]) for name in ("channels", "layers")}
        characters = Charset.of(fields["characters"]).characters
        return cls(**{**fields, **tuples, "characters": characters})
