"""Labelled words rendered from a seed: choose a text, set it, bend it, photograph it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from random import Random

import numpy as np

from rscan.config.spec import ModelSpec
from rscan.data.synth import camera, scene
from rscan.data.synth.fonts import Face
from rscan.data.synth.looks import PLAIN, Look
from rscan.data.synth.texts import Texts
from tipc_common.errors import InputError

MAX_EXPOSURES = 4
MAX_DRAWS = 10_000


@dataclass(frozen=True)
class Renderer:
    faces: Sequence[Face]
    texts: Texts
    seed: int
    clean: bool = False
    look: Look = PLAIN
    learner: ModelSpec | None = None  # the model that trains on the words

    def sample(self, index: int) -> tuple[np.ndarray, str]:
        """A BGR image and its label. Each depends on the seed and its index alone."""
        random = Random(f"{self.seed}/{index}")
        text = self._text(random)
        return self.picture(text, random), text

    def _text(self, random: Random) -> str:
        """One that the learner cannot hold, such as a long address, is drawn again."""
        for _ in range(MAX_DRAWS):
            text = self.texts.draw(random)
            with suppress(InputError):
                if self.learner:
                    self.learner.charset.encode(text, self.learner.max_length)
                return text
        raise InputError("hardly any text fits the config's charset and max_text_length")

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
