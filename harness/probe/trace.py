"""The trace's types. The probe writes them, a line of JSON each, and the harness reads them."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum
from typing import Any, NamedTuple

FORMAT = 3  # which packs the values, and adds the short line for an event like an earlier one
BY_HAND = "the hand-written update"  # stands where an optimiser's name would
FOLDER = "trace"
DENSE_EVENTS = 2048  # of each stream; later ones are thinned
FIRST_TALLY = 8  # from this event of a stream on, each also sums up those before it


class _Word(str, Enum):
    def __str__(self) -> str:
        return str(self.value)


class Happening(_Word):
    """What an event is."""

    START = "start"  # a model is first used, or used again after a load
    BATCH = "batch"
    CALL = "call"
    BACKWARD = "backward"
    STEP = "step"
    END = "end"  # a model that trained, as the program ends


class Kind(_Word):
    """What an entry measures. Within a step, they are computed in this order."""

    WEIGHTS = "weights"
    BATCH = "batch"
    INPUT = "input"
    LAYER = "layer"
    OUTPUT = "output"
    STATISTIC = "statistic"  # a running mean, or another buffer that a call changes
    LOSS = "loss"
    SETTING = "setting"
    GRADIENT = "gradient"
    UPDATE = "update"


class Scope(_Word):
    """How much an entry stands for."""

    ONE = "one"
    ALL = "all"  # all of an optimiser's parameters; each projection covers an eighth of them
    SO_FAR = "so far"  # all events of its stream up to this one


class Mode(_Word):
    NONE = ""
    TRAINING = "training"
    EVALUATION = "evaluation"


class Role(_Word):
    """What a call was made to."""

    MODEL = "model"  # or an inference engine
    PART = "part"  # a layer of a model, called from outside its `forward`
    HELPER = "helper"  # a module without weights, such as a loss or a transform


class Entry(NamedTuple):
    """One array. Its fingerprint is the matching row of its event's values."""

    kind: Kind
    name: str = ""  # of the layer, parameter or setting
    part: str = ""  # its path within a container, as in [logits][0]
    use: int = 1  # a layer may run several times in a call
    scope: Scope = Scope.ONE
    shape: tuple[int, ...] = ()
    dtype: str = ""
    nans: int = 0
    infinities: int = 0


@dataclass
class Event:
    what: Happening
    subject: str  # the model, loader or optimiser
    layer: str = ""  # the one that was called, if not the whole model
    mode: Mode = Mode.NONE
    role: Role = Role.MODEL
    step: int = 0  # the optimiser step that was under way, from 1
    number: int = 0  # within its stream, from 1
    digest: int = 0  # of the shapes, types, settings and NaNs of its stream so far
    detailed: bool = False  # it has an entry for each layer, or for each parameter
    unordered: bool = False  # it ran in a thread or a pool, so its number is chance
    opens_epoch: bool = False
    entries: list[Entry] = field(default_factory=list)
    values: Any = field(default_factory=list)  # a fingerprint for each entry

    @property
    def stream(self) -> tuple[Happening, str, str, Mode]:
        """The events that are counted together."""
        return self.what, self.subject, self.layer, self.mode


@dataclass
class Header:
    """Who wrote a file. It is written again when it changes, and the last one counts."""

    program: str
    command: str = ""  # a hash of its arguments
    began: tuple[int, ...] = ()  # sorts the processes in the order in which they started
    rank: int = 0
    is_worker: bool = False  # of a pool
    scales_loss: bool = False  # so an overflow only skips a step
    blind_spots: list[str] = field(default_factory=list)
    error: str = ""  # of the probe's own
    parameter_groups: dict[str, list[str]] = field(default_factory=dict)  # of each optimiser
    format: int = FORMAT


class Rows(NamedTuple):
    """One array of a call, sample by sample."""

    name: str
    shape: tuple[int, ...]  # of one sample
    values: Any  # a fingerprint for each sample


@dataclass
class Samples:
    """What went into a call and what came out, for another engine to agree with."""

    inputs: list[Rows]
    outputs: list[Rows]
    ordered: bool  # whether an export keeps the order of the outputs, as it does a tuple's
    call: tuple[str, str, int] = ("", "", 0)  # its event's subject, layer and number
    is_engine: bool = False


def stride_at(number: int) -> int:
    """The probe keeps every event of a stream at first, then every 2nd, every 4th, and so on.

    So however long the stream turns out, the multiples of its last stride have all been kept.
    """
    return 1 << ((number - 1) // DENSE_EVENTS).bit_length()
