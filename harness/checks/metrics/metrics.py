"""Metrics that equal a golden's, or another step's."""

from contextlib import suppress
from pathlib import Path

from harness.checks.base import Comparison, Limit, Names
from harness.checks.context import Context, Outputs
from harness.verdict import Verdict, status_of
from tipc_common import results
from tipc_common.errors import InputError
from tipc_common.files import atomic
from tipc_common.results.reader import read_json


class Metrics(Comparison):
    kind = "metrics"
    result_file = results.METRICS
    names: Names
    atol: Limit = 1e-9

    @property
    def part(self) -> str:
        return " ".join(self.names)

    def compare(self, context: Context, reference: Outputs) -> list[Verdict]:
        pairs = {
            name: (context.results.metric(name), reference.metric(name)) for name in self.names
        }
        largest = max(abs(now - then) for now, then in pairs.values())
        moved = [
            f"{name} is {now:.9g}, not {then:.9g}"
            for name, (now, then) in pairs.items()
            if abs(now - then) > self.atol
        ]
        message = "; ".join(moved) or f"{', '.join(pairs)} agree"
        return [Verdict(status_of(not moved), message, float(largest), self.atol)]

    def record(self, context: Context, draft: Path) -> None:
        stored = {}
        with suppress(InputError):
            stored = read_json(draft)
        ours = {name: context.results.metric(name) for name in self.names}
        draft.write_bytes(atomic.json_bytes(stored | ours))
