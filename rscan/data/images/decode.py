"""Image files to BGR bytes, as a viewer shows them."""

import io
import warnings
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageStat

from tipc_common.errors import InputError

MAX_PIXELS = 64_000_000
MAX_FILE_BYTES = 256 << 20
FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "TIFF", "WEBP")
SUFFIXES = (
    ".jpg",
    ".jpeg",
    ".jpe",
    ".jfif",
    ".png",
    ".bmp",
    ".gif",
    ".ppm",
    ".pgm",
    ".tif",
    ".tiff",
    ".webp",
)
_ORIENTATION = 0x0112
_PHOTOMETRIC = 262
_WHITE_IS_ZERO = 0
# ImageOps.exif_transpose also writes the tags out again, and fails on any that is mistyped.
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_TOO_LARGE = f"more pixels than the limit of {MAX_PIXELS:,}"

# Our own limit is lower than the one that Pillow warns about.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def read_file(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"larger than the limit of {MAX_FILE_BYTES:,} bytes")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def _is_whole_jpeg(encoded: bytes) -> bool:
    """Whether an end mark follows the last scan. OpenCV would pad a truncated file with grey."""
    return encoded.rfind(b"\xff\xd9") > encoded.rfind(b"\xff\xda")


def decode_image(encoded: bytes) -> np.ndarray:
    try:
        image: Image.Image = Image.open(io.BytesIO(encoded), formats=FORMATS)
        if image.width * image.height > MAX_PIXELS:
            raise InputError(_TOO_LARGE)
        if image.format == "JPEG" and image.mode != "CMYK" and _is_whole_jpeg(encoded):
            # Most of any training set. OpenCV gives the same pixels in a third of the time.
            plain = cv2.imdecode(np.frombuffer(encoded, np.uint8), cv2.IMREAD_COLOR)
            if plain is None:
                raise ValueError("its pixels cannot be decoded")
            return plain
        return pixels_of(image)
    except Image.DecompressionBombError:
        raise InputError(_TOO_LARGE) from None
    except Image.UnidentifiedImageError:
        raise InputError("not an image" if encoded else "an empty file") from None
    except (OSError, ValueError, SyntaxError) as error:
        raise InputError(f"a damaged image ({error})") from None


def pixels_of(image: Image.Image) -> np.ndarray:
    image.load()  # which turns a TIFF upright by itself
    turn = _TURNS.get(image.getexif().get(_ORIENTATION, 1))
    image = _opaque_rgb(image) if turn is None else _opaque_rgb(image).transpose(turn)
    return np.frombuffer(image.tobytes("raw", "BGR"), np.uint8).reshape(image.height, -1, 3)


def _opaque_rgb(image: Image.Image) -> Image.Image:
    if image.mode == "F" or (image.mode == "I" and image.format == "TIFF"):
        raise InputError("signed and 32-bit pixels have no fixed range; save 8 or 16 bits")
    if image.mode.startswith("I"):  # Pillow would clip 16-bit grey, not scale it
        grey = (np.asarray(image) >> 8).astype(np.uint8)
        inverted = image.format == "TIFF" and image.getexif().get(_PHOTOMETRIC) == _WHITE_IS_ZERO
        image = Image.fromarray(255 - grey if inverted else grey)
    if not image.has_transparency_data:
        return image if image.mode == "RGB" else image.convert("RGB")
    rgba = image.convert("RGBA")
    on_white, on_black = (
        Image.alpha_composite(Image.new("RGBA", image.size, backdrop), rgba).convert("RGB")
        for backdrop in ("white", "black")
    )
    # White text all but vanishes on white.
    white, black = (max(ImageStat.Stat(shown).stddev) for shown in (on_white, on_black))
    return on_black if white < black / 4 else on_white
