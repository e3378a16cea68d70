"""The results for CI systems: JUnit XML and a Markdown summary."""

import re
from xml.etree import ElementTree

from harness.checks.verdict import FAILED, SKIPPED
from harness.report.table import Outcome, records_of
from tipc_common.errors import some

MOST_ROWS = 30
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|&~#@$!]")


def junit(outcome: Outcome) -> bytes:
    root = ElementTree.Element("testsuites")
    for name, rows in outcome.results.groupby("suite", sort=False):
        counts = {"tests": len(rows), "errors": 0}
        counts |= {"failures": sum(rows.status == FAILED), "skipped": sum(rows.status == SKIPPED)}
        totals = {key: str(count) for key, count in counts.items()}
        suite = ElementTree.SubElement(root, "testsuite", totals, name=str(name))
        for row in rows.itertuples():
            seconds = row.seconds if row.check == "exit" else 0
            names = {
                "classname": f"{row.suite}.{row.step}",
                "name": _NOT_IN_XML.sub("?", row.check),
            }
            case = ElementTree.SubElement(suite, "testcase", names, time=str(seconds))
            if row.status in (FAILED, SKIPPED):
                tag = "failure" if row.status == FAILED else "skipped"
                ElementTree.SubElement(case, tag, message=_NOT_IN_XML.sub("?", row.message))
    return bytes(ElementTree.tostring(root, "utf-8", xml_declaration=True))


def _row(*cells: object) -> str:
    texts = (_MARKDOWN.sub(r"\\\g<0>", " ".join(str(cell).split())) for cell in cells)
    return f"| {' | '.join(texts)} |"


def _table(header: tuple[str, ...], rows: list[tuple[object, ...]]) -> list[str]:
    if not rows:
        return []
    more = [f"\nand {len(rows) - MOST_ROWS} more"] * (len(rows) > MOST_ROWS)
    return [
        "",
        _row(*header),
        "|---" * len(header) + "|",
        *(_row(*r) for r in rows[:MOST_ROWS]),
        *more,
    ]


def markdown(outcome: Outcome) -> bytes:
    def percent(value: float | None) -> str:
        return "" if value is None else f"{value:.1%}"

    run, failures = outcome.run, outcome.rows(FAILED)
    lines = [f"## {run.title}: {outcome.word}", "", f"{outcome.tally}, in {run.seconds:.0f} s."]
    lines += _table(
        ("Step", "Check", "Failure"), [(r["step"], r["check"], r["message"]) for r in failures]
    )
    if failures:
        command = outcome.reproduce(failures[0]["suite"], failures[0]["step"])
        lines += [
            "",
            "To run the first again:",
            "",
            *(f"    {line}" for line in command.splitlines()),
        ]
    scores = [
        (
            row["dataset"],
            row["samples"] or "",
            *(percent(row[k]) for k in ("acc", "acc_low", "acc_high", "floor")),
        )
        for row in records_of(outcome.accuracy)
    ]
    lines += _table(("Set", "Samples", "Accuracy", "95% from", "to", "Floor"), scores)
    lines += _table(
        ("Skipped", "Why"), [(some(steps), why) for why, steps in outcome.skips().items()]
    )
    return ("\n".join(lines) + "\n").encode(errors="backslashreplace")
