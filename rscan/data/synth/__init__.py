"""Labelled words rendered from a seed: choose a text, set it, bend it, photograph it."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

import numpy as np

from rscan.data.synth import camera, scene
from rscan.data.synth.fonts import Face
from rscan.data.synth.looks import PLAIN, Look
from rscan.data.synth.texts import Texts

MAX_EXPOSURES = 4


@dataclass(frozen=True)
class Renderer:
    faces: Sequence[Face]
    texts: Texts
    seed: int
    clean: bool = False
    look: Look = PLAIN

    def sample(self, index: int) -> tuple[np.ndarray, str]:
        """A BGR image and its label. Each depends on the seed and its index alone."""
        random = Random(f"{self.seed}/{index}")
        text = self.texts.draw(random)
        return self.picture(text, random), text

    def picture(self, text: str, random: Random) -> np.ndarray:
        face = scene.choose_face(self.faces, text, random)
        if self.clean:
            return camera.scan(scene.straight(face, text, random), random)
        mask = scene.sign(face, text, self.texts, self.look, random)
        least = self.look.least_legibility
        for _ in range(MAX_EXPOSURES):
            picture = camera.photograph(mask, self.look, random)
            if not least or camera.legibility(mask, picture) >= least:
                break
        return picture
