"""Where a step's processes are. py-spy reads their memory, and neither signals nor pauses them."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import psutil

from tipc_common.errors import some

MAX_PROCESSES = 32
MAX_STACKS = 5
MAX_OWN_FRAMES = 4
MAX_LIBRARY_FRAMES = 2
TRIES = 3  # a stack may change while it is read
READ_TIMEOUT_S = 5
RANK_VARIABLES = ("RANK", "PADDLE_TRAINER_ID")
YAMA = Path("/proc/sys/kernel/yama/ptrace_scope")
READER_VARIABLE = "TIPC_STACK_READER"  # file_notes/sitecustomize.py acts on it
_HARNESS = str(Path(__file__).parents[2]) + os.sep
_LIBRARY = re.compile(
    r"(?=<frozen )|.*/(site|dist)-packages/|.*/lib\w*/python\d[\d.]*t?/|.*/(?=bin/\w+$)"
)
# Processes that only serve others: the wrapper of an isolated step, and those of multiprocessing.
_SERVANT = re.compile(r"(isolation/wrapper|multiprocessing/(resource_tracker|forkserver))\.py$")
# Where a program waits for threads or processes of its own.
_AWAITS_HELPER = re.compile(r"dataloader|queues?\.py|concurrent/futures|multiprocessing/pool")


def reader_variables() -> dict[str, str]:
    """Under Yama's usual setting, as on Ubuntu, a process must name who may read its memory."""
    with suppress(OSError):
        if YAMA.read_text().strip() == "1":
            return {READER_VARIABLE: str(os.getpid())}
    return {}


class Frame(NamedTuple):
    file: str
    line: int
    function: str

    @property
    def is_users(self) -> bool:
        return not _LIBRARY.match(self.file)

    @property
    def begins_worker(self) -> bool:
        return self.file.endswith("multiprocessing/process.py") and "_bootstrap" in self.function

    def text(self, cwd: Path) -> str:
        file = _LIBRARY.sub("", self.file).removeprefix(f"{cwd}{os.sep}")
        return f"{file}:{self.line} in {self.function}"


@dataclass
class Stack:
    """Of one thread, innermost frame first."""

    owner: str
    frames: list[Frame] = field(default_factory=list)
    is_main: bool = True
    problem: str = ""  # why it has no frames

    @property
    def is_helper(self) -> bool:
        """Whether it is a program's second thread, or a worker of multiprocessing."""
        return not self.is_main or any(frame.begins_worker for frame in self.frames)

    @property
    def library_frames(self) -> list[Frame]:
        """Those that the user's innermost line has called."""
        first = next((at for at, frame in enumerate(self.frames) if frame.is_users), None)
        return self.frames[:first]

    @property
    def awaits_helper(self) -> bool:
        return any(_AWAITS_HELPER.search(frame.file) for frame in self.library_frames)

    def text(self, cwd: Path) -> str:
        """The user's frames first. A recursion shows once."""
        own = dict.fromkeys(frame.text(cwd) for frame in self.frames if frame.is_users)
        shown = MAX_LIBRARY_FRAMES + (0 if own else MAX_OWN_FRAMES)
        inner = [frame.text(cwd) for frame in self.library_frames[:shown]]
        parts = (some(list(own), MAX_OWN_FRAMES, ", from "), ", from ".join(inner))
        return "; inside ".join(filter(None, parts)) or self.problem


def _threads_of(pid: int) -> list[tuple[str, list[Frame]]]:
    """Each with its name, which is empty for the main thread. Raises OSError with the reason."""
    folders = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    reader = shutil.which("py-spy", path=folders)
    if not reader:
        raise OSError("py-spy is not installed")
    command = [reader, "dump", "--nonblocking", "--json", f"--pid={pid}"]
    for _ in range(TRIES):
        try:
            done = subprocess.run(
                command, capture_output=True, timeout=READ_TIMEOUT_S, start_new_session=True
            )
        except subprocess.TimeoutExpired:
            raise OSError("py-spy gave no answer") from None
        with suppress(ValueError, KeyError):
            threads = json.loads(done.stdout)
            # Python lists the newest thread first. In a fork, the main one has another's name.
            return [
                (
                    "" if thread is threads[-1] else thread["thread_name"] or "a thread",
                    [Frame(one["filename"], one["line"], one["name"]) for one in thread["frames"]],
                )
                for thread in reversed(threads)
            ]
    raise OSError(done.stderr.decode(errors="replace").strip().partition("\n")[0])


def _without_ours(frames: list[Frame]) -> list[Frame]:
    """Without the probe, the warm start, or what a forked worker's parent was doing."""
    kept = []
    for frame in frames:
        if _SERVANT.search(frame.file):
            return []
        kept += [] if frame.file.startswith(_HARNESS) else [frame]
        if frame.begins_worker:
            break
    return kept


def _stacks_of(process: psutil.Process) -> Iterator[Stack]:
    variables = process.environ()
    ranks = (f"rank {variables[name]}" for name in RANK_VARIABLES if name in variables)
    rank = next(ranks, "")
    owner = rank or f"process {process.pid}"
    if "python" not in Path(process.exe()).name.lower():
        if not process.children():  # a shell only waits for them
            yield Stack(owner, problem=f"{' '.join(process.cmdline())[:100]}, which is not Python")
        return
    try:
        threads = _threads_of(process.pid)
    except OSError as error:
        yield Stack(owner, problem=f"its stack cannot be read ({error})")
        return
    for name, frames in threads:
        stack = Stack(f"{name} of {owner}" if name else owner, _without_ours(frames), not name)
        if stack.is_helper and stack.is_main:
            stack.owner = f"a worker of {rank}" if rank else f"worker {process.pid}"
        if stack.frames:
            yield stack


def stacks_of(processes: Collection[psutil.Process]) -> list[Stack]:
    """Those that run the user's code, if any does. Main threads come first."""
    stacks: list[Stack] = []
    for process in sorted(processes, key=lambda one: one.pid)[:MAX_PROCESSES]:
        with suppress(psutil.Error):  # it has ended since
            stacks += _stacks_of(process)
    users = [one for one in stacks if not one.frames or len(one.library_frames) < len(one.frames)]
    if not any(stack.frames for stack in users):
        users = [stack for stack in stacks if stack.is_main]
    return sorted(users, key=lambda stack: (not stack.frames, stack.is_helper))


def describe(stacks: list[Stack], cwd: Path) -> list[str]:
    """A line for each place, with those that are there."""
    owners = defaultdict(list)
    for stack in stacks:
        owners[stack.text(cwd)].append(stack.owner)
    if len(stacks) == 1:
        return list(owners)
    lines = [f"{some(sorted(set(names)), 3)}: {text}" for text, names in owners.items()]
    more = len(lines) - MAX_STACKS
    return lines[:MAX_STACKS] + ([f"and {more} more places"] if more > 0 else [])
