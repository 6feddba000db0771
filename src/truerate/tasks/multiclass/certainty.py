"""A model of several classes that gives only the probability of the class it predicts."""

from collections.abc import Iterator
from functools import partial

from truerate.engine.batch import Array, Batch
from truerate.measures.family import Family
from truerate.tasks.classification.calibration import CALIBRATION_METRICS, Calibration
from truerate.tasks.classification.encoding import certainty_column
from truerate.tasks.evaluator import Work
from truerate.tasks.multiclass.evaluator import MulticlassEvaluator


def _forecasts(model: int, batch: Batch) -> tuple[Array, Array]:
    return batch.columns[certainty_column(model)], batch.predictions[model] == batch.actual


class CertaintyEvaluator(MulticlassEvaluator):
    """It measures calibration from that one probability, and all else from the predicted labels."""

    @property
    def has_probabilities(self) -> bool:
        return False

    def of_probabilities(self, work: Work, class_weights: Array) -> Iterator[Family]:
        if any(metric in CALIBRATION_METRICS for metric in work.metrics):
            yield Calibration(work.slices, partial(_forecasts, self.model), self.options.clip, work.design)
