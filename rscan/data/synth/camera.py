"""From a mask to a picture: paint, light, lens and sensor."""

from functools import cache
from random import Random

import cv2
import numpy as np

HEIGHTS = (15, 17, 19, 22, 25, 28, 32, 36, 40, 48, 48)


@cache
def _noise() -> np.ndarray:
    """Cutting patches from one fixed sheet is far cheaper than drawing fresh noise."""
    return np.random.RandomState(0).standard_normal((256, 1024, 3)).astype(np.float32)


def _patch(height: int, width: int, random: Random) -> np.ndarray:
    top = random.randrange(256 - height)
    left = random.randrange(1024 - width)
    return _noise()[top : top + height, left : left + width]


def _field(rows: int, columns: int, like: np.ndarray, random: Random) -> np.ndarray:
    """Smooth grey noise with about this many features, [H, W, 1]."""
    return cv2.resize(_patch(rows, columns, random)[..., 0], like.shape[1::-1])[..., None]


def _colour(level: float, random: Random) -> np.ndarray:
    saturation = random.random() * 0.45
    channels = [level + random.uniform(-saturation, saturation) for _ in range(3)]
    return np.clip(np.array(channels, np.float32), 0, 1)


def _levels(least_contrast: float, random: Random) -> tuple[float, float]:
    """Brightness of the background and of the ink."""
    contrast = random.uniform(least_contrast, 1)
    dark = random.random() * (1 - contrast)
    return (dark, dark + contrast) if random.random() < 0.5 else (dark + contrast, dark)


def _blend(under: np.ndarray, over: np.ndarray, mask: np.ndarray) -> np.ndarray:
    return np.asarray(under + (over - under) * (mask[..., None] * np.float32(1 / 255)))


def _to_bytes(image: np.ndarray) -> np.ndarray:
    return cv2.convertScaleAbs(np.maximum(image, 0), alpha=255)


def scan(mask: np.ndarray, random: Random) -> np.ndarray:
    """Flat ink on flat paper."""
    paper, ink = _levels(0.6, random)
    return _to_bytes(_blend(_colour(paper, random), _colour(ink, random), mask))


def _wall(mask: np.ndarray, strength: float, random: Random) -> np.ndarray:
    uniform = random.uniform
    wall = _field(2, 4, mask, random) * uniform(0, 0.2) + _field(5, 14, mask, random) * (
        0.5 * random.random() ** 3
    )
    if random.random() < 0.2:
        wall += np.tanh(8 * _field(3, 5, mask, random)) * 0.4
    if random.random() < 0.15:
        wall += _field(16, 2, mask, random) * 0.4
    if random.random() < 0.35:  # the board's edge or an underline
        height, width = mask.shape
        y = random.choice([uniform(-0.1, 0.1), uniform(0.9, 1.1)]) * height
        ends = (0, int(y + uniform(-2, 2))), (width, int(y + uniform(-2, 2)))
        cv2.line(wall, *ends, (uniform(-2, 2),), random.randint(1, max(1, height // 8)))
    return np.asarray(wall * strength)


def photograph(mask: np.ndarray, random: Random) -> np.ndarray:
    uniform = random.uniform
    height = random.choice(HEIGHTS)
    size = max(6, mask.shape[1] * height // mask.shape[0]), height

    def shrink(layer: np.ndarray) -> np.ndarray:
        return cv2.resize(layer, size, interpolation=cv2.INTER_AREA)

    back, ink = _levels(0.14, random)
    contrast = abs(back - ink)
    small = shrink(mask)
    image = _colour(back, random) + _wall(small, contrast * uniform(0.1, 0.7), random)
    effect = random.random()
    if effect < 0.3:
        if effect < 0.15:
            behind = np.roll(mask, (random.randint(-3, 3), random.randint(-3, 3)), (0, 1))
        else:
            behind = cv2.dilate(mask, np.ones((random.choice([3, 5]),) * 2, np.uint8))
        image = _blend(
            image, _colour(back + (back - ink) * uniform(-0.6, 1), random), shrink(behind)
        )
    paint = _colour(ink, random) + _field(4, 10, small, random) * (contrast * uniform(0, 0.2))
    image = _blend(image, paint, small) * (1 + _field(2, 3, small, random) * uniform(0, 0.2))

    if random.random() < 0.7:
        spread = height / 48 * uniform(0.3, 1.9)
        image = cv2.GaussianBlur(image, (0, 0), spread * uniform(0.6, 1.3), sigmaY=spread)
    if random.random() < 0.15:  # cameras sharpen, which leaves halos
        image = cv2.addWeighted(image, 2, cv2.GaussianBlur(image, (0, 0), 1.5), -1, 0)
    grain = _patch(height, size[0], random) * (random.random() ** 2 * 0.09 * contrast)
    picture = _to_bytes(image + grain)
    if random.random() < 0.5:
        quality = [cv2.IMWRITE_JPEG_QUALITY, random.randint(35, 95)]
        picture = np.asarray(
            cv2.imdecode(cv2.imencode(".jpg", picture, quality)[1], cv2.IMREAD_COLOR)
        )
    return picture
