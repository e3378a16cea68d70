"""`-o Key.sub=value`."""

from collections.abc import Sequence
from typing import Any

from tipc_common.errors import InputError
from tipc_common.files.yamlfile import parse_yaml

_ENCLOSED = ("[]", "{}", '""', "''")


def parse_overrides(options: Sequence[str]) -> dict[str, Any]:
    """Values by dotted key, in the order in which they apply."""
    overrides: dict[str, Any] = {}
    for option in options:
        key, equals, text = option.partition("=")
        if not equals or not all(key.split(".")):
            raise InputError(f"-o {option}: expected Key.sub=value")
        overrides.pop(key, None)
        if text in ("", "null", "~", "None"):
            overrides[key] = None
        elif len(text) > 1 and text[0] + text[-1] in _ENCLOSED:
            overrides[key] = parse_yaml(text, f"-o {key}").data
        else:
            overrides[key] = text
    return overrides


def apply_override(data: dict[str, Any], key: str, value: Any) -> None:
    """Set one value. The schema judges afterwards whether its key exists."""
    *parents, last = key.split(".")
    node: Any = data
    for part in parents:
        slot = _slot(node, part, key)
        if isinstance(node, dict) and node.get(slot) is None:
            node[slot] = {}
        node = node[slot]
    node[_slot(node, last, key)] = value


def _slot(node: Any, part: str, key: str) -> str | int:
    if isinstance(node, dict):
        return part
    if not isinstance(node, list):
        raise InputError(f"-o {key}: {part} is looked up in a plain value, which has no keys")
    if not (part.isdecimal() and int(part) < len(node)):
        raise InputError(f"-o {key}: {part} must be a list index below {len(node)}")
    return int(part)
