"""Counting a process's events, thinning them, and writing those that are kept."""

from __future__ import annotations

import atexit
import json
import math
import os
import sys
import threading
import zlib
from array import array
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, Callable

from .. import RESULTS_VARIABLE, STEPS_VARIABLE, WATCH_VARIABLE
from ..fingerprint import PROJECTIONS
from ..trace import FIRST_TALLY, FOLDER, Entry, Event, Header, Kind, Samples, Scope, stride_at
from . import seeds
from .device import MAX_WAITING, TRANSFERS
from .program import start_time

FIRST_DETAILED = 3  # calls of each model in each mode, and steps of each optimiser
MAX_DETAILS = 200_000  # entries; from then on only a stream's first event is detailed
MAX_SAMPLES = 64  # whose inputs and outputs are kept one by one, for other engines to agree with
TALLIED = (Kind.BATCH, Kind.INPUT, Kind.OUTPUT, Kind.LOSS)
MAX_DEFERRED = 256  # events of a training whose values wait on a device
_SUMS = {kind: Entry(kind, scope=Scope.SO_FAR) for kind in TALLIED}


@dataclass
class _Stream:
    count: int = 0
    digest: int = 0
    sums: dict[Kind, list[float]] = field(default_factory=dict)
    novelties: Counter[str] = field(default_factory=Counter)
    had_nan: bool = False
    unwritten: Event | None = None  # its latest event, if that was thinned out
    layout: object = None  # of the last event that was written in full
    line: int = 0  # that event's place among those of the file


def _group_rank() -> int | None:
    """A process that `spawn` started learns its rank only as it joins its group."""
    distributed = sys.modules.get("torch.distributed")
    if distributed and distributed.is_available() and distributed.is_initialized():
        return int(distributed.get_rank())
    return None


def is_distributed() -> bool:
    if _group_rank() is not None:
        return bool(sys.modules["torch.distributed"].get_world_size() > 1)
    return os.environ.get("PADDLE_TRAINERS_NUM", "1") != "1"


def rank_now() -> int:
    return _group_rank() or seeds.rank()


class _Guard:
    """No failure of ours reaches the program. The step fails for it, when it is judged."""

    def __init__(self, recorder: Recorder) -> None:
        self.recorder = recorder

    def __enter__(self) -> None:
        self.recorder.lock.acquire()

    def __exit__(self, kind: object, error: BaseException | None, frames: Any) -> bool:
        self.recorder.lock.release()
        if not isinstance(error, Exception):
            return False
        while frames.tb_next:
            frames = frames.tb_next
        place = f"{Path(frames.tb_frame.f_code.co_filename).name}:{frames.tb_lineno}"
        self.recorder.note(error=self.recorder.header.error or f"{error!r:.300} at {place}")
        return True


class _ThreadState(threading.local):
    is_inside = False  # a model's call, or one of these:
    is_unwatched = False  # an export or a backward pass
    call: Any = None  # the model's, if its layers are wanted


