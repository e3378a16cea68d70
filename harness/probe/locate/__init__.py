"""After a red: every value that a model and its export compute on one input.

The probe lists them, in a process that is thrown away, and the harness matches the two lists.
This module holds what both sides read and write, as JSON.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

LISTING_FILE = "listing.jsonl"  # in a rerun's results folder; its last line counts
FEED_FILE = "feed.npz"  # likewise: the inputs that the engine was given


@dataclass
class Value:
    """An array that depends on the input, or the input itself."""

    op: str  # that computed it; empty for an input
    shape: list[int]
    fingerprint: list[float]
    parents: list[int]  # the places of the values that it was computed from
    name: str = ""  # of the node, or of the innermost layer that was running
    # Of an eager model only:
    layer_class: str = ""
    use: int = 1  # of that layer
    in_leaf: bool = False  # that layer calls no other


@dataclass
class Listing:
    """What an eager model computed, or a graph with its optimisation off, in that order."""

    values: list[Value] = field(default_factory=list)
    outputs: list[int] = field(default_factory=list)  # places among the values
    problem: str = ""  # why there are no values
    # Of a graph only:
    engine: str = ""
    served: list[list[float]] = field(default_factory=list)  # fingerprints of what the program got
    plain: list[list[float]] = field(default_factory=list)  # and of the outputs, unoptimised
    is_rounded: bool = False  # it is quantised, or in half precision
    repeats: bool = True  # a new engine with the program's settings gives what the program got
    optimisation: str = ""  # the one that changes the output, as closely as it is known

    def to_json(self) -> dict[str, Any]:
        return {**vars(self), "values": [vars(value) for value in self.values]}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Listing:
        return cls(**{**fields, "values": [Value(**value) for value in fields["values"]]})


@dataclass
class Order:
    """The call at which a rerun lists its values, and ends."""

    subject: str
    layer: str
    fingerprints: list[list[float]]  # of the call's inputs and outputs
    is_engine: bool
    # For a reference, which is run on the inputs of the engine that it is held against:
    feed: str = ""  # their file
    pairs: dict[str, str] = field(default_factory=dict)  # their names, by the reference's
    sample: int = 0  # a row of the call that the engine was given too
