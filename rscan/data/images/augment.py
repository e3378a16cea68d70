"""`RecAug`: random changes to a training image. They are ours; only the keys are PaddleOCR's."""

import cv2
import numpy as np

from rscan.config.schema import AugmentSection


def _warped(image: np.ndarray, reach: float, random: np.random.RandomState) -> np.ndarray:
    height, width = image.shape[:2]
    corners = np.array([[0, 0], [width, 0], [width, height], [0, height]], np.float32)
    moved = corners + random.uniform(-reach, reach, (4, 2)).astype(np.float32) * min(height, width)
    view = cv2.getPerspectiveTransform(corners, moved)
    return cv2.warpPerspective(image, view, (width, height), borderMode=cv2.BORDER_REPLICATE)


def augment(image: np.ndarray, odds: AugmentSection, random: np.random.RandomState) -> np.ndarray:
    height = len(image)
    if random.random() < odds.tia_prob:
        image = _warped(image, 0.15, random)
    if random.random() < odds.crop_prob:
        rows = int(random.uniform(0, 0.12) * height)
        image = image[rows:] if random.random() < 0.5 else image[: height - rows]
    if random.random() < odds.blur_prob:
        image = cv2.GaussianBlur(image, (0, 0), random.uniform(0.01, 0.035) * min(height, 200))
    if random.random() < odds.jitter_prob:
        image = _warped(image, 0.04, random)
    pixels = image.astype(np.float32)
    if random.random() < odds.hsv_aug_prob:
        pixels *= random.uniform(0.7, 1.3) * random.uniform(0.9, 1.1, 3)
    if random.random() < odds.noise_prob:
        pixels += random.standard_normal(pixels.shape) * random.uniform(1, 10)
    if random.random() < odds.reverse_prob:
        pixels = 255 - pixels
    return np.asarray(pixels.clip(0, 255).round(), np.uint8)
