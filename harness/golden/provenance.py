"""`provenance.json`: for each golden of a folder, what made it and from which inputs."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from harness.record.environment import SETTING_PREFIXES, shown_value
from harness.record.hashing import short_hash
from tipc_common.errors import InputError
from tipc_common.files import atomic
from tipc_common.files.versioned import read_versioned

FORMAT = 2
FILE = "provenance.json"
GROUP = "golden"
SHARED_KEYS = ("code", "packages", "configs")  # long, and often the same for many goldens


@dataclass
class Provenance:
    entries: dict[str, dict[str, Any]] = field(default_factory=dict)  # by the golden's name

    @classmethod
    def read(cls, folder: Path) -> "Provenance":
        path = folder / FILE
        if not path.exists():
            return cls()
        content = read_versioned(path, FORMAT)
        try:
            shared = content.get("shared", {})
            entries = {
                name: entry | {key: shared[entry[key]] for key in SHARED_KEYS if key in entry}
                for name, entry in content.get("files", {}).items()
            }
            for facts in (entry.get("environment", {}) for entry in entries.values()):
                settings = (name for name in list(facts) if name.startswith(SETTING_PREFIXES))
                facts |= {name: shown_value(name, facts[name]) for name in settings}
        except (KeyError, TypeError, AttributeError):
            raise InputError(f"{path} is damaged, or is not this program's") from None
        return cls(entries)

    def write(self, folder: Path) -> None:
        shared: dict[str, Any] = {}
        files = {}
        for name, entry in sorted(self.entries.items()):
            ids = {key: short_hash(entry[key]) for key in SHARED_KEYS if key in entry}
            shared |= {ids[key]: entry[key] for key in ids}
            files[name] = entry | ids
        content = {"format": FORMAT, "files": files, "shared": shared}
        (folder / FILE).write_bytes(atomic.json_bytes(content))
