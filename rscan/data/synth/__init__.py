"""Labelled words rendered from a seed: choose a text, set it, bend it, photograph it."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

import numpy as np

from rscan.data.synth import camera, scene
from rscan.data.synth.fonts import Face
from rscan.data.synth.texts import Texts


@dataclass(frozen=True)
class Renderer:
    faces: Sequence[Face]
    texts: Texts
    seed: int
    clean: bool = False

    def sample(self, index: int) -> tuple[np.ndarray, str]:
        """A BGR image and its label. Each depends on the seed and its index alone."""
        random = Random(f"{self.seed}/{index}")
        text = self.texts.draw(random)
        return self.picture(text, random), text

    def picture(self, text: str, random: Random) -> np.ndarray:
        face = scene.choose_face(self.faces, text, random)
        if self.clean:
            return camera.scan(scene.straight(face, text, random), random)
        return camera.photograph(scene.sign(face, text, self.texts, random), random)
