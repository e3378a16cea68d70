"""Our own JSON files, each of which states its format's version."""

import json
from pathlib import Path
from typing import Any

from tipc_common.errors import InputError


def parse_versioned(content: bytes, newest: int, source: Path) -> dict[str, Any]:
    """The object without its `format` key."""
    try:
        record: dict[str, Any] = json.loads(content)
        newer = (found := record.pop("format")) > newest
    except (ValueError, KeyError, TypeError, AttributeError):
        raise InputError(f"{source} is damaged, or is not this program's") from None
    if newer:
        raise InputError(f"{source} has format {found}; upgrade rscan to read it")
    return record


def read_versioned(path: Path, newest: int) -> dict[str, Any]:
    return parse_versioned(path.read_bytes(), newest, path)
