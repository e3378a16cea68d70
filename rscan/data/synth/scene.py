"""The geometry of a sign: glyphs on a line, its neighbours, an arc and a viewpoint."""

import math
from collections.abc import Sequence
from random import Random
from typing import NamedTuple

import cv2
import numpy as np

from rscan.data.synth.fonts import BASELINE, BEARING, LINE_HEIGHT, Face
from rscan.data.synth.looks import Look, happens
from rscan.data.synth.texts import Texts
from tipc_common.errors import InputError

MASK_HEIGHT = 48
MARGIN = 48


def choose_face(faces: Sequence[Face], text: str, random: Random) -> Face:
    face = random.choice(faces)
    if face.characters.issuperset(text):
        return face
    able = [face for face in faces if face.characters.issuperset(text)]
    if not able:
        raise InputError(f"no font can draw {text!r}; name one that can with --fonts")
    return random.choice(able)


def _lowered(ink: np.ndarray, scale: float) -> np.ndarray:
    """A smaller glyph on the same baseline."""
    to_baseline = np.array([[scale, 0, BEARING * (1 - scale)], [0, scale, BASELINE * (1 - scale)]])
    return cv2.warpAffine(ink, to_baseline, (max(ink.shape[1], BEARING), LINE_HEIGHT))


def _line(face: Face, text: str, gap: float, after_initial: float = 1) -> np.ndarray:
    """The text's mask, cropped to its ink. `after_initial` scales all letters but the first."""
    canvas = np.zeros((LINE_HEIGHT, 120 * len(text) + 96), np.uint8)
    x = 0.0
    for character in text:
        ink, advance = face.glyph(character)
        if x and after_initial != 1:
            ink, advance = _lowered(ink, after_initial), advance * after_initial
        spot = canvas[:, int(x) : int(x) + ink.shape[1]]
        np.maximum(spot, ink, out=spot)
        x += max(advance + gap, 2)
    left, top, width, height = cv2.boundingRect(canvas[:, : int(x) + 96])
    return canvas[top : top + max(height, 1), left : left + max(width, 1)]


def straight(face: Face, text: str, random: Random) -> np.ndarray:
    word = _line(face, text, random.uniform(0, 3))
    top, bottom, left, right = (random.randint(2, 7) for _ in range(4))
    return np.pad(word, ((top, bottom), (left, right)))


def _among_neighbours(word: np.ndarray, other: np.ndarray, random: Random) -> np.ndarray:
    """The word with a margin, into which another line or word may poke."""
    height, width = word.shape
    scene = np.pad(word, MARGIN)
    if random.random() < 0.7:
        line = other[:32, : width + MARGIN]
        space = random.randint(3, 12)
        x = random.randint(0, MARGIN)
        y = MARGIN + height + space if random.random() < 0.5 else MARGIN - space - len(line)
        scene[y : y + len(line), x : x + line.shape[1]] = line
    if random.random() < 0.5:
        space = random.randint(10, 20)
        piece = other[:height, : MARGIN - space]
        x = MARGIN + width + space if random.random() < 0.5 else MARGIN - space - piece.shape[1]
        scene[MARGIN : MARGIN + len(piece), x : x + piece.shape[1]] = piece
    return scene


def _in_a_sentence(word: np.ndarray, other: np.ndarray, space: int) -> np.ndarray:
    """The word with a margin, between the end and the start of another."""
    scene = np.pad(word, MARGIN)
    bottom = MARGIN + len(word)
    room = MARGIN - space
    before, after = other[-MARGIN:, -room:], other[-MARGIN:, :room]
    scene[bottom - len(before) : bottom, room - before.shape[1] : room] = before
    scene[bottom - len(after) : bottom, -room:][:, : after.shape[1]] = after
    return scene


class Setting(NamedTuple):
    scene: np.ndarray
    left: float = 0  # how far the crop reaches past the word
    right: float = 0
    is_crowded: bool = False


def _setting(
    word: np.ndarray, face: Face, gap: float, texts: Texts, look: Look, random: Random
) -> Setting:
    """What lies around the word: a sentence, empty room, or perhaps a neighbour."""
    other = "".join(c for c in texts.draw(random) if c in face.characters)
    if other and happens(look.crowded, random):
        space = random.randint(10, 18) + max(int(gap), 0)
        left, right = (space + random.uniform(-8, 8) for _ in range(2))
        scene = _in_a_sentence(word, _line(face, other, gap), space)
        return Setting(scene, left, right, is_crowded=True)
    if happens(look.roomy, random):
        left, right = (random.choice([0, random.uniform(10, 40 + word.shape[1])]) for _ in range(2))
        return Setting(np.pad(word, MARGIN), left, right)
    if other and random.random() < 0.4:
        return Setting(_among_neighbours(word, _line(face, other, gap), random))
    return Setting(np.pad(word, MARGIN))


