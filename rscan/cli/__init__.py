"""The `rscan` command line: its parser, and a module for each family of commands."""

from collections.abc import Sequence

from rscan import runtime
from rscan.cli.parser import build_parser
from rscan.console import start_logging
from tipc_common.cli import run_command


def _require_libraries() -> None:
    """A plain install holds the harness alone."""
    for module in ("cv2", "lmdb", "PIL", "fontTools", "matplotlib"):
        runtime.require(module)


def main(argv: Sequence[str] | None = None) -> int:
    start_logging()
    return run_command(build_parser(), argv, before=_require_libraries)
