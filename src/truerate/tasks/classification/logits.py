"""From logits to probabilities, without losing the order or the log loss of extreme ones."""

import math

import numpy as np

from truerate.engine.batch import Array
from truerate.engine.threads import lazy
from truerate.tasks.classification import losses
from truerate.tasks.classification.probabilities import ProbabilityRows

# A float rounds the sigmoid to 1 from 37 on, and to 0 below −745. Beyond these logits, the distance from 1 or 0
# therefore shrinks only with the logit's logarithm. That moves no probability by more than `_EDGE`.
_HIGH, _LOW = 20.0, -700.0
_EDGE = 1 / (1 + math.exp(_HIGH))


def loss_column(model: int) -> str:
    """The column of a batch with each row's exact log loss."""
    return f"log loss {model}"


def sigmoid(logits: Array) -> Array:
    odds = np.exp(logits.clip(_LOW, _HIGH))
    probabilities = odds / (1 + odds)
    high, low = logits > _HIGH, logits < _LOW
    probabilities[high] = np.maximum(1 - _EDGE / (1 + np.log(logits[high] / _HIGH)), probabilities[high])
    probabilities[low] /= 1 + np.log(logits[low] / _LOW)
    return probabilities


def log_odds(logits: Array) -> Array:
    """Each class's log odds against the rest, whose sigmoid is the softmax. A row's greatest must be finite."""
    shifted = logits - logits.max(axis=1, keepdims=True)
    others = shifted.copy()
    others[np.arange(len(others)), shifted.argmax(axis=1)] = -np.inf
    powers = np.exp(others)
    rest = powers.sum(axis=1, keepdims=True)
    with np.errstate(divide="ignore"):
        lead = -np.log(rest)
    far = lead[:, 0] > -_LOW
    lead[far, 0] = -np.logaddexp.reduce(others[far], axis=1)
    return np.where(shifted == 0, lead, shifted - np.log1p(rest - powers))


def log_loss(of_true_class: Array) -> Array:
    """Each row's log loss, from the log odds of its true class."""
    return np.logaddexp(0.0, -of_true_class)


class LogitRows(ProbabilityRows):
    def __init__(self, model: int, *rest: object) -> None:
        super().__init__(model, *rest)  # type: ignore[arg-type]
        self.exact = self.batch.columns.get(loss_column(model))

    @lazy
    def surprise(self) -> Array:
        clip, truth = self.options.clip, self.truth
        if self.exact is None:
            return losses.surprise(truth, clip)
        # The same rows are also scored with a constant prediction, which is never so extreme.
        loss = np.where(np.abs(truth - 0.5) > 0.5 - 1e-6, self.exact, losses.surprise(truth, None))
        return loss.clip(-math.log1p(-clip), -math.log(clip)) if clip else loss
