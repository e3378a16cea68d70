"""The rules, which need no reference."""

from typing import Annotated

from pydantic import AfterValidator

from harness.checks.base import Check
from harness.checks.context import Context
from harness.rules import rule_modules
from harness.verdict import FAILED, PASSED, SKIPPED, Uncheckable, Verdict
from tipc_common import results
from tipc_common.errors import nearest


def known_rule(name: str) -> str:
    if name not in rule_modules():
        raise ValueError(f"there is no rule {name}. {nearest(name, rule_modules())}")
    return name


RuleNames = tuple[Annotated[str, AfterValidator(known_rule)], ...]


class Rules(Check):
    """Every watched step has it."""

    kind = "rules"
    needs_probe = True
    allow: RuleNames = ()

    def judge(self, context: Context) -> list[Verdict]:
        from harness.compare.traces.story import seen
        from harness.probe.observations import Unobserved
        from harness.rules.base import findings_in
        from harness.rules.evidence import Evidence, read_observations

        try:
            trace = context.results.trace
        except Uncheckable as reason:  # any check that needs the trace fails for it
            return [Verdict(SKIPPED, str(reason))]
        run = Evidence(trace, read_observations(context.results.file(results.TRACE)))
        found = findings_in(run)
        counted = [finding for finding in found if finding.rule not in self.allow]
        failures = [finding.text(run.has_ranks) for finding in counted if finding.fails]
        verdict = Verdict(FAILED if failures else PASSED, "\n".join(failures), len(failures), 0)
        verdict.place = next((one.place for one in counted if one.fails and one.place), "")
        verdict.warnings = [finding.text(run.has_ranks) for finding in counted if not finding.fails]
        verdict.blind_spots = list(dict.fromkeys(one.what for one in run.of(Unobserved)))
        if not failures:
            waived = ", ".join(finding.rule for finding in found if finding.rule in self.allow)
            verdict.message = f"none of {len(rule_modules())} rules fails in {seen(trace)}"
            verdict.message += f", but for those allowed: {waived}" if waived else ""
        return [verdict]
