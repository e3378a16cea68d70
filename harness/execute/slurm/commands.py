"""Slurm's own commands. Each call concerns the whole cluster or many jobs, but for `submit`."""

import os
import re
import subprocess
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from tipc_common.errors import InputError, RunError, nearest

PATIENCE_S = 120
ENDED = {
    "COMPLETED": "ended",
    "FAILED": "failed",
    "CANCELLED": "was cancelled",
    "TIMEOUT": "was killed at Slurm's time limit",
    "DEADLINE": "was killed at its deadline",
    "OUT_OF_MEMORY": "was killed for using more than its `memory`",
    "NODE_FAIL": "was lost with its node",
    "BOOT_FAIL": "was lost, as its node did not boot",
    "PREEMPTED": "was preempted",
}
# Failures of sbatch that time mends.
PASSING = re.compile(r"timed out|Unable to contact|temporarily|Zero Bytes|MaxSubmitJob")
# A harness that itself runs in a job must not hand that job's size and cards on to others.
_NOT_INHERITED = re.compile(r"(SLURM_(?!CONF|CLUSTERS|JWT)|SQUEUE_|SCANCEL_|SINFO_|CUDA_VISIBLE_)")
_JOB_FIELDS = ("JobID", "State", "NodeList", "exit_code", "Reason", "Name")


class Node(NamedTuple):
    cpus: int
    gpus: int


class Partition(NamedTuple):
    name: str
    nodes: list[Node]
    max_minutes: int | None


class Job(NamedTuple):
    id: str
    state: str
    nodes: str
    wait_status: int  # of its script, as wait(2) gives it
    reason: str
    name: str

    @property
    def ended(self) -> bool:
        return self.state in ENDED


def _call(*words: str, script: str = "", variables: Mapping[str, str] = {}) -> list[str]:
    env = {name: value for name, value in os.environ.items() if not _NOT_INHERITED.match(name)}
    try:
        done = subprocess.run(
            words,
            input=script,
            env=env | dict(variables),
            capture_output=True,
            text=True,
            errors="replace",
            timeout=PATIENCE_S,
            start_new_session=True,  # Ctrl-C must not cut a submission off before its answer
        )
    except FileNotFoundError:
        raise InputError(f"--executor slurm needs Slurm's {words[0]}, which is not here") from None
    except (OSError, subprocess.TimeoutExpired) as error:
        raise RunError(f"{words[0]}: {error}") from None
    if done.returncode:
        raise RunError("; ".join(done.stderr.splitlines()[-3:]) or f"{words[0]} failed")
    return done.stdout.splitlines()


def _minutes(limit: str) -> int | None:
    """From [DAYS-][HOURS:]MINUTES:SECONDS; None for `infinite`."""
    if not (match := re.fullmatch(r"(?:(\d+)-)?(?:(\d+):)?(\d+):\d+", limit)):
        return None
    days, hours, minutes = (int(number or 0) for number in match.groups())
    return (days * 24 + hours) * 60 + minutes


def _gpus(gres: str) -> int:
    """From a list such as gpu:a100:4(S:0-1),gpu:t4:1."""
    entries = re.sub(r"\(.*?\)", "", gres).split(",")
    counts = (entry.rpartition(":")[2] for entry in entries if entry.startswith("gpu:"))
    return sum(int(count) for count in counts if count.isdecimal())


def partition(asked: str | None) -> Partition:
    """As asked, or as sbatch would choose. Slurm takes several names, with commas between."""
    listing = _call("sinfo", "--all", "--noheader", "--Node", "--format=%P|%N|%c|%l|%G")
    rows = [line.split("|", 4) for line in listing if line.count("|") >= 4]
    default = next((row[0][:-1] for row in rows if row[0].endswith("*")), "")
    name = asked or os.environ.get("SBATCH_PARTITION") or default
    known = {row[0].rstrip("*") for row in rows}
    if not name:
        raise InputError("the cluster has no default partition; name one with --partition")
    for unknown in set(name.split(",")) - known:
        raise InputError(f"the cluster has no partition {unknown}. {nearest(unknown, known)}")
    own = [row for row in rows if row[0].rstrip("*") in name.split(",")]
    nodes = {node: Node(int(cpus.rstrip("+")), _gpus(gres)) for _, node, cpus, _, gres in own}
    limits = [minutes for row in own if (minutes := _minutes(row[3]))]
    return Partition(name, list(nodes.values()), min(limits, default=None))


def submit(options: Sequence[str], script: str, variables: Mapping[str, str]) -> str:
    """The job's id."""
    printed = _call("sbatch", "--parsable", *options, script=script, variables=variables)
    return printed[-1].partition(";")[0]


def own_jobs() -> list[Job]:
    """With those that ended in the last minutes, so that no accounting database is needed."""
    fields = ",".join(f"{field}:|" for field in _JOB_FIELDS)
    listing = _call("squeue", "--me", "--all", "--noheader", "--states=all", f"--Format={fields}")
    rows = (line.split("|") for line in listing)
    return [
        Job(row[0], row[1], row[2], int(row[3]), row[4], row[5])
        for row in rows
        if len(row) > len(_JOB_FIELDS) and row[3].isdecimal()
    ]


def cancel(ids: Collection[str]) -> None:
    if ids:
        _call("scancel", "--quiet", *ids)
