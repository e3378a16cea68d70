"""From a mask to a picture: paint, light, lens and sensor."""

from functools import cache
from random import Random

import cv2
import numpy as np

from rscan.data.synth.looks import Look, happens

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


def _strokes(like: np.ndarray, count: int, random: Random) -> np.ndarray:
    """A mask of poles, wires and rings."""
    height, width = like.shape
    strokes = np.zeros_like(like)
    for _ in range(count):
        x, y = random.randrange(width), random.randrange(height)
        thickness = random.randint(1, max(height // 12, 1))
        if random.random() < 0.3:
            cv2.circle(strokes, (x, y), random.randint(2, height), 255, thickness, cv2.LINE_AA)
        else:
            turn = random.choice([random.gauss(np.pi / 2, 0.2), random.uniform(0, np.pi)])
            dx, dy = int(width * np.cos(turn)), int(width * np.sin(turn))
            cv2.line(strokes, (x - dx, y - dy), (x + dx, y + dy), 255, thickness, cv2.LINE_AA)
    return strokes


def _sides(mask: np.ndarray, random: Random) -> np.ndarray:
    """Of letters that stand out from the wall, or of the shadow that they cast."""
    dx, dy = random.randint(-5, 5), random.randint(-3, 5)
    reach = np.zeros((11, 11), np.uint8)
    cv2.line(reach, (5, 5), (5 - dx, 5 - dy), 1)
    return cv2.dilate(mask, reach)


def _shaken(image: np.ndarray, random: Random) -> np.ndarray:
    half = random.randint(1, max(len(image) // 12, 1))
    rise = random.randint(-half, half) // 2
    path = np.zeros((2 * half + 1,) * 2, np.float32)
    cv2.line(path, (0, half - rise), (2 * half, half + rise), 1)
    return cv2.filter2D(image, -1, path / path.sum())


def _faded(image: np.ndarray, random: Random) -> np.ndarray:
    """Haze and shade take the colour out, and much of the contrast."""
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)[..., None]
    image = grey + (image - grey) * random.uniform(0.2, 1)
    kept = random.uniform(0.35, 0.9)
    return np.asarray(image * kept + _colour(random.uniform(0, 0.7), random) * (1 - kept))


def photograph(mask: np.ndarray, look: Look, random: Random) -> np.ndarray:
    uniform = random.uniform
    height = random.choice(HEIGHTS)
    size = max(6, mask.shape[1] * height // mask.shape[0]), height

    def shrink(layer: np.ndarray) -> np.ndarray:
        return cv2.resize(layer, size, interpolation=cv2.INTER_AREA)

    back, ink = _levels(0.14, random)
    contrast = abs(back - ink)
    small = shrink(mask)
    image = _colour(back, random) + _wall(small, contrast * uniform(0.1, 0.7), random)
    if happens(look.textured, random):
        rows, columns = random.randint(2, 24), random.randint(2, 70)
        grain = _field(rows, columns, small, random) * _colour(1, random)
        image += np.tanh(grain * uniform(1, 5)) * (contrast * uniform(0.05, 0.25))
    if happens(look.clutter, random):
        clutter = _strokes(small, random.randint(1, 4), random)
        image = _blend(image, _colour(back + (ink - back) * uniform(-0.7, 0.6), random), clutter)
    if happens(look.raised, random):
        side = _colour(back + (back - ink) * uniform(-0.7, 1), random)
        image = _blend(image, side, shrink(_sides(mask, random)))
    if happens(look.glow, random):
        glow = cv2.GaussianBlur(small, (0, 0), height / 48 * uniform(2, 4))
        image = _blend(image, _colour(ink, random), glow)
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
    if happens(look.motley, random):
        paint = paint + cv2.resize(_patch(2, random.randint(1, 8), random), size) * (0.3 * contrast)
    if happens(look.worn, random):
        kept = np.clip(_field(random.randint(3, 16), 30, small, random)[..., 0] + 1.4, 0.15, 1)
        small = (small * kept).astype(np.uint8)
    image = _blend(image, paint, small) * (1 + _field(2, 3, small, random) * uniform(0, 0.2))
    if happens(look.hidden, random):
        image = _blend(image, _colour(random.random(), random), _strokes(small, 1, random))
    if happens(look.shade, random):
        image *= 1 + np.tanh(10 * _field(2, 3, small, random)) * uniform(0.1, 0.35)
    if happens(look.faded, random):
        image = _faded(image, random)
        contrast *= 0.6
    if happens(look.shaken, random):
        image = _shaken(image, random)

    if random.random() < 0.7:
        spread = height / 48 * uniform(0.3, look.most_blur)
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


def legibility(mask: np.ndarray, picture: np.ndarray) -> float:
    """How well the picture's best channel keeps the edges that tell letters apart, from 0 to 1."""
    size = mask.shape[1] // 2, mask.shape[0] // 2
    drawn = cv2.resize(mask, size, interpolation=cv2.INTER_AREA)
    layers = np.dstack([drawn, cv2.resize(picture, size)]).astype(np.float32)
    edges = (layers - cv2.blur(layers, (5, 3))).reshape(-1, 4)
    products = np.einsum("pa,pb->ab", edges, edges) + 1e-6
    return float(
        (np.abs(products[0, 1:]) / np.sqrt(products[0, 0] * products.diagonal()[1:])).max()
    )
