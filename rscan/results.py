"""The files that a command leaves for the harness, or for anyone."""

import io
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from tipc_common import atomic
from tipc_common.arrays import npz_bytes
from tipc_common.text import csv_bytes

FILES = (
    "metrics.json",
    "runtime.json",
    "samples.csv",
    "compared.csv",
    "curve.csv",
    "tensors.npz",
    "pictures.zip",
)
PICTURE_HEIGHT = 32
PICTURE_WIDTH = 200


@dataclass(frozen=True)
class Results:
    folder: Path

    def clear(self) -> None:
        """An earlier command's files must not pass for this one's."""
        for name in FILES:
            (self.folder / name).unlink(missing_ok=True)

    def summary(self, metrics: Mapping[str, float], runtime: Mapping[str, Any]) -> None:
        atomic.write_json(self.folder / "metrics.json", metrics)
        atomic.write_json(self.folder / "runtime.json", runtime)

    def table(self, name: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
        atomic.write_bytes(self.folder / name, csv_bytes(header, rows))

    def tensors(self, arrays: Mapping[str, Any]) -> None:
        atomic.write_bytes(self.folder / "tensors.npz", npz_bytes(arrays))

    def pictures(self, images: Iterable[tuple[int, np.ndarray]]) -> None:
        """Thumbnails, named by their row of `samples.csv`, counted from 0."""
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            for row, image in images:
                scale = min(PICTURE_HEIGHT / image.shape[0], PICTURE_WIDTH / image.shape[1])
                size = [max(1, round(side * scale)) for side in image.shape[1::-1]]
                small = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
                jpeg = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, 80])[1]
                archive.writestr(f"{row}.jpg", jpeg.tobytes())
        atomic.write_bytes(self.folder / "pictures.zip", buffer.getvalue())
