"""What a binary model's scores say without any outcome."""

import operator
from collections.abc import Callable
from functools import partial

import numpy as np

from truerate.engine.batch import Array, Batch
from truerate.engine.passes import Slices
from truerate.engine.sums import dot
from truerate.measures.drift import Bins, saved_bins
from truerate.measures.metric import CountMetric, Metric
from truerate.measures.model_metrics import ModelMetrics
from truerate.results.data import ReportData
from truerate.tasks.binary.amounts import expected_amounts, is_by_case
from truerate.tasks.binary.budget import Flagged
from truerate.tasks.binary.budget_cells import in_cells
from truerate.tasks.binary.direction import Scores, as_measured
from truerate.tasks.binary.scores import ScoreEvaluator, scores_of
from truerate.tasks.classification.cells import cell_values
from truerate.tasks.classification.expected import Line, expected_ranking, recalibrated
from truerate.tasks.classification.ranking import RankingMetric, RankingMetrics
from truerate.views.view import column


def _chance(scores: Scores, line: Line | None, batch: Batch) -> Array:
    return recalibrated(scores(batch), line)


def _expected_cells(chance: Callable[[Batch], Array], flagged: Flagged, _: int, batch: Batch) -> Array:
    return np.array([dot(batch.mass(), cell) for cell in in_cells(chance(batch), flagged(batch))])


class ExpectingEvaluator(ScoreEvaluator):
    def expected_of(
        self, slices: Slices, metric: Metric, line: Line | None, known: ModelMetrics | None
    ) -> Array | None:
        if isinstance(metric, RankingMetric):
            ranked = known and known.family(RankingMetrics)
            ranking = ranked.ranking if ranked else slices.rank(partial(scores_of, self.scores))
            return expected_ranking(ranking, line, metric, self.options.max_fpr)
        if isinstance(metric, CountMetric) and not self.reason:
            chance = partial(_chance, self.scores, line)
            if is_by_case(metric, self.parameters):
                return expected_amounts(slices, self.flagged, chance, metric, self.parameters)
            cells = np.array(slices.reduce(partial(_expected_cells, chance, self.flagged), operator.add)).T
            return cell_values(cells, self.parameters, [metric])[0].value
        return super().expected_of(slices, metric, line, known)

    def saved_score_bins(self, saved: ReportData, model: str) -> Bins | None:
        if not (rows := as_measured(saved, "curve", model)):
            return None
        above = column(rows, "tp") + column(rows, "fp")
        above /= above[0] + rows[0]["fn"] + rows[0]["tn"]
        return saved_bins(self.scores.__call__, column(rows, "threshold"), above, saved.measured_rows)
