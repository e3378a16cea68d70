"""A comparison as text, and as a page that shows the samples with their pictures."""

from collections.abc import Iterator

from harness.report.comparison import Comparison
from harness.report.comparison.gains import Gain
from harness.report.page import PAGES
from harness.text.misreads import MAX_SHOWN, Card, card, pictures_in
from tipc_common.render import printable

MAX_LISTED = 15


def _sample_lines(gain: Gain) -> Iterator[str]:
    changes = gain.changes()
    if count := sum(map(len, changes.values())):
        yield f"{gain.name}: {count} of {len(gain.after)} changed"
    for note, rows in changes.items():
        for row in rows[:MAX_LISTED]:
            label = f", label {gain.after.labels[row]!r}" if gain.after.labels[row] else ""
            answers = f"{gain.before.texts[row]!r} -> {gain.after.texts[row]!r}"
            yield f"  {note}: {gain.after.ids[row]}{label}: {answers}"


def _sections(comparison: Comparison) -> dict[str, list[str]]:
    sections = {
        "Verdicts": list(comparison.verdicts()),
        "Metrics": list(comparison.metrics()),
        "Samples": [line for gain in comparison.gains for line in _sample_lines(gain)],
        "Environment": list(comparison.environment()),
    }
    if not (comparison.before.run and comparison.after.run):
        del sections["Verdicts"]
    return sections


def as_text(comparison: Comparison) -> str:
    lines = [f"A: {comparison.before.title}", f"B: {comparison.after.title}"]
    sections = _sections(comparison)
    if comparison.overall:
        tallies = [*(gain.tally for gain in comparison.scored), comparison.overall]
        sections["Accuracy of B against A"] = list(map(str, tallies))
    for title, section in sections.items():
        lines += ["", title, *(f"  {line}" for line in section or ["no change"])]
    if comparison.warnings:
        lines += ["", *(f"warning: {warning}" for warning in comparison.warnings)]
    return printable("\n".join(lines))


def _cards(gain: Gain, rows: list[int]) -> list[Card]:
    """Only a misread sample has a picture, so it comes from whichever side has one."""
    shown = rows[:MAX_SHOWN]
    then, now = (
        pictures_in(side.folder, [own[row] for row in shown])
        for side, own in zip(gain.sides, gain.rows, strict=True)
    )
    return [
        card(
            gain.after,
            row,
            (gain.after.labels[row], gain.after.texts[row])
            if not gain.after.correct[row]
            else ("", ""),
            now.get(gain.rows[1][row]) or then.get(gain.rows[0][row], ""),
            gain.before.texts[row],
        )
        for row in shown
    ]


def as_page(comparison: Comparison) -> bytes:
    panels = [
        (gain, [(note, _cards(gain, rows), len(rows)) for note, rows in gain.changes().items()])
        for gain in comparison.gains
    ]
    sections = {k: v for k, v in _sections(comparison).items() if v and k != "Samples"}
    template = PAGES.get_template("comparison.html")
    page = template.render(comparison=comparison, panels=panels, sections=sections)
    return printable(page).encode(errors="backslashreplace")
