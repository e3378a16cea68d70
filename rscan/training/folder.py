"""A training's output folder, in which nothing is replaced unasked."""

import logging
import re
from contextlib import suppress
from itertools import count
from pathlib import Path

import yaml

from rscan.config import Config
from rscan.config.schema import GlobalSection, RateSection
from rscan.training.schedule import described
from tipc_common.errors import InputError
from tipc_common.files import atomic
from tipc_common.files.yamlfile import read_yaml

log = logging.getLogger(__name__)

LOG = "train.log"
CONFIG = "config.yml"
CONFIG_BESIDE_THE_USERS = "config.used.yml"
_CHECKPOINT = re.compile(r"(latest|best_accuracy|iter_epoch_\d+)\.(pdparams|pdopt|states)")


def continues_in_place(general: GlobalSection) -> bool:
    """Whether the training resumes from a checkpoint of the folder that it writes to."""
    folder = Path(general.save_model_dir).resolve()
    return bool(general.checkpoints) and Path(general.checkpoints or "").parent.resolve() == folder


def earlier_schedule(checkpoint: Path) -> dict[str, object]:
    """From the settings that rscan and PaddleOCR save beside a checkpoint, if they are there."""
    for name in (CONFIG_BESIDE_THE_USERS, CONFIG):
        with suppress(InputError, ValueError, KeyError, TypeError):
            settings = read_yaml(checkpoint.with_name(name)).data
            schedule = RateSection.model_validate(settings["Optimizer"]["lr"])
            return described(schedule, int(settings["Global"]["epoch_num"]))
    return {}


def _move_earlier_run(folder: Path, saved_config: Path) -> None:
    for committed in folder.glob(".*.committed"):
        atomic.finish_publishing(folder, committed.stem[1:])
    files = [path for path in sorted(folder.iterdir()) if _CHECKPOINT.fullmatch(path.name)]
    files += [path for path in (folder / LOG, saved_config) if path.exists()]
    if not files:
        return
    aside = next(path for n in count(1) if not (path := folder / f"earlier-{n}").exists())
    aside.mkdir()
    for path in files:
        path.rename(aside / path.name)
    log.warning("%s was in use: its %d earlier files are moved to %s", folder, len(files), aside)


def prepare_folder(config: Config) -> None:
    """Move an earlier run aside, and save the settings of this one."""
    general = config.settings.Global
    folder = Path(general.save_model_dir)
    saved = folder / CONFIG
    if saved.exists() and saved.samefile(config.path):
        saved = folder / CONFIG_BESIDE_THE_USERS
    settings = config.settings.model_dump(mode="json", exclude_none=True)
    content = yaml.safe_dump(settings, sort_keys=False).encode()
    if not continues_in_place(general):
        _move_earlier_run(folder, saved)
    elif saved.exists() and saved.read_bytes() != content:
        log.info("the earlier %s is kept as %s", saved.name, *atomic.set_aside([saved]))
    atomic.write_bytes(saved, content)
