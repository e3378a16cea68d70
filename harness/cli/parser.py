"""The arguments of `tipc-harness`."""

import argparse
from pathlib import Path

from harness.execute import EXECUTORS
from harness.plan.model import ALL_MODES
from tipc_common.cli import Commands, new_parser, positive, share, whole

SUITE_HELP = "a YAML suite, a classic TIPC config or a folder of them, or a name such as lite"


# fmt: off
def _add_request(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--mode", choices=ALL_MODES, metavar="MODE",
        help=f"{', '.join(ALL_MODES)}. It may also follow the suite, as in TIPC "
             "(default: the suite's only one, or else the first)")
    add("--case", help="of benchmark_train, such as dynamic_bs8_fp32_DP_N1C1")
    add("--device", choices=("auto", "cpu", "gpu"),
        help="auto, the default, skips GPU steps when there is no GPU; gpu fails them")
    add("--data", metavar="DIR", help="labelled sets to score: LMDBs or folders with labels.txt")
    add("--train-data", metavar="DIR", help="the suite's train_data input")
    add("--checkpoint", metavar="PREFIX", help="the suite's checkpoint input")
    add("--set", action="append", metavar="NAME=VALUE",
        help="one of the suite's vars or inputs, or the line of a classic config with this key")
    add("--on-cpu", action="store_true", help="plan a classic config's GPU entries for the CPU")
    add("--only", action="append", metavar="GLOB", help="these steps, and what they need")
    add("--python", metavar="PATH", help="the interpreter for steps that start with python")
    add("--threads", type=positive, help="for every step, in place of the suite's")


