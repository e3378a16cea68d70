"""What is wrong with a set, found before a training finds it."""

import hashlib
import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rscan.config.spec import ModelSpec
from rscan.data.sets import Dataset, Record
from tipc_common.errors import InputError, some

log = logging.getLogger(__name__)

SAMPLED_LABELS = 2000


class Finding(NamedTuple):
    kind: str
    origin: str
    detail: str


@dataclass(frozen=True)
class Audit:
    data: Dataset
    findings: list[Finding]
    digests: np.ndarray  # of each sample's pixels; 0 where they cannot be read

    def origin(self, index: int) -> str:
        return self.data.records([index])[0].origin


def _label_findings(record: Record, spec: ModelSpec) -> Iterator[Finding]:
    label = record.label or ""
    room = spec.max_length - 2
    tokens, outside = spec.charset.tokens(label)
    if not label.strip():
        yield Finding("empty label", record.origin, "")
    if outside:
        listed = "".join(dict.fromkeys(outside))
        yield Finding("outside the charset", record.origin, f"{listed!r} in {label!r}")
    if len(tokens) > room:
        yield Finding(
            "label too long", record.origin, f"{len(tokens)} characters; the most is {room}"
        )


def lost_characters(record: Record, spec: ModelSpec) -> str:
    """Those of its label that the charset lacks. Spaces are left out on purpose."""
    return spec.charset.tokens(record.label or "")[1].replace(" ", "")


def check_charset_fits(data: Dataset, spec: ModelSpec, max_share: float) -> None:
    """Before a training, on labels from all over its set."""
    records = data.sampled(SAMPLED_LABELS)
    lossy = [(r.origin, r.label, lost) for r in records if (lost := lost_characters(r, spec))]
    if not lossy:
        return
    characters = "".join(dict.fromkeys("".join(lost for _, _, lost in lossy)))[:40]
    examples = some([f"{origin} ({label!r})" for origin, label, _ in lossy], 3)
    found = f"{len(lossy)} of {len(records)} training labels have characters outside the charset"
    found += f", which are dropped: {characters!r}, as in {examples}"
    if len(lossy) > max_share * len(records):
        raise InputError(
            f"{found}. Add them to Global.character_dict_path, or raise Global.max_lossy_labels"
        )
    log.warning("%s", found)


def audit(data: Dataset, records: Iterable[Record], spec: ModelSpec) -> Audit:
    """`records` are those of `data`, in order."""
    result = Audit(data, [], np.zeros(len(data), np.uint64))
    for index, record in enumerate(records):
        try:
            image = record.image()
        except InputError as error:
            result.findings.append(Finding("unreadable", record.origin, str(error)))
        else:
            digest = hashlib.blake2b(repr(image.shape).encode() + image.tobytes(), digest_size=8)
            result.digests[index] = int.from_bytes(digest.digest(), "little")
        if not record.defect:
            result.findings.extend(_label_findings(record, spec))
    _, first, group = np.unique(result.digests, return_index=True, return_inverse=True)
    repeated = (first[group] != np.arange(len(data))) & (result.digests != 0)
    for index in np.flatnonzero(repeated).tolist():
        copy, original = data.records([index, first[group[index]]])
        conflict = "" if copy.label == original.label else ", under another label"
        result.findings.append(Finding("duplicate", copy.origin, f"as {original.origin}{conflict}"))
    return result


def shared_images(training: Audit, test: Audit) -> list[Finding]:
    digests, ours, theirs = np.intersect1d(training.digests, test.digests, return_indices=True)
    return [
        Finding("in training and test", training.origin(one), f"as {test.origin(other)}")
        for digest, one, other in zip(digests, ours, theirs, strict=True)
        if digest
    ]
