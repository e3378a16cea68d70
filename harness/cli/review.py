"""`compare` and `report`."""

from argparse import Namespace

from harness.record.run import load_run
from harness.report import history
from harness.report.compare import compare_runs


def compare(arguments: Namespace) -> int:
    text, newly_red = compare_runs(load_run(arguments.before), load_run(arguments.after))
    print(text)
    return int(newly_red)


def report(arguments: Namespace) -> None:
    from harness.report.write import write_reports

    runs = history.in_order(
        list({run.folder: run for run in map(load_run, arguments.runs)}.values())
    )
    outcome = write_reports(runs[-1], runs[:-1])
    for streak in history.streaks(runs):
        state = "red since" if streak.still_red else "mended; it went red in"
        print(f"{'/'.join(streak.key[:2])} {streak.key[2]}: {state} {streak.since.folder.name}")
    for name, line in history.trends(runs).items():
        print(f"{name}: {' '.join(f'{value:.4g}' for _, value in line[-12:])}")
    print(f"The newest run {outcome.word}. Report: {runs[-1].folder / 'report.html'}")
