"""What each row contributes to the metrics that are means."""

import numpy as np

from truerate.engine.batch import Array, Batch


def clipped(probability: Array, clip: float | None) -> Array:
    return np.clip(probability, clip, 1 - clip) if clip else probability


def true_class_probability(actual: Array, prediction: Array) -> Array:
    """From a binary model's scores, or from a matrix with a column per class."""
    if prediction.ndim == 1:
        truth = (~actual).astype(float)
        return np.abs(np.subtract(prediction, truth, out=truth), out=truth)
    return prediction[np.arange(len(actual)), actual].astype(float, copy=False)


def surprise(true_probability: Array, clip: float | None) -> Array:
    logarithm = np.log(clipped(true_probability, clip))
    return np.subtract(0.0, logarithm, out=logarithm)


def squared_shortfall(actual: Array, prediction: Array) -> Array:
    """(1 − p)² for the true class. For a binary model that is the Brier score."""
    if prediction.ndim == 1:
        shortfall = actual.astype(float)
        shortfall -= prediction
    else:
        shortfall = 1 - true_class_probability(actual, prediction)
    return np.multiply(shortfall, shortfall, out=shortfall)


def brier_over_classes(actual: Array, probabilities: Array) -> Array:
    errors = probabilities.astype(float, order="C")
    errors[np.arange(len(actual)), actual] -= 1
    return np.einsum("ij,ij->i", errors, errors)


def likeliest(batch: Batch, prediction: Array) -> Array:
    """Three passes ask for it, and finding it takes longer than any of them."""
    return prediction >= 0.5 if prediction.ndim == 1 else batch.once(_likeliest_column, prediction)


def _likeliest_column(probabilities: Array) -> Array:
    return probabilities.argmax(axis=1).astype(np.min_scalar_type(-probabilities.shape[1]))


def passes(batch: Batch, prediction: Array, true_probability: Array, state_threshold: float) -> Array:
    is_right = likeliest(batch, prediction) == batch.actual
    # The likeliest class's probability is always above 0.
    return is_right & (true_probability > state_threshold) if state_threshold else is_right


def in_top(probabilities: Array, true_probability: Array, k: int) -> Array:
    """1 where the true class is among the k likeliest; a tie for the last places takes its share."""
    own = true_probability.astype(probabilities.dtype)[:, None]
    ahead = np.einsum("ij->i", (probabilities > own).view(np.uint8), dtype=np.int16)
    level = np.einsum("ij->i", (probabilities == own).view(np.uint8), dtype=np.int16)
    return np.clip((min(k, probabilities.shape[1]) - ahead) / level, 0.0, 1.0)
