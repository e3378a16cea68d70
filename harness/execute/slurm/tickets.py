"""A file for each submitted step, by which a resumed run finds its job again.

A ticket is written before its job is submitted, and a job runs only while its ticket exists.
"""

import uuid
from collections.abc import Collection
from dataclasses import asdict, dataclass
from pathlib import Path

from harness.plan.model import Step
from harness.record.hashing import short_hash
from tipc_common.files import atomic
from tipc_common.files.versioned import read_versioned

FORMAT = 1


@dataclass(frozen=True)
class Ticket:
    key: str
    token: str  # PLACE-RANDOM, which ends the job's name
    began_ns: int
    goes_on: bool


def place_of(step: Step, run: Path) -> str:
    """Stands for the folder that the step writes to. Runs of a classic config share theirs."""
    return short_hash(str(step.cwd / step.driver.folder if step.driver else run))


class Tickets:
    def __init__(self, run: Path) -> None:
        self.run = run
        self.folder = run / "jobs"
        self.by_key: dict[str, Ticket] = {}
        for path in self.folder.glob("*.ticket"):
            ticket = Ticket(**read_versioned(path, FORMAT))
            self.by_key[ticket.key] = ticket

    def file(self, ticket: Ticket) -> Path:
        return self.folder / f"{ticket.token}.ticket"

    def exit_file(self, ticket: Ticket) -> Path:
        return self.folder / f"{ticket.token}.exit"

    def unfinished(self) -> list[Ticket]:
        return [ticket for ticket in self.by_key.values() if not self.exit_file(ticket).exists()]

    def issue(self, step: Step, began_ns: int, goes_on: bool) -> Ticket:
        self.withdraw([step.key])  # that of an earlier attempt
        token = f"{place_of(step, self.run)}-{uuid.uuid4().hex[:16]}"
        ticket = self.by_key[step.key] = Ticket(step.key, token, began_ns, goes_on)
        self.folder.mkdir(exist_ok=True)
        atomic.write_json(self.file(ticket), {"format": FORMAT, **asdict(ticket)})
        return ticket

    def withdraw(self, keys: Collection[str]) -> None:
        for ticket in [self.by_key.pop(key) for key in keys if key in self.by_key]:
            self.file(ticket).unlink(missing_ok=True)
            self.exit_file(ticket).unlink(missing_ok=True)
