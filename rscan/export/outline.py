"""A checkpoint's outline, from a cache that is keyed by all that it is made of.

Making one takes Paddle and seconds. With it cached, reading a word needs neither.
"""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from rscan import runtime
from rscan.config.spec import ModelSpec, is_wide_kernel
from rscan.export.convert import export_outline, in_own_process
from rscan.model.checkpoint import Checkpoint, load_checkpoint, warn_of_settings
from tipc_common.errors import InputError
from tipc_common.files import atomic

MAX_ENTRIES = 16
DIGEST_BYTES = hashlib.sha256().digest_size
CONVERTERS = ("paddlepaddle", "paddlepaddle-gpu", "paddle2onnx")


def _ingredients(checkpoint: Checkpoint, spec: ModelSpec) -> Iterator[bytes]:
    yield json.dumps([s and s.to_json() for s in (spec, checkpoint.spec)]).encode()
    for name, array in checkpoint.weights.items():
        yield f"{name}{array.shape}".encode()
        if not is_wide_kernel(array.shape):
            yield array.tobytes()
    yield from (path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
    yield repr([runtime.version_of(name) for name in CONVERTERS]).encode()


def _entry(checkpoint: Checkpoint, spec: ModelSpec) -> Path:
    key = hashlib.sha256()
    for ingredient in _ingredients(checkpoint, spec):
        key.update(ingredient)
    root = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    return Path(root, "rscan", f"{key.hexdigest()}.outline")


def _store(entry: Path, outline: bytes) -> None:
    entry.parent.mkdir(mode=0o700, parents=True, exist_ok=True)  # it holds the user's weights
    atomic.write_bytes(entry, hashlib.sha256(outline).digest() + outline)
    for old in sorted(entry.parent.glob("*.outline"), key=os.path.getmtime)[:-MAX_ENTRIES]:
        old.unlink()


def outline_of(checkpoint: Checkpoint, spec: ModelSpec) -> bytes:
    """A cache that is damaged, absent or read-only costs only time."""
    entry = _entry(checkpoint, spec)
    with suppress(OSError):
        stored = entry.read_bytes()
        if hashlib.sha256(stored[DIGEST_BYTES:]).digest() == stored[:DIGEST_BYTES]:
            warn_of_settings(checkpoint, spec)
            return stored[DIGEST_BYTES:]
    outline: bytes = in_own_process(export_outline, checkpoint.path, spec)
    if _entry(load_checkpoint(checkpoint.path), spec) != entry:
        raise InputError(f"{checkpoint.path} changed while it was read; try again")
    with suppress(OSError):
        _store(entry, outline)
    return outline