def _decorated(scene: np.ndarray, height: int, look: Look, random: Random) -> np.ndarray:
    if happens(look.hollow, random):
        scene = cv2.subtract(
            cv2.dilate(scene, np.ones((random.randint(4, 6),) * 2, np.uint8)), scene
        )
    if happens(look.rims, random):  # drawn before the bending, so that they follow an arc
        for edge, outward in random.sample(
            [(MARGIN, -1), (MARGIN + height, 1)], random.randint(1, 2)
        ):
            y = edge + outward * random.randint(4, 14)
            scene[y - 1 : y + random.randint(0, 4)] = random.randint(90, 255)
    return scene


def _viewpoint(width: int, look: Look, random: Random) -> np.ndarray:
    oblique = random.random() < look.oblique
    angle = random.gauss(0, 0.2 if oblique else 0.03) * min(1, 160 / width) ** 0.5
    rise = random.gauss(0, 0.14 if oblique else 0.02) * min(1, 120 / width)
    shear = random.gauss(0, 0.1)
    if happens(look.steep, random):
        angle, rise = (
            value + random.gauss(0, 0.25) * min(1, 120 / width) for value in (angle, rise)
        )
    tilt = random.gauss(0, 0.22 if oblique else 0.07)
    cos = math.cos(angle)
    sin = math.sin(angle)
    squeeze = random.uniform(0.5, 1.3)
    depth = max(-0.6, min(tilt, 0.6)) / max(width, 80)
    return np.array(
        [[cos * squeeze, shear - sin, 0], [sin * squeeze + rise, cos, 0], [depth, 0, 1]]
    )


def sign(face: Face, text: str, texts: Texts, look: Look, random: Random) -> np.ndarray:
    """The mask of a loosely cropped word, MASK_HEIGHT rows high."""
    gap = random.uniform(-1.5, 3.5) if random.random() < 0.85 else random.uniform(3, 18)
    has_initial = text.isupper() and happens(look.large_initial, random)
    word = _line(face, text, gap, random.uniform(0.65, 0.85) if has_initial else 1)
    height, width = word.shape
    scene, left, right, is_crowded = _setting(word, face, gap, texts, look, random)
    hairline = word.mean() < 45  # few signs use one, and blur would erase it
    if random.random() < (0.9 if hairline else 0.3):
        scene = cv2.dilate(scene, np.ones((random.randint(2, 3), random.randint(2, 4)), np.uint8))
    scene = _decorated(scene, height, look, random)

    # Coordinates from here on have their origin at the word's centre.
    x = np.repeat(np.linspace(-width / 2 - left, width / 2 + right, 9), 2)
    y = np.tile([-height / 2, height / 2], 9)
    radius = 0.0
    if len(text) > 2 and not (left or right) and random.random() < look.curved:
        radius = max(width / random.uniform(0.3, 2.3), 1.5 * height) * random.choice([1, 1, -1])
        x, y = (radius - y) * np.sin(x / radius), radius - (radius - y) * np.cos(x / radius)
    view = _viewpoint(round(width + 2 * max(left, right)), look, random)
    outline = cv2.perspectiveTransform(np.stack([x, y], 1)[None], view)[0]
    slack = max(height, 20) * random.choice([0.08, 0.2, 0.3, 0.45, 0.6])
    low = outline.min(0) - [random.uniform(-1, slack), random.uniform(-0.5, slack)]
    high = outline.max(0) + np.array([random.uniform(-1, slack), random.uniform(-0.5, slack)])
    if is_crowded:  # any more would show whole letters of the neighbours
        low[0], high[0] = outline[:, 0].min(), outline[:, 0].max()
    if happens(look.cut, random):
        low += [random.uniform(0, 4), random.uniform(0, 3)]
        high -= [random.uniform(0, 4), random.uniform(0, 3)]
    size = np.maximum(high - low, 6)

    columns = int(np.clip(MASK_HEIGHT * size[0] / size[1], 12, 300))
    crop = np.array([[size[0] / columns, 0, low[0]], [0, size[1] / MASK_HEIGHT, low[1]], [0, 0, 1]])
    back = (np.linalg.inv(view) @ crop).astype(np.float32)
    across = np.arange(columns, dtype=np.float32) + 0.5
    down = np.arange(MASK_HEIGHT, dtype=np.float32)[:, None] + 0.5
    x, y, depth = (row[0] * across + (row[1] * down + row[2]) for row in back)
    x = x / depth
    y = y / depth
    if radius:
        side = math.copysign(1, radius)
        inward = side * (radius - y)
        x, y = abs(radius) * np.arctan2(x, inward), radius - side * np.sqrt(x * x + inward * inward)
    centre_x = MARGIN + (width - 1) / 2
    centre_y = MARGIN + (height - 1) / 2
    return cv2.remap(scene, x + centre_x, y + centre_y, cv2.INTER_LINEAR)
