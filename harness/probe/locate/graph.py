"""An export in its engine: its values, and the optimisation that changes its output."""

from __future__ import annotations

import os
import re
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Callable, Dict, List

import numpy as np

from . import Listing
from .flow import Flow, fingerprint_of, relative_error

Feed = Dict[str, np.ndarray]
Outputs = List[np.ndarray]
IsSound = Callable[[Outputs], bool]

ROUNDING = 1e-6  # an optimisation that moves the output by less has changed nothing
MENDED = 0.1  # of the error, if no more than this is left


class Graph(ABC):
    engine: str

    @abstractmethod
    def input_names(self) -> list[str]: ...

    @abstractmethod
    def is_rounded(self) -> bool: ...

    @abstractmethod
    def run(self, feed: Feed) -> Outputs:
        """In a new engine, with the program's settings."""

    @abstractmethod
    def run_plain(self, feed: Feed) -> Outputs:
        """With all optimisation off."""

    @abstractmethod
    def follow(self, feed: Feed, flow: Flow) -> list[str]:
        """Add each node's values, with all optimisation off. Returns the keys of the outputs."""

    @abstractmethod
    def suspects(self, feed: Feed, is_sound: IsSound) -> Iterator[str]:
        """The optimisation that changes the output, ever more closely."""

    def listing(self, feed: Feed) -> Listing:
        """Of the nodes' values alone."""
        flow = Flow()
        for name, array in feed.items():
            flow.add(name, array, "", [], name)
        outputs = flow.parents(self.follow(feed, flow))
        return Listing(flow.values, outputs, engine=self.engine)

    def listings(self, feed: Feed, served: dict[int, np.ndarray]) -> Iterator[Listing]:
        """Ever more complete, as an engine may crash. `served` has outputs by their places."""
        plain = self.run_plain(feed)
        listing = Listing(engine=self.engine, is_rounded=self.is_rounded())
        listing.served = [fingerprint_of(array) for array in served.values()]
        listing.plain = [fingerprint_of(plain[at]) for at in served]
        listing.problem = f"{self.engine} did not show the values of its nodes"
        yield listing

        nodes = self.listing(feed)
        listing.values, listing.outputs = nodes.values, nodes.outputs
        listing.problem = ""
        yield listing

        def error_of(outputs: Outputs) -> float:
            return min(max(relative_error(outputs[at], plain[at]) for at in served), 1)

        error = min(max(relative_error(served[at], plain[at]) for at in served), 1)

        def is_sound(outputs: Outputs) -> bool:
            return error_of(outputs) <= MENDED * error

        if error > ROUNDING:
            listing.repeats = not is_sound(self.run(feed))
            yield listing
            for suspect in self.suspects(feed, is_sound) if listing.repeats else ():
                listing.optimisation = suspect
                yield listing


def logged(action: Callable[[], object], pattern: str) -> list[str]:
    """What an engine's log says while it does this, once each. Engines log past sys.stderr."""
    saved = {number: os.dup(number) for number in (1, 2)}
    with tempfile.TemporaryFile() as log:
        try:
            for number in saved:
                os.dup2(log.fileno(), number)
            action()
        finally:
            for number, copy in saved.items():
                os.dup2(copy, number)
                os.close(copy)
        log.seek(0)
        return list(dict.fromkeys(re.findall(pattern, log.read().decode(errors="replace"))))


def guilty_pass(passes: Sequence[str], is_sound_without: Callable[[Sequence[str]], bool]) -> str:
    """The first with which the output goes wrong, by bisection. Empty if it is none of them."""
    if not (passes and is_sound_without(passes)):
        return ""
    sound, wrong = 0, len(passes)  # how many of them run
    while wrong - sound > 1:
        middle = (sound + wrong) // 2
        if is_sound_without(passes[middle:]):
            sound = middle
        else:
            wrong = middle
    return passes[sound]
