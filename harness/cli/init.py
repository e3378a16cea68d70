"""`init`."""

import json
import re
import shlex
import shutil
from argparse import Namespace
from pathlib import Path

from harness.execute.command import search_path
from harness.plan.model import STAGES
from tipc_common import scaffold
from tipc_common.errors import InputError

SUITE = Path("suite.yaml")
_SECRET_FLAG = re.compile(
    r"(?i)(--((hf|hub|api|auth|access)[-_])?(token|secret|password|api.?key))(=|$)"
)
TEMPLATE = """\
# `tipc-harness golden update suite.yaml` records what the command computes, in golden/.
# `tipc-harness run suite.yaml` is red if that changes, and names the first layer that did.
steps:
  {stage}:
    stage: {stage}
    run: {run}
    watch: true # its weights, inputs, layers, gradients and updates
    # To hold a number in its output to a floor too:
    # metrics: {{acc: 'acc: (\\S+)'}}
    # checks: [metric: {{name: acc, at_least: 0.9}}]
"""


def _refuse_secrets(words: list[str]) -> None:
    for word in words:
        if found := _SECRET_FLAG.match(word):
            raise InputError(
                f"{found[1]} looks like a secret, and {SUITE} is meant to be committed. Pass it in "
                "the environment, which steps inherit"
            )


def init(arguments: Namespace) -> None:
    words = arguments.command
    if len(words) == 1 and not shutil.which(words[0]):  # the whole command, in quotes
        try:
            words = shlex.split(words[0])
        except ValueError as error:
            raise InputError(f"the command: {str(error).lower()}") from None
    if not words or not shutil.which(words[0], path=search_path()):
        raise InputError(f"no program {''.join(words[:1])}; a script needs its interpreter first")
    _refuse_secrets(words)
    named = (stage for word in words for stage in STAGES if stage in Path(word).name.lower())
    escaped = [scaffold.literal(word) for word in words]
    plain = " ".join(escaped)
    simple = shlex.join(escaped) == plain == scaffold.yaml_text(plain)
    run = plain if simple else json.dumps(escaped, ensure_ascii=False)
    suite = TEMPLATE.format(stage=next(named, "eval"), run=run)
    scaffold.write_new(dict([(SUITE, suite), scaffold.workflow_for(SUITE)]), SUITE)
