"""What the rules need beyond the events. It is kept beside the trace, and never in a golden."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

FOLDER = "observations"  # within the trace's
EXPORT_LIMIT = 1e-4  # float32 rounding gives about 1e-7 a layer


@dataclass
class Observation:
    """One may be written again as its counts grow, and the last version counts."""

    pid: int = 0
    rank: int = 0
    step: int = 0  # the optimiser step that was under way when it was first written, from 1
    line: str = ""  # of the user's code, as in train.py:40


@dataclass
class Unobserved(Observation):
    what: str = ""


@dataclass
class Shortened(Observation):
    """We cut the run or its epochs short, so what never happened might have happened later."""


@dataclass
class Parameter(Observation):
    """A trainable parameter, over the backward passes at which it was looked at."""

    model: str = ""
    name: str = ""  # within that model
    is_registered: bool = True  # else its layer ran inside a model that does not list it
    is_inherited: bool = False  # its values were loaded or copied, and are no random start
    is_fixed_model: bool = False  # its model has only ever run in evaluation mode
    optimiser: str = ""  # that holds it
    is_stepped: bool = False  # by that optimiser
    has_moved: bool = False
    looks: int = 0
    looks_with_gradient: int = 0


@dataclass
class Replica(Observation):
    """A rank's parameters at one of its backward passes."""

    backward: int = 0
    fingerprints: dict[str, list[float]] = field(default_factory=dict)
    is_edited: bool = False  # something changes weights between steps, as periodic averaging does


@dataclass
class GradientUse(Observation):
    """What went into one step's gradients."""

    optimiser: str = ""
    uncleared: list[str] = field(default_factory=list)  # they still held the last step's gradient
    discarded: int = 0  # backward passes on other batches, cleared before any step


@dataclass
class Clipping(Observation):
    """One call that clips gradients by their norm."""

    is_idle: bool = False  # there were none, or they had been used already
    max_norm: float = 0.0
    loss_scale: float = 1.0  # by which they were still multiplied


@dataclass
class Schedule(Observation):
    kind: str = ""
    advances: int = 0
    period: int = 0  # after which a cosine reaches its floor
    changes: list[int] = field(default_factory=list)  # the first steps for which it set a new rate


@dataclass
class LossCall(Observation):
    function: str = ""
    prediction: list[int] = field(default_factory=list)  # its shape
    compared: list[int] = field(default_factory=list)  # the shape after broadcasting
    squashed_by: str = ""  # softmax or sigmoid, where the function expects scores


@dataclass
class EndTokens(Observation):
    """The sequences of one batch that end with the model's end token, after a labelled token."""

    model: str = ""
    present: int = 0
    labelled: int = 0


@dataclass
class Training(Observation):
    """Steps in a row that trained a model in one mode."""

    model: str = ""
    optimiser: str = ""
    in_evaluation_mode: bool = False  # every layer of it
    sensitive_layer: str = ""  # one that behaves otherwise in the other mode
    steps: int = 0


@dataclass
class FrozenNorm(Observation):
    """A batch norm with frozen parameters that is in training mode while its model trains."""

    model: str = ""
    layer: str = ""
    is_inherited: bool = False
    was_fixed: bool = False  # the program had called eval() on it, or on a part that holds it


@dataclass
class Inference(Observation):
    """Calls in a row that were made in evaluation mode, or without gradients."""

    model: str = ""
    in_training_mode: bool = False
    is_evaluation: bool = False  # some of them were made without gradients
    first_input: int = 0  # a checksum
    weights: int = 0  # likewise
    repeats_input: bool = False  # as Monte Carlo sampling does
    feeds_training: bool = False  # a backward pass came before the model's next call
    is_recalibration: bool = False  # of batch norm, before the evaluation proper
    was_loaded: bool = False
    dropout: str = ""  # the function that dropped values
    dropout_line: str = ""
    statistic: str = ""  # a running mean that moved
    layers_in_training_mode: bool = False  # though the model is not
    has_batch_norm: bool = False
    rows: int = 0  # different samples in the first call
    answers_alike: bool = False  # all of those got the same output


@dataclass
class Answers(Observation):
    """What a model or an engine has picked since it last trained."""

    model: str = ""
    answer: list[int] = field(default_factory=list)  # the first sample's classes, without repeats
    inputs: int = 0  # different ones that got this answer
    varies: bool = False  # it has given another, or its output is no scores


@dataclass
class Loader(Observation):
    dataset: str = ""  # its class and length
    shuffles: bool = False
    length: int = 0  # in batches, if it has one
    epochs: int = 0
    training_epochs: int = 0  # those with a backward pass between two batches
    training_restarts: int = 0  # epochs that were given up after one batch and a backward pass
    # Attributes of the data set that were set while persistent workers held a copy of it:
    unsent: dict[str, str] = field(default_factory=dict)


@dataclass
class Fetch(Observation):
    """How a worker, or the process itself, began an epoch."""

    dataset: str = ""
    worker: int = -1
    began: float = 0.0  # by the clock, to order those of different processes
    is_stream: bool = False  # the data set has no indices
    order: list[str] = field(default_factory=list)  # its first indices
    batch: int = 0  # a checksum of a stream's first batch
    generators: dict[str, int] = field(default_factory=dict)  # that it drew from, with their states
    settings: dict[str, str] = field(default_factory=dict)  # the data set's attributes
    overwritten: str = ""  # an attribute whose stored samples changed, in a later epoch


@dataclass
class Load(Observation):
    """Weights that were read from a file or given to a model."""

    source: str = ""
    tensors: int = 0
    example: str = ""  # the name of one
    reached: int = 0  # the most that any model held when it next ran
    model: str = ""  # one that ran with its random start, though their shapes fit it
    fitting: int = 0
    was_overwritten: bool = False  # that model held them just after its load
    is_parked: bool = False  # they reached a model that has not run since


@dataclass
class Resume(Observation):
    """An optimiser's first step after a checkpoint of a training was read."""

    optimiser: str = ""
    source: str = ""
    has_saved_moments: bool = False
    was_given_state: bool = False  # it, or one that it replaced
    keeps_moments: bool = False  # as plain SGD does not
    has_moments: bool = False
    has_all_weights: bool = False  # each of its parameters was loaded
    has_same_rate: bool = False  # as the saved training had
    schedule: str = ""
    position: int = 0  # of that schedule
    saved_position: int = 0  # 1 if only the saved rate shows that it had advanced


@dataclass
class Alias(Observation):
    """A state dict that shares the live weights' memory was used after further steps."""

    use: str = ""  # loaded or saved
    taken_after: int = 0  # steps
    taken_line: str = ""


@dataclass
class ExportRun(Observation):
    """An engine's output against that of the model as it was exported, on the same input."""

    engine: str = ""
    model: str = ""
    is_exact: bool = False  # the exported file itself, on the CPU, at full precision
    error: float = 0.0  # relative to the output's size
    shapes: str = ""  # of the two outputs, if they differ
    made_up: str = ""  # the shapes of the input, if we ran the export and not the program
    # After a red, the fields of a Listing under `model` and `graph`, or the `problem` with them:
    listings: dict[str, Any] = field(default_factory=dict)

    @property
    def fails(self) -> bool:
        return self.is_exact and self.error > EXPORT_LIMIT
