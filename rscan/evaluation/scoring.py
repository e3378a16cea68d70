"""Scoring a labelled set, on one rank or several."""

import logging
from dataclasses import dataclass

from rscan.config.spec import ModelSpec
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
        records = (self.data.records([self.readings.rows[row].number])[0] for row in misread)
        results.pictures(zip(misread, (thumbnail(r.image()) for r in records), strict=True))


def _warn_of_labels(
    readings: Readings, pairs: list[Pair], spec: ModelSpec, comparison: Comparison
) -> None:
    """Of those that lower the accuracy whatever the model does."""
    labels = [(row.id, pair.label) for row, pair in zip(readings.rows, pairs, strict=True)]
    if empty := [sample for sample, label in labels if not label]:
        log.warning(
            "%d of %d labels are empty, and count as wrong unless nothing is read: %s",
            *(len(empty), len(pairs), some(empty)),
        )
    readable = {c for entry in spec.characters for c in (*entry, *comparison.pair(entry, "").label)}
    outside = {
        s: lost for s, label in labels if (lost := set(spec.charset.tokens(label)[1]) - readable)
    }
    if outside:
        characters = "".join(sorted(set().union(*outside.values())))[:40]
        log.warning(
            "%d of %d labels have characters outside the charset, %r, and so count as wrong: %s",
            *(len(outside), len(pairs), characters, some(list(outside))),
        )


def evaluate(
    engine: Engine,
    data: Dataset,
    comparison: Comparison,
    batch_size: int,
    ranks: Ranks,
    keep: Keep = "texts",
    workers: int = 0,
    skip_unreadable: bool = False,
) -> Evaluation:
    """Every sample counts once, whatever the batch size and the number of ranks."""
    share = slice(ranks.rank, None, ranks.count)
    mine = read_set(engine, data, batch_size, keep, share, workers, skip_unreadable=skip_unreadable)
    readings = Readings.joined(ranks.gather(mine)) if ranks.count > 1 else mine
    pairs = [comparison.pair(row.label or "", row.reading.raw_text) for row in readings.rows]
    unfiltered = [r.id for r, pair in zip(readings.rows, pairs, strict=True) if pair.unfiltered]
    comparison.check_unfiltered(len(unfiltered), len(pairs))
    if unfiltered:
        log.info(
            "compared unfiltered, as filtering would empty the label: %s", some(unfiltered, 50)
        )
    _warn_of_labels(readings, pairs, engine.spec, comparison)
    metrics = score(pairs) | {"skipped": len(readings.skipped)}
    metrics["empty_labels"] = sum(not pair.label for pair in pairs)
    metrics |= {"unfiltered": len(unfiltered), "fps": len(pairs) / readings.seconds}
    return Evaluation(data, readings, pairs, metrics)
