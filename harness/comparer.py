"""Each kind of check, given the files and limits that it needs."""

import filecmp
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from harness import evidence
from harness.checks import accuracy, tensors
from harness.checks.curve import compare_curve
from harness.checks.verdict import FAILED, SKIPPED, Uncheckable, Verdict, status_of
from harness.golden.tolerances import read_tolerances
from harness.records import Run, StepRecord
from harness.run.environment import same_machine
from harness.suite import check_schema as kinds
from harness.suite.plan import Step, Suite, results_folder
from tipc_common.errors import some

SCHEDULE_RTOL = 1e-6  # the rate is computed, not measured


@dataclass
class _Case:
    step: Step
    record: StepRecord
    folder: Path
    ties: set[str] = field(default_factory=set)


class Comparer:
    def __init__(self, suites: Sequence[Suite], run: Run, baseline: Run | None = None) -> None:
        self.run, self.baseline = run, baseline
        self.records = {record.key: record for record in run.steps}
        self.before = {record.key: record for record in baseline.steps} if baseline else {}
        self.tolerances = {
            suite.name: read_tolerances(suite.tolerances)
            for suite in suites
            if suite.tolerances and suite.tolerances.exists()
        }

    def verdicts(self, step: Step, record: StepRecord) -> list[tuple[kinds.Check, Verdict]]:
        checks = step.checks
        case, found = _Case(step, record, self.run.results(record)), {}
        # Logits go first: the other checks leave out the samples that tied there.
        for check in sorted(checks, key=lambda check: not isinstance(check, kinds.Tensors)):
            try:
                if check.golden_file and not check.golden_file.exists():
                    raise Uncheckable(
                        f"the golden {check.golden_file} is missing; "
                        "`tipc-harness golden update` records it"
                    )
                result = getattr(self, f"_{check.kind}")(check, case)
            except Uncheckable as reason:
                result = Verdict(FAILED, str(reason))
            found[id(check)] = [result] if isinstance(result, Verdict) else result
            for verdict in found[id(check)]:
                verdict.check = f"{check.title} {verdict.check}".strip()
        return [(check, verdict) for check in checks for verdict in found[id(check)]]

    def _limit(self, stated: float | None, quantity: str, case: _Case) -> tuple[float | None, str]:
        """The check's own limit, or the suite's for the step's precision, with that one's name."""
        if stated is not None:
            return stated, ""
        name = f"{quantity}/{case.step.labels.get('precision', 'fp32')}"
        return self.tolerances.get(case.step.suite, {}).get(name, {}).get("limit"), name

    def _of_step(self, case: _Case, name: str, file: str) -> Path:
        return results_folder(self.run.folder, f"{case.step.suite}/{name}") / file

    def _both(self, check: kinds.Comparing, case: _Case, file: str) -> tuple[Path, Path]:
        return case.folder / file, check.golden or self._of_step(case, check.step or "", file)

    def _arrays(
        self, check: kinds.Tensors | kinds.Fingerprints, case: _Case
    ) -> tuple[list[str], tensors.Arrays, tensors.Arrays]:
        files = self._both(check, case, "tensors.npz")
        (ids, ours), (expected_ids, expected) = (
            evidence.read_arrays(f, check.arrays) for f in files
        )
        if ids != expected_ids:
            odd = next((p for p in zip(ids, expected_ids, strict=False) if p[0] != p[1]), None)
            raise Uncheckable(
                f"the samples differ: {len(ids)} here, {len(expected_ids)} expected"
                + (f"; {odd[0]} stands where {odd[1]} did" if odd else "")
            )
        return ids, ours, expected

    def _metric(self, check: kinds.Metric, case: _Case) -> Verdict:
        value = accuracy.number(case.record.metrics, check.name)
        return accuracy.bounded(check.name, value, check.at_least, check.at_most)

    def _metrics(self, check: kinds.Metrics, case: _Case) -> Verdict:
        # Each sample that flipped at a tie may move a mean by its own share.
        atol = check.atol + len(case.ties) / max(case.record.metrics.get("samples", 1), 1)
        other = self.records.get(f"{case.step.suite}/{check.step}")
        expected = (
            evidence.read_json(check.golden) if check.golden else other.metrics if other else {}
        )
        pairs = {
            name: (
                accuracy.number(case.record.metrics, name),
                accuracy.number(expected, name, "the reference"),
            )
            for name in check.names
        }
        largest = max(abs(now - then) for now, then in pairs.values())
        moved = [f"{n} is {a:.9g}, not {b:.9g}" for n, (a, b) in pairs.items() if abs(a - b) > atol]
        message = "; ".join(moved) or f"{', '.join(pairs)} agree"
        return Verdict(status_of(not moved), message, largest, atol)

    def _tensors(self, check: kinds.Tensors, case: _Case) -> Verdict:
        ids, ours, expected = self._arrays(check, case)
        name, (atol, tolerance) = (
            check.name,
            self._limit(check.atol, check.tolerance or check.name, case),
        )
        verdict = tensors.compare_tensor(
            name, ours[name], expected[name], atol, ids, check.most_ties
        )
        case.ties.update(verdict.detail.get("ties", ()))
        verdict.tolerance = tolerance
        return verdict

    _parity = _tensors

    def _fingerprints(self, check: kinds.Fingerprints, case: _Case) -> Verdict:
        ids, ours, expected = self._arrays(check, case)
        rtol, tolerance = self._limit(check.rtol, check.group, case)
        verdict = tensors.compare_fingerprints(ours, expected, rtol, ids, case.ties)
        verdict.tolerance = tolerance
        return verdict

    def _curve(self, check: kinds.Curve, case: _Case) -> list[Verdict]:
        ours, expected = map(evidence.read_curve, self._both(check, case, "curve.csv"))
        verdicts = []
        for column in list(expected)[1:]:
            rtol, tolerance = self._limit(
                SCHEDULE_RTOL if column == "lr" else check.rtol, column, case
            )
            verdicts.append(compare_curve(column, ours, expected, rtol))
            verdicts[-1].check, verdicts[-1].tolerance = column, tolerance
        if not verdicts:
            raise Uncheckable("the expected curve has no column beside step")
        return verdicts

    def _samples(self, check: kinds.Samples, case: _Case) -> Verdict:
        ours, expected = map(evidence.read_samples, self._both(check, case, "samples.csv"))
        atol, tolerance = self._limit(check.atol, "confidence", case)
        verdict = accuracy.compare_samples(ours, expected, atol, case.ties)
        verdict.tolerance = tolerance
        return verdict

    def _no_worse(self, check: kinds.NoWorse, case: _Case) -> Verdict:
        ours, baseline = map(evidence.read_samples, self._both(check, case, "samples.csv"))
        return accuracy.no_worse(ours, baseline, check.alpha)

    def _identical(self, check: kinds.Identical, case: _Case) -> Verdict:
        differing = []
        for name in check.files:
            pair = case.folder / name, self._of_step(case, check.step, name)
            for path in pair:
                if not path.is_file() or not path.stat().st_size:
                    raise Uncheckable(f"{path} is missing or empty")
            if not filecmp.cmp(*pair, shallow=False):
                differing.append(name)
        message = (
            f"{some(differing)} differ" if differing else f"{some(check.files)}: every bit equal"
        )
        return Verdict(status_of(not differing), message, len(differing), 0)

    def _retains(self, check: kinds.Retains, case: _Case) -> Verdict:
        other = self.records[f"{case.step.suite}/{check.step}"]
        return _share_of(check.name, case.record, other, check.step, check.share)

    def _error_ratio(self, check: kinds.ErrorRatio, case: _Case) -> Verdict:
        files = (
            self._of_step(case, n, "tensors.npz")
            for n in (case.step.name, check.yardstick, check.exact)
        )
        ours, yardstick, exact = (evidence.read_arrays(f, check.name)[1][check.name] for f in files)
        return tensors.compare_errors(ours, yardstick, exact, check.at_most)

    def _speed(self, check: kinds.Speed, case: _Case) -> Verdict:
        if self.baseline is None:
            return Verdict(SKIPPED, "no --baseline run was given")
        then = self.before.get(case.step.key)
        if then is None or not then.finished:
            raise Uncheckable("the baseline did not run this step")
        if not same_machine(self.run.environment, self.baseline.environment):
            raise Uncheckable("the baseline ran on another machine, so speeds cannot be compared")
        if then.threads != case.record.threads:
            raise Uncheckable(f"the baseline had {then.threads} threads, not {case.record.threads}")
        return _share_of(check.name, case.record, then, "the baseline", 1 - check.margin)


def _share_of(name: str, now: StepRecord, other: StepRecord, whose: str, least: float) -> Verdict:
    ours, theirs = accuracy.number(now.metrics, name), accuracy.number(other.metrics, name, whose)
    if theirs <= 0:
        raise Uncheckable(f"{whose} has {name} = {theirs}, which anything would retain")
    share = ours / theirs
    message = f"{name} is {ours:.4g}, {share:.1%} of {theirs:.4g} in {whose}"
    return Verdict(status_of(share >= least), message, share, least)
