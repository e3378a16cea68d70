"""Pieces of both command lines."""

import argparse
from typing import Any


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number above 0, found {text!r}")
    return int(text)


def help_with(purpose: str, example: str) -> dict[str, Any]:
    """Arguments for a parser whose help ends in an example."""
    return {
        "description": purpose,
        "epilog": f"example:\n  {example}",
        "formatter_class": argparse.RawDescriptionHelpFormatter,
        "allow_abbrev": False,
    }


def add_command(commands: Any, name: str, purpose: str, example: str) -> argparse.ArgumentParser:
    parser: argparse.ArgumentParser
    parser = commands.add_parser(name, help=purpose, **help_with(purpose, example))
    return parser
