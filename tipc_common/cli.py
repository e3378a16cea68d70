"""Pieces of both command lines."""

import argparse
import os
import pkgutil
import sys
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from typing import Any, TextIO

from tipc_common import VERSION
from tipc_common.errors import InputError, RunError
from tipc_common.render import printable

_WRONG_PATH = (FileNotFoundError, FileExistsError, IsADirectoryError, NotADirectoryError)


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number above 0, found {text!r}")
    return int(text)


def whole(text: str) -> int:
    return 0 if text == "0" else positive(text)


def share(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise argparse.ArgumentTypeError(f"expected a fraction from 0 to 1, found {text!r}")
    return float(text)


def _help_with(purpose: str, example: str) -> dict[str, Any]:
    return {
        "description": purpose,
        "epilog": f"example:\n  {example}",
        "formatter_class": argparse.RawDescriptionHelpFormatter,
        "allow_abbrev": False,
    }


def new_parser(program: str, purpose: str, example: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(program, **_help_with(purpose, f"{program} {example}"))
    parser.add_argument("--version", action="version", version=f"{program} {VERSION}")
    return parser


class Commands:
    """A parser's subcommands. Each names its code, which is imported only when it runs."""

    def __init__(self, parser: argparse.ArgumentParser, package: str) -> None:
        self.program = parser.prog.split()[0]
        self.package = package
        self.subparsers = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(self, name: str, code: str, purpose: str, example: str) -> argparse.ArgumentParser:
        """`code` is `module:function`, below the package."""
        layout = _help_with(purpose, f"{self.program} {example}")
        parser = self.subparsers.add_parser(name, help=purpose, **layout)
        parser.set_defaults(code=f"{self.package}.{code}")
        return parser

    def group(self, name: str, purpose: str, example: str) -> "Commands":
        return Commands(self.add(name, "", purpose, example), self.package)


class _TolerantOutput:
    """When the terminal closes or `tee` ends, there is still a checkpoint or a report to write."""

    def __init__(self, stream: TextIO) -> None:
        self.stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)

    def flush(self) -> None:
        """Every write has done so."""

    def write(self, text: str) -> int:
        encoding = self.stream.encoding or "utf-8"
        try:
            self.stream.write(text.encode(encoding, "backslashreplace").decode(encoding))
            self.stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), self.stream.fileno())
        return len(text)


def run_command(
    parser: argparse.ArgumentParser,
    argv: Sequence[str] | None,
    before: Callable[[], None] = lambda: None,
) -> int:
    """The command's exit code. An expected error becomes one message, without a traceback."""
    arguments, rest = parser.parse_known_args(argv)
    # argparse ends a list of plain words at the first option.
    if (listed := vars(arguments).get("takes_the_rest")) and not any(
        w.startswith("-") for w in rest
    ):
        setattr(arguments, listed, [*getattr(arguments, listed), *rest])
    elif rest:
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    try:
        with redirect_stdout(_TolerantOutput(sys.stdout)):
            before()
            return pkgutil.resolve_name(arguments.code)(arguments) or 0
    except (InputError, RunError, OSError) as error:
        print(f"{parser.prog}: error: {printable(str(error))}", file=sys.stderr)
        return 2 if isinstance(error, (InputError, *_WRONG_PATH)) else 1
    except KeyboardInterrupt:
        print(f"{parser.prog}: interrupted", file=sys.stderr)
        return 1
