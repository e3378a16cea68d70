"""Expected errors, and how a command line reports them."""

import difflib
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import redirect_stdout

from tipc_common.output import TolerantOutput


class InputError(Exception):
    """A wrong call, config or input file: exit code 2."""


class RunError(Exception):
    """The work began on good input and could not finish: exit code 1."""


def nearest(word: str, known: Iterable[str]) -> str:
    """A sentence that suggests the closest known word, or lists them all."""
    choices = sorted(known)
    match = difflib.get_close_matches(word, choices, n=1)
    return f"Did you mean {match[0]}?" if match else f"Known: {', '.join(choices) or 'none'}."


def some(items: Sequence[object], most: int = 5, separator: str = ", ") -> str:
    shown = separator.join(str(item) for item in items[:most])
    return shown if len(items) <= most else f"{shown}{separator}and {len(items) - most} more"


def exit_code(program: str, work: Callable[[], int | None]) -> int:
    """Run a command, turning expected errors into one message without a traceback."""
    try:
        with redirect_stdout(TolerantOutput(sys.stdout)):
            return work() or 0
    except (InputError, RunError, OSError) as error:
        print(f"{program}: error: {error}", file=sys.stderr)
        wrong_path = (FileNotFoundError, FileExistsError, IsADirectoryError, NotADirectoryError)
        return 2 if isinstance(error, (InputError, *wrong_path)) else 1
    except KeyboardInterrupt:
        print(f"{program}: interrupted", file=sys.stderr)
        return 1
