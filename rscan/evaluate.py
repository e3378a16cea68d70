"""Scoring a labelled set, on one rank or several."""

import logging
from dataclasses import dataclass

from rscan.data.sets import Dataset
from rscan.engines import Engine
from rscan.metrics import Comparison, Pair, score
from rscan.ranks import Ranks
from rscan.reading import SAMPLE_COLUMNS, Keep, Readings, read_set
from rscan.results import Results
from tipc_common.errors import some

log = logging.getLogger(__name__)

MOST_PICTURES = 20_000


@dataclass(frozen=True)
class Evaluation:
    data: Dataset
    readings: Readings
    pairs: list[Pair]
    metrics: dict[str, float]

    def write(self, results: Results) -> None:
        correct = (pair.correct for pair in self.pairs)
        results.table("samples.csv", SAMPLE_COLUMNS, self.readings.samples(correct))
        results.table("compared.csv", ("label", "text"), (pair[:2] for pair in self.pairs))
        misread = [row for row, pair in enumerate(self.pairs) if not pair.correct][:MOST_PICTURES]
        results.pictures((row, self.data.records([row])[0].image()) for row in misread)
        if self.readings.arrays:
            results.tensors(self.readings.tensors())


def evaluate(
    engine: Engine,
    data: Dataset,
    comparison: Comparison,
    batch_size: int,
    ranks: Ranks,
    keep: Keep = "texts",
) -> Evaluation:
    """Every sample counts once, whatever the batch size and the number of ranks."""
    mine = read_set(engine, data, batch_size, keep, slice(ranks.rank, None, ranks.count))
    readings = Readings.joined(ranks.gather(mine)) if ranks.count > 1 else mine
    pairs = [comparison.pair(row.label or "", row.reading.raw_text) for row in readings.rows]
    unfiltered = [r.id for r, pair in zip(readings.rows, pairs, strict=True) if pair.unfiltered]
    comparison.check_unfiltered(len(unfiltered), len(pairs))
    if unfiltered:
        log.info(
            "compared unfiltered, as filtering would empty the label: %s", some(unfiltered, 50)
        )
    metrics = score(pairs) | {"unfiltered": len(unfiltered), "fps": len(pairs) / readings.seconds}
    return Evaluation(data, readings, pairs, metrics)
