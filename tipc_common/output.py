"""Standard output that cannot stop the work."""

import os
import sys
from typing import Any, TextIO, cast


class _Tolerant:
    """When the terminal closes or `tee` ends, there is still a checkpoint or a report to write."""

    def __init__(self, stream: TextIO) -> None:
        self.stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)

    def write(self, text: str) -> int:
        encoding = self.stream.encoding or "utf-8"
        try:
            self.stream.write(text.encode(encoding, "backslashreplace").decode(encoding))
            self.stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), self.stream.fileno())
        return len(text)


def tolerant_stdout() -> TextIO:
    return cast(TextIO, _Tolerant(sys.stdout))
