"""`compare`, `report` and `prune`."""

from argparse import Namespace

from harness.record.run import load_run
from harness.report import history
from harness.report.comparison import Comparison, open_side
from harness.report.comparison.render import as_page, as_text
from harness.run.prune import prune as prune_runs
from tipc_common.errors import InputError
from tipc_common.files import atomic

PAGE = "compare.html"
PAGE_TITLE = b"<title>B against A</title>"


def compare(arguments: Namespace) -> int:
    comparison = Comparison(open_side(arguments.before), open_side(arguments.after))
    print(as_text(comparison))
    page = arguments.out or comparison.after.place / PAGE
    try:
        if not arguments.out and page.exists() and PAGE_TITLE not in page.read_bytes():
            atomic.set_aside([page])
        atomic.write_bytes(page, as_page(comparison))
        print(f"\nPage: {page}")
    except PermissionError:
        print(f"\n{page} cannot be written; name another file with --out")
    return int(comparison.regressed)


def prune(arguments: Namespace) -> None:
    if not arguments.folder.is_dir():
        raise InputError(f"no folder {arguments.folder}")
    pruned = prune_runs(arguments.folder)
    spared = f"; left {pruned.in_use} that are in use" if pruned.in_use else ""
    print(f"deleted {pruned.deleted} old runs, and slimmed {pruned.slimmed}{spared}")


def report(arguments: Namespace) -> None:
    from harness.report.write import write_reports

    runs = history.in_order(
        list({run.folder: run for run in map(load_run, arguments.runs)}.values())
    )
    outcome = write_reports(runs[-1], runs[:-1])
    for streak in history.streaks(runs):
        state = "red since" if streak.still_red else "mended; it went red in"
        print(f"{'/'.join(streak.key[:2])} {streak.key[2]}: {state} {streak.since.folder.name}")
    for key, count in history.flakes(runs).items():
        print(f"{key}: flaky in {count} of {len(runs)} runs")
    for name, line in history.trends(runs).items():
        print(f"{name}: {' '.join(f'{value:.4g}' for _, value in line[-12:])}")
    print(f"The newest run {outcome.word}. Report: {runs[-1].folder / 'report.html'}")
