"""A classic TIPC config, of any kind that runs, to the steps that its shell driver would run."""

from collections.abc import Mapping
from pathlib import Path

from harness.plan.classic.benchmark import BenchmarkPlanner
from harness.plan.classic.conversion import ConversionPlanner
from harness.plan.classic.inference import InferencePlanner, QuantisationPlanner
from harness.plan.classic.kinds import Kind, Unsupported, kind_of
from harness.plan.classic.lines import read_classic_lines
from harness.plan.classic.planner import Planner
from harness.plan.classic.training import TrainingPlanner
from harness.plan.model import BENCHMARK, Request

PLANNERS: dict[Kind, type[Planner]] = {
    Kind.TRAINING: TrainingPlanner,
    Kind.CONVERSION: ConversionPlanner,
    Kind.QUANTISATION: QuantisationPlanner,
    Kind.INFERENCE: InferencePlanner,
}


def read_classic(path: Path, request: Request, values: Mapping[str, str], cwd: Path) -> Planner:
    """`values` replace those of the lines with their keys."""
    file = read_classic_lines(request.source_of(path))
    kind = kind_of(file)
    planner_class = PLANNERS[kind]
    if request.mode == BENCHMARK:
        if kind is not Kind.TRAINING:
            raise Unsupported(path, f"{BENCHMARK} needs a config that trains")
        planner_class = BenchmarkPlanner
    return planner_class(planner_class.checked(file).overridden(values), request, cwd)
