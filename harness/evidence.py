"""The files that a step leaves, or a golden holds, read as numbers."""

import csv
import io
import json
import math
import re
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from harness.checks.accuracy import Sample
from harness.checks.verdict import Uncheckable
from tipc_common.errors import InputError
from tipc_common.text import read_text

MOST_TABLE_BYTES = 4 << 30
MOST_LINE_BYTES = 1 << 16
TRUTH = {"true": True, "1": True, "false": False, "0": False, "": None}


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    if not path.is_file():
        raise Uncheckable(f"{path} is missing")
    try:
        yield
    except (
        ValueError,
        KeyError,
        EOFError,
        OSError,
        csv.Error,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise Uncheckable(f"{path} cannot be read: {type(error).__name__}: {error}") from None
    except InputError as error:
        raise Uncheckable(str(error)) from None


def read_json(path: Path) -> dict[str, Any]:
    with _reading(path):
        content = json.loads(path.read_bytes())
        if not isinstance(content, dict):
            raise ValueError("expected an object")
        return content


def read_table(path: Path) -> list[dict[str, str]]:
    """Every cell stays text."""
    with _reading(path):
        text = io.StringIO(read_text(path, MOST_TABLE_BYTES), newline="")
        rows = list(csv.DictReader(text, restval=""))
        if any(any(row.pop(None, ())) for row in rows):
            raise ValueError("a row has more cells than the header")
    if not rows:
        raise Uncheckable(f"{path} has no rows")
    return rows


def _finite(text: str) -> float:
    if not math.isfinite(value := float(text)):
        raise ValueError(f"it holds {text}")
    return value


def read_samples(path: Path) -> list[Sample]:
    with _reading(path):
        return [
            Sample(
                row["id"],
                row.get("label", ""),
                row.get("text", ""),
                _finite(row["confidence"]) if row.get("confidence") else None,
                TRUTH[row.get("correct", "").lower()],
            )
            for row in read_table(path)
        ]


def read_curve(path: Path) -> dict[str, np.ndarray]:
    with _reading(path):
        rows = read_table(path)
        return {name: np.array([float(row[name]) for row in rows]) for name in ("step", *rows[0])}


def read_arrays(path: Path, name: str) -> tuple[list[str], dict[str, np.ndarray]]:
    """The ids, and the array of this name; for `group/` those of the group, and for none all."""
    with _reading(path), zipfile.ZipFile(path), np.load(path, allow_pickle=False) as archive:
        group = not name or name.endswith("/")
        wanted = [n for n in archive if n == name or (group and n.startswith(name))]
        if name and not wanted:
            raise Uncheckable(f"{path} holds no {name}")
        ids = [str(sample) for sample in archive["ids"].ravel()] if "ids" in archive else []
        return ids, {key: archive[key] for key in wanted}


def check_finite(folder: Path) -> None:
    """Of a step's loss and tensors, whether or not a check looks at them."""
    arrays = {}
    if (curve := folder / "curve.csv").exists() and len(curve.read_bytes().splitlines()) > 1:
        arrays["the loss"] = read_curve(curve).get("loss", np.zeros(0))
    if (folder / "tensors.npz").exists():
        arrays |= read_arrays(folder / "tensors.npz", "")[1]
    for name, array in arrays.items():
        if array.dtype.kind == "f" and not np.isfinite(array).all():
            raise Uncheckable(f"{name} holds NaN or infinity")


def log_metrics(log: Path, patterns: Mapping[str, str]) -> dict[str, Any]:
    """Each pattern's last match. The log is read piece by piece, however long its lines are."""
    compiled = {name: re.compile(pattern) for name, pattern in patterns.items()}
    found: dict[str, Any] = {}
    with log.open(encoding="utf-8", errors="replace") as file:
        while compiled and (line := file.readline(MOST_LINE_BYTES)):
            for name, pattern in compiled.items():
                for match in pattern.finditer(line):
                    found[name] = match[1]
    for name, text in found.items():
        try:
            found[name] = float(text)
        except (ValueError, TypeError):
            raise Uncheckable(
                f"the pattern for {name} matched {text!r}, which is no number"
            ) from None
    return found


def log_tail(log: Path, lines: int) -> list[str]:
    if not log.is_file():
        return []
    with log.open("rb") as file:
        file.seek(max(log.stat().st_size - MOST_LINE_BYTES, 0))
        text = re.sub(
            r"\x1b\[[\d;?]*[A-Za-z]", "", file.read(MOST_LINE_BYTES).decode(errors="replace")
        )
    return [line[:400] for line in text.splitlines() if line.strip()][-lines:]
