"""The one path from decoded pixels to the model's input."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from rscan.config.spec import ModelSpec

MAX_SQUEEZE = 4  # beyond it, a letter gets less than one column of the feature map
MID_GREY = 127.5  # which the model reads as 0


def fitted_width(height: int, width: int, spec: ModelSpec) -> int:
    # The ratio comes first, as in PaddleOCR: the other order rounds some sizes differently.
    natural = math.ceil(spec.height * (width / height))
    rounded = round(natural / spec.width_multiple) * spec.width_multiple
    return min(max(rounded, spec.min_width), spec.max_width)


def is_squeezed(image: np.ndarray, spec: ModelSpec) -> bool:
    return bool(spec.height * image.shape[1] > MAX_SQUEEZE * spec.max_width * image.shape[0])


def resize(image: np.ndarray, spec: ModelSpec) -> np.ndarray:
    """BGR bytes of any size to [height, fitted width, channels] bytes."""
    if spec.image_channels == 1:
        image = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    elif spec.rgb:
        image = cv2.cvtColor(image, cv2.COLOR_BGR2RGB)
    width = fitted_width(image.shape[0], image.shape[1], spec)
    resized = cv2.resize(image, (width, spec.height), interpolation=cv2.INTER_LINEAR)
    return resized.reshape(spec.height, width, spec.image_channels)


def padded(resized: Sequence[np.ndarray], spec: ModelSpec) -> tuple[np.ndarray, np.ndarray]:
    """Bytes [N, C, H, W], padded on the right with black, and their valid ratios."""
    canvas = np.zeros((len(resized), spec.image_channels, spec.height, spec.max_width), np.uint8)
    for slot, image in zip(canvas, resized, strict=True):
        slot[:, :, : image.shape[1]] = image.transpose(2, 0, 1)
    ratios = np.array([image.shape[1] / spec.max_width for image in resized], np.float32)
    return canvas, ratios


def stack(resized: Sequence[np.ndarray], spec: ModelSpec) -> tuple[np.ndarray, np.ndarray]:
    """Images [N, C, H, W] in [-1, 1], and their valid ratios."""
    canvas, ratios = padded(resized, spec)
    images = np.divide(canvas, np.float32(MID_GREY), dtype=np.float32)
    images -= 1
    return images, ratios


def prepare(images: Sequence[np.ndarray], spec: ModelSpec) -> tuple[np.ndarray, np.ndarray]:
    return stack([resize(image, spec) for image in images], spec)
