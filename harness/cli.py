"""The `tipc-harness` command line. A command's code is imported only when it runs."""

import argparse
import pkgutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from harness.suite.plan import MODES
from tipc_common.arguments import add_command, help_with, positive
from tipc_common.errors import exit_code

SUITE_HELP = "a YAML suite, a classic TIPC config, or a bundled name such as lite"


def _command(commands: Any, name: str, code: str, purpose: str, example: str) -> Any:
    parser = add_command(commands, name, purpose, f"tipc-harness {example}")
    parser.set_defaults(code=f"harness.commands.{code}")
    return parser


# fmt: off
def _add_request(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--mode", choices=MODES, metavar="MODE", help=f"{', '.join(MODES)} (default: the first)")
    add("--device", choices=("auto", "cpu", "gpu"),
        help="auto, the default, skips GPU steps when there is no GPU; gpu fails them")
    add("--data", metavar="DIR", help="labelled sets to score: LMDBs or folders with labels.txt")
    add("--train-data", metavar="DIR", help="the suite's train_data input")
    add("--checkpoint", metavar="PREFIX", help="the suite's checkpoint input")
    add("--set", action="append", metavar="NAME=VALUE", help="one of the suite's vars or inputs")
    add("--only", action="append", metavar="GLOB", help="these steps, and what they need")
    add("--python", metavar="PATH", help="the interpreter for steps that start with python")
    add("--threads", type=positive, help="for every step, in place of the suite's")


def _add_execution(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", type=Path, metavar="DIR", help="the run's folder (default: reports/TIME-SUITE)")
    add("--jobs", type=positive, help="the most steps at once (default: one a core)")


def _add_run_commands(commands: Any) -> None:
    run = _command(commands, "run", "run:run", "Run suites, judge the results and write a report.",
                   "run lite --data my_sets")
    add = run.add_argument
    add("suites", nargs="*", metavar="SUITE", help=SUITE_HELP)
    _add_request(run)
    _add_execution(run)
    add("--baseline", metavar="RUN", help="gate accuracy and speed against this earlier run")
    add("--require-extras", action="store_true", help="fail steps that lack a package")
    add("--fail-fast", action="store_true", help="stop at the first failure")
    add("--resume", type=Path, metavar="RUN", help="redo what failed or never ran in this run")

    plan = _command(commands, "plan", "plan:plan", "Show every step, and run nothing.",
                    "plan train_infer_python.txt --mode whole_infer --json")
    plan.add_argument("suites", nargs="+", metavar="SUITE", help=SUITE_HELP)
    plan.add_argument("--json", action="store_true", help="name, stage, argv, env and needs")
    _add_request(plan)


def _add_golden_commands(commands: Any) -> None:
    golden = add_command(commands, "golden", "Review and accept changed expectations.",
                         "tipc-harness golden diff reports/latest")
    actions = golden.add_subparsers(required=True, metavar="ACTION")
    diff = _command(actions, "diff", "golden:diff",
                    "Show what an update would change. Exits 1 if anything would.",
                    "golden diff reports/latest")
    update = _command(actions, "update", "golden:update",
                      "Record the goldens that are missing or out of tolerance.",
                      "golden update lite --reason 'wider stem'")
    update.add_argument("--reason", default="", help="why; it is kept in provenance.json")
    for parser in (diff, update):
        parser.add_argument("suites", nargs="*", default=["lite"], metavar="SUITE",
                            help="suites to run now, or one finished run (default: lite)")
        _add_request(parser)
        _add_execution(parser)

    tolerances = _command(commands, "tolerances", "golden:tolerances",
                          "Measure the noise in runs that ought to agree.",
                          "tolerances reports/compat/* --write golden/tolerances.json")
    add = tolerances.add_argument
    add("runs", nargs="+", type=Path, metavar="RUN")
    add("--factor", type=positive, default=10, help="limit over noise (default: 10)")
    add("--write", type=Path, metavar="FILE", help="store the limits, with the noise behind them")


def _add_report_commands(commands: Any) -> None:
    compare = _command(commands, "compare", "review:compare",
                       "Show what differs between two runs. Exits 1 if a check is newly red.",
                       "compare reports/20270101-020000-lite reports/latest")
    compare.add_argument("before", type=Path, metavar="RUN_A")
    compare.add_argument("after", type=Path, metavar="RUN_B")

    report = _command(commands, "report", "review:report",
                      "Render the newest of these runs again, with the others as its history.",
                      "report reports/*-nightly")
    report.add_argument("runs", nargs="+", type=Path, metavar="RUN")
# fmt: on


def build_parser() -> argparse.ArgumentParser:
    purpose = "Run train, eval, export and inference from a config, and judge the numbers."
    parser = argparse.ArgumentParser("tipc-harness", **help_with(purpose, "tipc-harness run lite"))
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for add in (_add_run_commands, _add_golden_commands, _add_report_commands):
        add(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)
    return exit_code("tipc-harness", lambda: pkgutil.resolve_name(arguments.code)(arguments))
