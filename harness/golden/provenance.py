"""`provenance.json`: for each golden of a folder, what made it and from which inputs."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from harness.run.hashing import content_hash
from harness.suite.plan import Step
from tipc_common.versioned import read_versioned

FORMAT = 1
FILE = "provenance.json"
GROUP = "golden"


def read_provenance(folder: Path) -> dict[str, Any]:
    if not (folder / FILE).exists():
        return {}
    return dict(read_versioned(folder / FILE, FORMAT).get("files", {}))


def input_hashes(step: Step, golden: Path) -> dict[str, str]:
    """By their paths from the golden's folder, so that the record holds in any checkout."""
    return {Path(os.path.relpath(p, golden.parent)).as_posix(): content_hash(p) for p in step.reads}


def changed_inputs(step: Step, golden: Path, entry: Mapping[str, Any]) -> list[str]:
    """Steps that share a golden may read more or less than its maker, but not something else."""
    then, now = entry.get("inputs", {}), input_hashes(step, golden)
    swapped = bool(then.keys() - now.keys())
    return [name for name in now if then.get(name, None if swapped else now[name]) != now[name]]
