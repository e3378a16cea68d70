"""The `tipc-harness` command line: its parser, and a module for each family of commands."""

import sys
from collections.abc import Sequence

from harness.cli.parser import build_parser
from tipc_common.cli import run_command


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    own = words.index("--") if "--" in words else len(words)
    # A classic config's keys may be flags, as in `--set --benchmark=False`.
    for at in reversed(range(own - 1)):
        if words[at] == "--set":
            words[at : at + 2] = [f"--set={words[at + 1]}"]
    return run_command(build_parser(), words)
