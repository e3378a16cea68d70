"""Scoring a labelled set, on one rank or several."""

import logging
from dataclasses import dataclass

from rscan.data.sets import Dataset
from rscan.engines.base import Engine
from rscan.evaluation.metrics import Comparison, Pair, score
from rscan.evaluation.reading import Keep, Readings, read_set
from rscan.evaluation.results import thumbnail
from rscan.ranks import Ranks
from tipc_common.errors import some
from tipc_common.results.writer import ResultWriter

log = logging.getLogger(__name__)

MAX_PICTURES = 20_000


@dataclass(frozen=True)
class Evaluation:
    data: Dataset
    readings: Readings
    pairs: list[Pair]
    metrics: dict[str, float]

    def write(self, results: ResultWriter) -> None:
        self.readings.write(results, [pair.correct for pair in self.pairs])
        results.compared((pair.label, pair.text) for pair in self.pairs)
        misread = [row for row, pair in enumerate(self.pairs) if not pair.correct][:MAX_PICTURES]
        results.pictures((row, thumbnail(self.data.records([row])[0].image())) for row in misread)


def evaluate(
    engine: Engine,
    data: Dataset,
    comparison: Comparison,
    batch_size: int,
    ranks: Ranks,
    keep: Keep = "texts",
    workers: int = 0,
) -> Evaluation:
    """Every sample counts once, whatever the batch size and the number of ranks."""
    share = slice(ranks.rank, None, ranks.count)
    mine = read_set(engine, data, batch_size, keep, share, workers)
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
