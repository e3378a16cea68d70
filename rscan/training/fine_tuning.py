"""Starting from weights that were trained on another charset."""

import logging

from rscan.config.charset import Charset
from rscan.config.dictionary import BUILT_IN_PATH, load_charset
from rscan.model.checkpoint import CHARSET_LAYERS, Checkpoint, Weights
from tipc_common.errors import InputError

log = logging.getLogger(__name__)

CLASSIFIER_BIAS = "head.decoder.prediction.bias"


def _earlier_charset(checkpoint: Checkpoint, dictionary: str | None) -> Charset | None:
    """PaddleOCR's checkpoints record none. Its published one has the built-in dictionary."""
    if checkpoint.spec:
        return checkpoint.spec.charset
    classes = len(checkpoint.weights.get(CLASSIFIER_BIAS, ()))
    for use_space in (False, True):
        charset = load_charset(dictionary or BUILT_IN_PATH, use_space)
        if charset.classes == classes:
            log.info("taking %s for the checkpoint's dictionary", dictionary or BUILT_IN_PATH)
            return charset
    if dictionary:
        raise InputError(f"{dictionary} does not fit the {classes} classes of {checkpoint.path}")
    return None


def charset_layers(
    checkpoint: Checkpoint, fresh: Weights, now: Charset, dictionary: str | None
) -> Weights:
    """The embedding and the classifier, in which the shared classes keep their weights."""
    then = _earlier_charset(checkpoint, dictionary)
    if then is None:
        log.warning(
            "new charset: all of it starts untrained; name the old in Global.pretrained_dict_path"
        )
        return {}
    shared = {at: then.ids[entry] for at, entry in enumerate(now.characters) if entry in then.ids}
    log.info(
        "new charset: %d of its %d characters keep their weights", len(shared), len(now.characters)
    )
    shared |= {now.unknown: then.unknown, now.end: then.end}
    ours = list(shared)
    theirs = list(shared.values())
    layers = {
        name: array.copy() for name, array in fresh.items() if name.startswith(CHARSET_LAYERS)
    }
    for name, array in layers.items():
        if "embedding" in name:
            array[ours] = checkpoint.weights[name][theirs]
        else:
            array[..., ours] = checkpoint.weights[name][..., theirs]
    return layers
