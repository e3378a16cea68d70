"""`extract`: one model's weights, out of a checkpoint that holds them under a prefix."""

from argparse import Namespace

from rscan.model.checkpoint import file_of, load_checkpoint, prefixes_in, save_weights
from tipc_common.errors import InputError, some


def extract(arguments: Namespace) -> None:
    checkpoint = load_checkpoint(arguments.checkpoint)
    prefix = arguments.prefix
    if prefix not in prefixes_in(checkpoint):
        prefix = prefix.removesuffix(".") + "."
    weights = {
        name.removeprefix(prefix): array
        for name, array in checkpoint.weights.items()
        if name.startswith(prefix)
    }
    if not weights:
        found = some(prefixes_in(checkpoint)) or "no prefix"
        raise InputError(f"no weight of {checkpoint.path} begins with {prefix} It has {found}")
    if (path := file_of(arguments.out, ".pdparams")).exists():
        raise InputError(f"{path} exists; name a new checkpoint")
    save_weights(arguments.out, weights, checkpoint.spec)
    print(f"wrote {len(weights)} arrays to {path}")
