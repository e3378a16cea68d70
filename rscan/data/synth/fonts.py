"""Font files, and the glyph masks drawn from them."""

import importlib.util
import logging
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
from fontTools.agl import toUnicode
from fontTools.ttLib import TTFont, TTLibError
from PIL import Image, ImageDraw, ImageFont

from tipc_common.errors import InputError

SIZE = 40
LINE_HEIGHT = 72
BASELINE = 52
BEARING = 12
# The text faces among those that matplotlib's wheel brings.
DEFAULT_FACES = ("DejaVuSans*.ttf", "DejaVuSerif*.ttf", "STIXGeneral*.ttf")


class Face:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._glyphs: dict[str, tuple[np.ndarray, float]] = {}
        logging.getLogger("fontTools").setLevel(logging.ERROR)
        try:
            with TTFont(path, lazy=True) as font:
                names = font.getBestCmap() or {}
        except (TTLibError, OSError) as error:
            raise InputError(f"cannot read the font {path}: {error}") from None
        # Symbol fonts put other shapes at the ASCII codes; their glyph names give them away.
        self.characters = frozenset(
            chr(code)
            for code, name in names.items()
            if code > 127 or toUnicode(name) == chr(code) or name.startswith(("cid", "glyph"))
        )

    @cached_property
    def _font(self) -> ImageFont.FreeTypeFont:
        return ImageFont.truetype(self.path, SIZE, layout_engine=ImageFont.Layout.BASIC)

    def glyph(self, character: str) -> tuple[np.ndarray, float]:
        """The character's mask, LINE_HEIGHT rows high, and its advance."""
        if character not in self._glyphs:
            image = Image.new("L", (96, LINE_HEIGHT))
            ImageDraw.Draw(image).text((BEARING, BASELINE), character, 255, self._font, anchor="ls")
            right = (image.getbbox() or (0, 0, 1, 1))[2]
            mask = np.array(image)[:, :right].copy()
            self._glyphs[character] = mask, self._font.getlength(character)
        return self._glyphs[character]


def load_faces(places: Sequence[Path] = ()) -> list[Face]:
    """The fonts at or below these paths; by default, matplotlib's."""
    files: list[Path] = []
    for place in places:
        found = [place] if place.is_file() else place.rglob("*")
        fonts = [path for path in found if path.suffix.lower() in (".ttf", ".otf")]
        if not fonts:
            raise InputError(f"no .ttf or .otf font at {place}")
        files += fonts
    if not places:
        matplotlib = importlib.util.find_spec("matplotlib")
        assert matplotlib and matplotlib.origin
        folder = Path(matplotlib.origin).parent / "mpl-data/fonts/ttf"
        files = [p for glob in DEFAULT_FACES for p in folder.glob(glob) if "Display" not in p.name]
    return [Face(path) for path in sorted(files, key=lambda path: (path.name, path))]
