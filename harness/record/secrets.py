"""What must stay out of run folders and goldens, which get uploaded and committed.

A value from the caller counts as a secret unless it plainly is none.
"""

import glob
import hashlib
import os
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from tipc_common.files import atomic
from tipc_common.render import printable

WITHHELD = "<withheld>"
MAX_PLAIN_LENGTH = 5  # as in `True`, `fp16` and `adamw`
MIN_HIDDEN_LENGTH = 4  # anything shorter would be found all over any text
BLOCK_BYTES = 1 << 20

_SECRET_NAME = re.compile(
    r"(?i)(token|secret|passw(or)?d|passphrase|credential|api_?key|cookie)s?($|[\W_])"
    r"|(^|[\W_])(key|pass|pwd|pin|auth)($|[\W_])"
)
_NUMBER = re.compile(r"[-+]?(\d{1,10}(\.\d*)?|\.\d+)([eE][-+]?\d+)?")
_URL_PASSWORD = re.compile(r"(?<=://)[^/\s:@]{0,200}:[^/\s@]{1,500}(?=@)")
_RANDOM_WORD = re.compile(r"(?=[A-Za-z]*\d)[A-Za-z0-9]{20,}")


def is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(name))


def _is_path(value: str, cwd: Path) -> bool:
    """Of something that exists, or the prefix of a checkpoint."""
    with suppress(OSError, ValueError):
        path = cwd / value
        return path.exists() or any(path.parent.glob(f"{glob.escape(path.name)}.*"))
    return False


def secret_parts(name: str, value: str, cwd: Path) -> list[str]:
    """All of a value but its numbers, short words and paths, and the keys of KEY=VALUE words."""
    if not value or _is_path(value, cwd):
        return []
    if is_secret_name(name):
        return [value]
    parts = []
    for word in value.split():
        if setting := re.fullmatch(r"([-\w.]+)=([^=].*)", word):
            parts += secret_parts(setting[1], setting[2], cwd)
        elif len(word) > MAX_PLAIN_LENGTH and not _is_path(word, cwd):
            numbers = filter(None, re.split(r"[,\[\]|]", word))
            parts += [] if all(map(_NUMBER.fullmatch, numbers)) else [word]
    return parts


def config_value(key: str, value: str) -> str:
    """A config is usually committed, so only what looks like a credential is withheld."""
    looks_secret = is_secret_name(key) or _RANDOM_WORD.search(value) or _URL_PASSWORD.search(value)
    return WITHHELD if looks_secret else value


def placeholder(name: str) -> str:
    return f"<{name.lstrip('-')}>"


def withheld_values(values: Mapping[str, str], public: Collection[str], cwd: Path) -> list[str]:
    """The names of the --set values that a run does not store."""
    return [n for n, value in values.items() if n not in public and secret_parts(n, value, cwd)]


def digest(value: str, salt: str) -> str:
    """Tells whether a value is the same again. It is slow and salted, against guessing."""
    return hashlib.scrypt(os.fsencode(value), salt=salt.encode(), n=2**13, r=8, p=1).hex()[:16]


class Redactor:
    """Replaces known secrets by their names, and drops terminal escape codes."""

    def __init__(self, names: Mapping[str, str] = {}) -> None:
        """`names` has the name of each secret."""
        longest_first = sorted(names, key=len, reverse=True)
        self.placeholders = {
            secret: placeholder(names[secret])
            for secret in longest_first
            if len(secret) >= MIN_HIDDEN_LENGTH
        }

    @classmethod
    def of(
        cls, values: Mapping[str, str], variables: Collection[tuple[str, str]], cwd: Path
    ) -> "Redactor":
        """Of --set values, and of the environment variables that are named like secrets."""
        given = list(values.items())
        given += [(n, v) for n, v in variables if is_secret_name(n) and len(v) > MAX_PLAIN_LENGTH]
        return cls({part: name for name, value in given for part in secret_parts(name, value, cwd)})

    def text(self, text: str) -> str:
        text = printable(text)
        for secret, shown in self.placeholders.items():
            text = text.replace(secret, shown)
        return _URL_PASSWORD.sub(WITHHELD, text)

    def restored(self, text: str) -> str:
        for secret, shown in self.placeholders.items():
            text = text.replace(shown, secret)
        return text

    def data(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {self.data(key): self.data(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.data(item) for item in value]
        return self.text(value) if isinstance(value, str) else value

    def file(self, path: Path) -> None:
        """Rewrite a log, a block at a time."""
        if not self.placeholders or not path.is_file():
            return
        shown = {os.fsencode(s): os.fsencode(name) for s, name in self.placeholders.items()}
        if path.stat().st_size <= BLOCK_BYTES and not any(map(path.read_bytes().count, shown)):
            return
        overlap = max(map(len, shown)) - 1
        with atomic.replacing(path) as draft, path.open("rb") as log, draft.open("wb") as clean:
            pending = b""
            while block := log.read(BLOCK_BYTES):
                pending += block
                for secret, name in shown.items():
                    pending = pending.replace(secret, name)
                clean.write(pending[:-overlap])
                pending = pending[-overlap:]
            clean.write(pending)