def _add_execution(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", type=Path, metavar="DIR", help="the run's folder (default: reports/TIME-SUITE)")
    add("--jobs", type=positive, help="the most steps at once (default: one a core; on Slurm, 100)")
    add("--executor", choices=tuple(EXECUTORS), help="where steps run (default: local)")
    add("--partition", metavar="NAME", help="Slurm's (default: $SBATCH_PARTITION, or its default)")
    add("--account", metavar="NAME", help="Slurm's (default: $SBATCH_ACCOUNT, or your own)")


def _add_run_commands(commands: Commands) -> None:
    init = commands.add("init", "init:init",
                        "Write suite.yaml, with a command watched, and a CI workflow.",
                        "init -- python train.py --epochs 1")
    check = commands.add("check", "check:check",
                         "Look for bugs in one run, with no golden. Exits 1 if it finds one.",
                         "check --batches 10 -- python train.py")
    for add in (init.add_argument, check.add_argument):
        add("command", nargs="+", metavar="COMMAND", help="after --")
        add("--python", metavar="PATH", help="the interpreter, if the command starts with python")
        add("--steps", type=positive, metavar="N", help="end the program after N optimiser steps")
        add("--batches", type=positive, metavar="N", help="cut each epoch to N batches")
    add = check.add_argument
    add("--device", choices=("cpu", "gpu"), default="cpu", help="default: cpu")
    add("--allow", action="append", default=[], metavar="RULE", help="waive this rule")
    add("--out", type=Path, metavar="DIR", help="the run's folder (default: reports/TIME-check)")

    run = commands.add("run", "run:run", "Run suites, judge the results and write a report.",
                       "run lite --data my_sets")
    add = run.add_argument
    add("suites", nargs="*", metavar="SUITE", help=SUITE_HELP)
    _add_request(run)
    run.set_defaults(takes_the_rest="suites")
    _add_execution(run)
    add("--baseline", metavar="RUN", help="gate accuracy and speed against this run, or the best")
    add("--against", metavar="REF", help="compare with this git commit, in place of the goldens")
    add("--require-extras", action="store_true", help="fail steps that lack a package")
    add("--fail-fast", action="store_true", help="stop at the first failure")
    add("--resume", type=Path, metavar="RUN", help="redo what failed or never ran in this run")

    plan = commands.add("plan", "run:plan", "Show every step, and run nothing.",
                        "plan train_infer_python.txt --mode whole_infer --json")
    plan.add_argument("suites", nargs="+", metavar="SUITE", help=SUITE_HELP)
    plan.add_argument("--json", action="store_true", help="name, stage, argv, env and needs")
    _add_request(plan)
    plan.set_defaults(takes_the_rest="suites")


def _add_golden_commands(commands: Commands) -> None:
    actions = commands.group("golden", "Review and accept changed expectations.",
                             "golden diff reports/latest")
    diff = actions.add("diff", "golden:diff",
                       "Show what an update would change. Exits 1 if anything would.",
                       "golden diff reports/latest")
    update = actions.add("update", "golden:update",
                         "Record the goldens that are missing or out of tolerance.",
                         "golden update lite --reason 'wider stem'")
    update.add_argument("--reason", default="", help="why; it is kept in provenance.json")
    update.add_argument("--force", action="store_true", help="even if the run fails its own gates")
    for parser in (diff, update):
        parser.add_argument("suites", nargs="*", default=["lite"], metavar="SUITE",
                            help="suites to run now, or one finished run (default: lite)")
        _add_request(parser)
        _add_execution(parser)

    tolerances = commands.add("tolerances", "golden:tolerances",
                              "Measure the noise in runs that ought to agree.",
                              "tolerances reports/compat/* --write golden/tolerances.json")
    add = tolerances.add_argument
    add("runs", nargs="+", type=Path, metavar="RUN")
    add("--factor", type=positive, default=10, help="limit over noise (default: 10)")
    add("--write", type=Path, metavar="FILE", help="store the limits, with the noise behind them")
    add("--force", action="store_true", help="also take errors that may be faults for noise")
    add("--reason", default="", help="why they are noise; it is kept with the limits")


def _add_prove(commands: Commands) -> None:
    prove = commands.add("prove", "prove:prove",
                         "Plant faults in isolated runs, and count those that turn it red.",
                         "prove suite.yaml --source src --mutants 200 --out proof")
    add = prove.add_argument
    add("suites", nargs="+", metavar="SUITE", help=SUITE_HELP)
    add("--source", nargs="+", action="extend", type=Path, metavar="PATH",
        help="Python files or folders to mutate (default: the project's files that the suite runs)")
    add("--omit", nargs="+", action="extend", type=Path, default=[], metavar="PATH",
        help="files or folders to leave out of those")
    add("--mutants", type=whole, default=100, metavar="N", help="default: 100")
    add("--nudges", type=whole, default=20, metavar="N",
        help="the most watched layers to nudge (default: 20)")
    add("--faults", type=Path, metavar="FILE", help="also plant these written faults")
    add("--seed", type=int, default=0, metavar="S", help="default: 0")
    add("--floor", type=share, metavar="SHARE", help="exit 1 if fewer of the faults turn it red")
    add("--out", type=Path, metavar="DIR", help="the proof's folder; name it again to resume")
    add("--jobs", type=positive, help="faults tried at once (default: one a core)")
    _add_request(prove)


def _add_report_commands(commands: Commands) -> None:
    compare = commands.add("compare", "review:compare",
                           "Is B better than A? Exits 1 if it is worse, or a check is newly red.",
                           "compare reports/20270101-020000-lite reports/latest")
    compare.add_argument("before", type=Path, metavar="A", help="a run, or a --results folder")
    compare.add_argument("after", type=Path, metavar="B", help="another")
    compare.add_argument("--out", type=Path, metavar="FILE", help="default: B/compare.html")

    report = commands.add("report", "review:report",
                          "Render the newest of these runs again, with the others as its history.",
                          "report reports/*-nightly")
    report.add_argument("runs", nargs="+", type=Path, metavar="RUN")

    prune = commands.add("prune", "review:prune",
                         "For a CI cache: delete all that trends and --baseline best do not need.",
                         "prune reports")
    prune.add_argument("folder", type=Path, help="the folder that holds the runs")
# fmt: on


def build_parser() -> argparse.ArgumentParser:
    purpose = "Run train, eval, export and inference from a config, and judge the numbers."
    parser = new_parser("tipc-harness", purpose, "run lite")
    commands = Commands(parser, "harness.cli")
    for add in (_add_run_commands, _add_golden_commands, _add_prove, _add_report_commands):
        add(commands)
    return parser
