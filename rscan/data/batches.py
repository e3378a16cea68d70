"""Records to model input, in an order that depends on the seed alone."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np

from rscan.config.schema import DataSection
from rscan.config.spec import ModelSpec
from rscan.data.images.augment import augment
from rscan.data.images.preprocess import is_squeezed, resize, stack
from rscan.data.sets import Dataset, Record
from tipc_common.errors import InputError
from tipc_common.machine import cores

Item = TypeVar("Item")
Made = TypeVar("Made")


@dataclass
class Batch:
    records: list[Record]
    slots: list[int]  # each record's place among those that were asked for
    images: np.ndarray
    valid_ratio: np.ndarray
    unusable: list[str]  # a message for each record that is left out
    squeezed: list[str]  # the origins of images that are too long for the model
    targets: np.ndarray = field(default_factory=lambda: np.zeros((0, 0), np.int64))


def prefetched(make: Callable[[Item], Made], items: Iterable[Item], workers: int) -> Iterator[Made]:
    """`map`, worked a few items ahead by threads. Decoding and resizing release the GIL."""
    workers = min(workers, cores())
    if not workers:
        yield from map(make, items)
        return
    with ThreadPoolExecutor(workers) as pool:
        ahead: deque[Future[Made]] = deque()
        for item in items:
            ahead.append(pool.submit(make, item))
            if len(ahead) > workers:
                yield ahead.popleft().result()
        while ahead:
            yield ahead.popleft().result()


def load_batch(
    records: Sequence[Record],
    spec: ModelSpec,
    picture: Callable[[int, Record], np.ndarray] = lambda _, record: record.image(),
) -> Batch:
    kept = []
    resized = []
    unusable = []
    squeezed = []
    for slot, record in enumerate(records):
        try:
            image = picture(slot, record)
            resized.append(resize(image, spec))
            if is_squeezed(image, spec):
                squeezed.append(record.origin)
            kept.append(slot)
        except InputError as error:
            unusable.append(f"{record.origin}: {error}")
    return Batch([records[slot] for slot in kept], kept, *stack(resized, spec), unusable, squeezed)


def _random(*entropy: int) -> np.random.RandomState:
    """RandomState draws the same values under every NumPy, which Generator does not promise."""
    return np.random.RandomState(np.random.PCG64(entropy))


class TrainingBatches:
    """Any batch of any epoch can be made directly, so a resumed run skips nothing by reading it."""

    def __init__(
        self, data: Dataset, section: DataSection, spec: ModelSpec, seed: int, rank: int, ranks: int
    ) -> None:
        self.data = data
        self.spec = spec
        self.seed = seed
        self.rank = rank
        self.ranks = ranks
        self.loader = section.loader
        self.odds = section.dataset.augment
        self.taken = [
            round(len(p) * share) for p, share in zip(data.parts, data.shares, strict=True)
        ]
        self.samples = sum(self.taken)
        self.stride = self.loader.batch_size_per_card * ranks
        if self.stride > self.samples:
            raise InputError(
                f"a batch of {self.stride} is larger than the training set of {self.samples}; "
                "lower Train.loader.batch_size_per_card"
            )
        whole, rest = divmod(self.samples, self.stride)
        self.per_epoch = whole + bool(rest and not self.loader.drop_last)

    def order(self, epoch: int) -> np.ndarray:
        random = _random(self.seed, epoch)
        order = np.arange(len(self.data), dtype=np.uint32)
        if self.samples < len(order):
            parts = np.split(order, self.data.starts[1:-1])
            drawn = (random.choice(p, n, False) for p, n in zip(parts, self.taken, strict=True))
            order = np.sort(np.concatenate(list(drawn)))
        if self.loader.shuffle:
            random.shuffle(order)
        return order

    def epoch(self, epoch: int, first: int = 0) -> Iterator[Batch]:
        order = self.order(epoch)

        def make(number: int) -> Batch:
            together = order[number * self.stride : (number + 1) * self.stride]
            return self._batch(together[self.rank :: self.ranks].tolist(), epoch)

        return prefetched(make, range(first, self.per_epoch), self.loader.num_workers)

    def _batch(self, indices: list[int], epoch: int) -> Batch:
        charset = self.spec.charset
        targets = []

        def picture(slot: int, record: Record) -> np.ndarray:
            if record.others:
                images = record.content, *record.others
                chosen = _random(self.seed, epoch, 2, indices[slot]).randint(len(images))
                record = replace(record, content=images[chosen])
            image = record.image()
            targets.append(charset.encode(record.label or "", self.spec.max_length))
            if self.odds is None:
                return image
            return augment(image, self.odds, _random(self.seed, epoch, 1, indices[slot]))

        batch = load_batch(self.data.records(indices), self.spec, picture)
        if targets:
            padded = np.array(targets, np.int64)
            # Steps past the longest label add nothing to the loss.
            batch.targets = padded[:, (padded != charset.padding).any(0)].copy()
        return batch
