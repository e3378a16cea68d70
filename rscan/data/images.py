"""Image files to BGR bytes, as a viewer shows them."""

import io
import warnings
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from tipc_common.errors import InputError

MOST_PIXELS = 64_000_000
MOST_FILE_BYTES = 256 << 20
FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "TIFF", "WEBP")
SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".gif", ".ppm", ".pgm", ".tif", ".tiff", ".webp")
_ORIENTATION = 0x0112
_TOO_LARGE = f"more pixels than the limit of {MOST_PIXELS:,}"

# Our own limit is lower than the one that Pillow warns about.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def read_file(path: Path) -> bytes:
    try:
        if path.stat().st_size > MOST_FILE_BYTES:
            raise InputError(f"larger than the limit of {MOST_FILE_BYTES:,} bytes")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def decode_image(encoded: bytes) -> np.ndarray:
    try:
        image: Image.Image = Image.open(io.BytesIO(encoded), formats=FORMATS)
        if image.width * image.height > MOST_PIXELS:
            raise InputError(_TOO_LARGE)
        if image.getexif().get(_ORIENTATION, 1) != 1:
            image = ImageOps.exif_transpose(image)
        pixels = _opaque_rgb(image).tobytes("raw", "BGR")
    except Image.DecompressionBombError:
        raise InputError(_TOO_LARGE) from None
    except Image.UnidentifiedImageError:
        raise InputError("not an image" if encoded else "an empty file") from None
    except (OSError, ValueError, SyntaxError) as error:
        raise InputError(f"a damaged image ({error})") from None
    return np.frombuffer(pixels, np.uint8).reshape(image.height, image.width, 3)


def _opaque_rgb(image: Image.Image) -> Image.Image:
    if image.mode == "F":
        raise InputError("floating-point pixels have no fixed range; save 8 or 16 bits")
    if image.mode.startswith("I"):  # Pillow would clip 16-bit grey, not scale it
        image = Image.fromarray((np.asarray(image) >> 8).clip(0, 255).astype(np.uint8))
    if not image.has_transparency_data:
        return image if image.mode == "RGB" else image.convert("RGB")
    for backdrop in ("white", "black"):  # white text would vanish on the first
        canvas = Image.new("RGBA", image.size, backdrop)
        shown = Image.alpha_composite(canvas, image.convert("RGBA")).convert("RGB")
        if np.ptp(np.asarray(shown), axis=(0, 1)).max() > 32:
            break
    return shown