class Recorder:
    def __init__(self, results: str | os.PathLike[str] | None, last_step: int = 0) -> None:
        """Without a folder, nothing is written."""
        self.folder = Path(results, FOLDER) if results else None
        self.last_step = last_step
        self.guard = _Guard(self)
        self.listeners: list[Callable[[Event], None]] = []
        self.finishers: list[Callable[[], None]] = []
        self.trains = False
        self.thread = _ThreadState()
        self._begin_process()
        os.register_at_fork(after_in_child=self._begin_process)

    def _begin_process(self) -> None:
        self.lock = threading.RLock()
        self.header = Header("")
        self.steps = 0  # that are complete
        self.calls = 0
        self.is_busy = False  # with a step: a model has run since the last one
        self.epochs = 0
        self.samples: Counter[object] = Counter()  # by stream
        self._details = 0
        self._stops = 0
        self._streams: dict[object, _Stream] = defaultdict(_Stream)
        self._names: Counter[str] = Counter()
        self._file: int | None = None
        self._full_events = 0
        self._deferred: list[Callable[[], None]] = []

    @property
    def is_in_worker(self) -> bool:
        multiprocessing = sys.modules.get("multiprocessing")
        is_child = multiprocessing is not None and multiprocessing.parent_process() is not None
        return is_child and _group_rank() is None and "PADDLE_TRAINER_ID" not in os.environ

    def numbered(self, title: str) -> tuple[str, int]:
        """`Net` for the first of a name, then `Net#2`."""
        self._names[title] += 1
        count = self._names[title]
        return title if count == 1 else f"{title}#{count}", count

    def _open(self, folder: Path) -> int:
        run = str(folder).rpartition("/steps/")[0]  # the run's folder differs from run to run
        words = [word.replace(run, "") for word in sys.argv[1:]]
        self.header.program = Path(sys.argv[0]).name
        self.header.command = f"{zlib.crc32(repr(words).encode()):08x}"
        self.header.began = start_time()
        self.header.rank = seeds.rank()
        self.header.is_worker = self.is_in_worker
        folder.mkdir(parents=True, exist_ok=True)
        name = f"{os.getpid()}-{os.urandom(4).hex()}.jsonl"  # nodes may share a process id
        self._file = os.open(folder / name, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
        atexit.register(self.finish)
        if exits := sys.modules.get("multiprocessing.util"):  # its children skip atexit
            exits.Finalize(None, self.finish, exitpriority=0)
        self._write("header", vars(self.header))
        return self._file

    def _write(self, name: str, record: object) -> None:
        """At once, in case the program dies."""
        if self.folder:
            file = self._open(self.folder) if self._file is None else self._file
            os.write(file, json.dumps({name: record}).encode() + b"\n")

    def _write_event(self, event: Event, stream: _Stream) -> None:
        """Most events differ from the one before only in their numbers, and get a short line."""
        values = array("f", list(chain.from_iterable(event.values))).tobytes().hex()
        layout = event.role, event.detailed, event.unordered, event.opens_epoch, event.entries
        stream.unwritten = None
        if layout == stream.layout:
            self._write("like", [stream.line, event.step, event.number, event.digest, values])
        else:
            self._write("event", {**vars(event), "values": values})
            stream.layout = layout
            stream.line = self._full_events
            self._full_events += 1

    def note(self, **facts: Any) -> None:
        """Change the header."""
        if any(getattr(self.header, name) != value for name, value in facts.items()):
            vars(self.header).update(facts)
            with suppress(OSError):
                self._write("header", vars(self.header))

    def blind_spot(self, text: str) -> None:
        if text not in self.header.blind_spots and len(self.header.blind_spots) < 50:
            self.note(blind_spots=[*self.header.blind_spots, text])

    def begin(self, event: Event, novelty: str = "") -> Event:
        """Number the event, and decide whether it gets details. `novelty` says what is new."""
        stream = self._streams[event.stream]
        stream.count += 1
        event.number = stream.count
        event.step = event.step or self.steps + 1
        wanted = event.number <= FIRST_DETAILED
        if novelty and not wanted:
            stream.novelties[novelty] += 1
            times = stream.novelties[novelty]
            wanted = times <= FIRST_DETAILED or not times & (times - 1)  # ever more rarely
        has_room = event.number == 1 or self._details < MAX_DETAILS
        event.detailed = wanted and has_room
        if wanted and not has_room:
            self.blind_spot(f"layers and parameters after the first {MAX_DETAILS:,} values")
        return event

    def _tally(self, event: Event, stream: _Stream) -> None:
        """Fold the event into its stream's digest and sums, so that thinning hides none."""
        exact: list[object] = [event.step]
        # A sign that depends on the number makes the sums depend on the order.
        sign = 1 if event.unordered or (event.number * 2654435761 >> 15) & 1 else -1
        for entry, values in zip(event.entries, event.values):
            if entry.kind in TALLIED:
                sums = stream.sums.get(entry.kind) or [0.0] * PROJECTIONS
                size = math.log(values[0]) if values[0] > 0 else 0.0
                stream.sums[entry.kind] = [s + sign * (v + size) for s, v in zip(sums, values[1:])]
                exact += entry.shape, entry.dtype, entry.nans > 0
            elif entry.kind is Kind.SETTING:
                exact.append(f"{values[0]:.6g}")
        stream.digest = (stream.digest + sign * zlib.crc32(repr(exact).encode())) % 2**32
        event.digest = stream.digest
        if event.number >= FIRST_TALLY or event.unordered:
            for kind, sums in stream.sums.items():
                event.entries.append(_SUMS[kind])
                event.values.append([1.0, *sums])

    def defer(self, action: Callable[[], None], waits: bool) -> None:
        """Do it in its turn. What waits for a device is put off, and so is all that follows it."""
        if waits or self._deferred:
            self._deferred.append(action)
        else:
            action()

    def catch_up(self) -> None:
        deferred, self._deferred = self._deferred, []
        for action in deferred:
            action()

    def end(self, event: Event) -> None:
        self.defer(partial(self._commit, event), waits=any(map(callable, event.values)))
        is_full = len(self._deferred) >= MAX_DEFERRED or TRANSFERS.size > MAX_WAITING
        if event.detailed or is_full or not self.steps:
            self.catch_up()
        for listener in self.listeners:
            listener(event)

    def _commit(self, event: Event) -> None:
        for at, finish in enumerate(event.values):
            if callable(finish):
                event.entries[at], event.values[at] = finish()
        stream = self._streams[event.stream]
        self._tally(event, stream)
        if event.detailed:
            self._details += len(event.entries)
        is_first_nan = not stream.had_nan and any(entry.nans for entry in event.entries)
        stream.had_nan |= is_first_nan
        if event.detailed or is_first_nan or not event.number % stride_at(event.number):
            self._write_event(event, stream)
            if event.detailed and (rank := _group_rank()) is not None:
                self.note(rank=rank, is_worker=False)
        else:
            stream.unwritten = event

    def add_samples(self, event: Event, samples: Samples) -> None:
        self.samples[event.stream] += len(samples.inputs[0].values)
        self._write("samples", vars(samples))

    def before_call(self) -> None:
        """End the program, as a success, if it has taken the steps that were asked for."""
        done = self.steps if self.trains else self.calls
        if not self.last_step or done < self.last_step:
            return
        self._stops += 1
        with self.guard:
            noun = "step" if self.trains else "call"
            self.blind_spot(f"all after {noun} {self.last_step}, where `steps` ends the program")
        if self._stops > 3 or threading.current_thread() is not threading.main_thread():
            self.finish()  # the program catches everything, or a thread's exit would not end it
            sys.stdout.flush()
            os._exit(0)
        raise SystemExit(0)

    def finish(self) -> None:
        with self.guard:
            while self.finishers:
                self.finishers.pop()()
            self.catch_up()
            for stream in self._streams.values():
                if stream.unwritten:
                    self._write_event(stream.unwritten, stream)


RECORDER = Recorder(
    os.environ.get(RESULTS_VARIABLE) if os.environ.get(WATCH_VARIABLE) else None,
    int(os.environ.get(STEPS_VARIABLE) or 0),
)
