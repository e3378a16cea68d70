"""An export that answers otherwise than the model that it came from."""

from collections.abc import Iterator

from harness.compare.exports import Location, inner_fault, locate, not_located
from harness.probe.locate import Listing
from harness.probe.observations import ExportRun
from harness.rules.base import Finding, Rule
from harness.rules.evidence import Evidence

CONVERTED_LIMIT = 0.1  # on a GPU, or for a file that may have been quantised since


def _location(seen: ExportRun) -> Location:
    if "graph" not in seen.listings:
        return not_located(seen.listings.get("problem") or "the program ended first")
    graph, model = (Listing.from_json(seen.listings[side]) for side in ("graph", "model"))
    graph.problem = graph.problem and f"{graph.problem} ({seen.listings['problem']})"
    return locate(graph, model, seen.model)


def _hidden_fault(seen: ExportRun) -> Finding | None:
    """The probe lists the inner values of an export whose output is too flat to vouch for them."""
    if "nudged" not in seen.listings:
        return None
    graph, model, nudged = (
        Listing.from_json(seen.listings[side]) for side in ("graph", "model", "nudged")
    )
    if not (fault := inner_fault(graph, model, nudged, seen.model)):
        return None
    error, location = fault
    text = (
        f"on a trial input of {seen.made_up}, an inner value of {seen.engine} is off by "
        f"{error:.2g} of its size from that of {seen.model} as it was exported. "
        "The output hides this, as it barely depends on the input"
    )
    finding = Finding(text + location.sentences, seen, fails=True)
    finding.place = location.place
    return finding


class ExportDisagrees(Rule):
    cure = (
        "Export in evaluation mode. Look for shapes and branches that tracing has fixed, and for "
        "operators that the converter changes"
    )

    def find(self, run: Evidence) -> Iterator[Finding]:
        for seen in sorted(run.of(ExportRun), key=lambda seen: bool(seen.made_up)):
            if hidden := _hidden_fault(seen):
                yield hidden
                return
            if not (seen.fails or seen.error > CONVERTED_LIMIT):
                continue
            given = f"a trial input of {seen.made_up}" if seen.made_up else "the same input"
            how = f"is off by {seen.error:.2g} of its size from"
            if seen.shapes:
                how = f"has the shape {seen.shapes} as"
            text = f"on {given}, the output of {seen.engine} {how} that of {seen.model}"
            finding = Finding(f"{text} as it was exported", seen, fails=seen.fails)
            if seen.fails:
                location = _location(seen)
                finding.seen += location.sentences
                finding.place = location.place
            yield finding
            if seen.fails:
                return
