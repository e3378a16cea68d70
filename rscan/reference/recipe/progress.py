"""What an unfinished stage keeps beside its checkpoint, so that it can go on."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from tipc_common.errors import InputError, some
from tipc_common.files import atomic

FORMAT = 1


class Progress:
    def __init__(
        self, path: Path, settings: Mapping[str, object], parts: Mapping[str, Any]
    ) -> None:
        """Each of `parts` has a `state_dict`. `settings` is all else that decides the result."""
        self.path = path
        self.settings = dict(settings)
        self.parts = parts

    def save(self, step: int) -> None:
        states = {name: part.state_dict() for name, part in self.parts.items()}
        record = {"format": FORMAT, "settings": self.settings, "step": step, "states": states}
        with atomic.replacing(self.path) as draft:
            torch.save(record, draft)

    def restore(self) -> int:
        """Returns how many steps are done."""
        if not self.path.exists():
            return 0
        try:
            record = torch.load(self.path, map_location="cpu", weights_only=True)
            found, settings = record["format"], record["settings"]
        except Exception as error:  # a damaged archive can raise nearly anything
            raise InputError(f"{self.path} is damaged: {error}") from None
        if found > FORMAT:
            raise InputError(f"{self.path} has format {found}; upgrade rscan to read it")
        if changed := [name for name, now in self.settings.items() if settings.get(name) != now]:
            raise InputError(
                f"{self.path} is of a stage with other settings: {some(changed)}. "
                "Repeat that stage's command, or name a new checkpoint"
            )
        for name, part in self.parts.items():
            part.load_state_dict(record["states"][name])
        return int(record["step"])
