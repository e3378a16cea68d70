"""What a command leaves for the harness, or for anyone."""

import logging
from pathlib import Path

import cv2
import numpy as np

from tipc_common.errors import some
from tipc_common.results.writer import ResultWriter

log = logging.getLogger(__name__)

THUMBNAIL_HEIGHT = 32
THUMBNAIL_WIDTH = 200


def open_results(folder: Path | None) -> ResultWriter | None:
    if folder is None:
        return None
    results = ResultWriter(folder)
    if moved := results.set_earlier_files_aside():
        log.info("earlier files in %s are kept as %s", folder, some([p.name for p in moved], 8))
    return results


def model_name(place: str | Path) -> dict[str, str]:
    """For the report: the end of a checkpoint's prefix or of an export's folder."""
    return {"model": "/".join(Path(place).absolute().parts[-2:])}


def thumbnail(image: np.ndarray) -> bytes:
    scale = min(THUMBNAIL_HEIGHT / image.shape[0], THUMBNAIL_WIDTH / image.shape[1])
    size = [max(1, round(side * scale)) for side in image.shape[1::-1]]
    small = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    return cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()
