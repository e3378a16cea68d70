"""The results for CI systems: JUnit XML and a Markdown summary."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from xml.etree import ElementTree

from harness.record.run import EXIT_CHECK, StepRecord
from harness.report.table import Outcome, records_of
from harness.verdict import FAILED, SKIPPED
from tipc_common.errors import some
from tipc_common.render import markdown_table, markdown_text, percent, printable

MAX_ROWS = 30
_NOT_IN_XML = re.compile("[\ud800-\udfff\ufffe\uffff]")


def _xml_text(text: str) -> str:
    return _NOT_IN_XML.sub("?", printable(text))


def _add_attempts(case: ElementTree.Element, step: StepRecord) -> None:
    """As Maven's Surefire does. Readers that do not know its tags show the output."""
    for attempt in step.failed_attempts:
        tag = "flakyFailure" if step.flaky else "rerunFailure"
        facts = {"message": _xml_text(attempt.message), "type": _xml_text(attempt.checks[0])}
        element = ElementTree.SubElement(case, tag, facts)
        ElementTree.SubElement(element, "stackTrace").text = _xml_text(str(attempt))
    ElementTree.SubElement(case, "system-out").text = _xml_text(step.verdicts[0].message)


def junit(outcome: Outcome) -> bytes:
    root = ElementTree.Element("testsuites")
    retried = {(step.suite, step.name): step for step in outcome.run.steps if step.failed_attempts}
    for name, rows in outcome.results.groupby("suite", sort=False):
        counts = {"tests": len(rows), "errors": 0}
        counts |= {"failures": sum(rows.status == FAILED), "skipped": sum(rows.status == SKIPPED)}
        totals = {key: str(count) for key, count in counts.items()}
        suite = ElementTree.SubElement(root, "testsuite", totals, name=str(name))
        for row in rows.itertuples():
            seconds = row.seconds if row.check == EXIT_CHECK else 0
            names = {
                "classname": f"{row.suite}.{row.step}",
                "name": _xml_text(row.check),
            }
            case = ElementTree.SubElement(suite, "testcase", names, time=str(seconds))
            if row.status in (FAILED, SKIPPED):
                tag = "failure" if row.status == FAILED else "skipped"
                message = _xml_text(row.message)
                # Some CI systems show the attribute, and GitLab shows the text.
                ElementTree.SubElement(case, tag, message=message).text = message
            if row.check == EXIT_CHECK and (step := retried.get((row.suite, row.step))):
                _add_attempts(case, step)
    return bytes(ElementTree.tostring(root, "utf-8", xml_declaration=True))


def _table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> Iterator[str]:
    if rows:
        yield markdown_table(header, rows[:MAX_ROWS])
    if len(rows) > MAX_ROWS:
        yield f"and {len(rows) - MAX_ROWS} more"


def _command(title: str, command: str) -> Iterator[str]:
    yield title
    yield textwrap.indent(command, "    ")


def _paragraphs(outcome: Outcome) -> Iterator[str]:
    run = outcome.run
    headline = ", ".join(filter(None, (outcome.word, outcome.caveat)))
    yield f"## {markdown_text(run.title)}: {markdown_text(headline)}"
    yield f"{outcome.tally}, in {run.seconds:.0f} s."
    failures = outcome.rows(FAILED)
    suites = [(suite.name, suite.status, suite.message) for suite in outcome.by_suite()]
    yield from _table(("Suite", "Status", "Why"), suites)
    rows = [(outcome.name(r["suite"], r["step"]), r["check"], r["message"]) for r in failures]
    yield from _table(("Step", "Check", "Failure"), rows)
    yield from _table((f"Since the {outcome.reference}", "Change"), outcome.changes)
    if failures:
        again = outcome.reproduce(failures[0]["suite"], failures[0]["step"])
        yield from _command("To run the first again:", again)
    if outcome.accept:
        yield from _command("If the change is intended:", outcome.accept)
    flakes = [(outcome.name_of(step), step.attempts_told) for step in outcome.flaky]
    yield from _table(("Flaky step", "What failed before it passed"), flakes)
    yield from _table(("Step", "Throughput"), outcome.throughputs())
    scores = [
        (
            outcome.name(row["suite"], row["dataset"])
            + ("" if row["metric"] == "acc" else f": {row['metric']}"),
            *(row[name] or "" for name in ("model", "engine", "samples")),
            *(percent(row[name]) for name in ("acc", "acc_low", "acc_high", "floor")),
        )
        for row in records_of(outcome.accuracy)
    ]
    header = ("Set", "Model", "Engine", "Samples", "Accuracy", "95% from", "to", "Floor")
    yield from _table(header, scores)
    for title, groups in (
        (("Step", "Warning"), outcome.warnings()),
        (("Step", "Not seen"), outcome.blind_spots()),
        (("Skipped", "Why"), outcome.skips()),
    ):
        yield from _table(title, [(some(steps), text) for text, steps in groups.items()])


def markdown(outcome: Outcome) -> bytes:
    return printable("\n\n".join(_paragraphs(outcome)) + "\n").encode(errors="backslashreplace")
