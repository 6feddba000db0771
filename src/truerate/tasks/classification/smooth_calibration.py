"""A smooth calibration curve: a logistic regression on a restricted cubic spline of the logit, as Harrell has it."""

import numpy as np

from truerate.engine.batch import Array
from truerate.results.rows import Record, records
from truerate.tasks.classification.logit_points import expit

# The quantiles of the scores at which the knots stand, by how many events of the rarer class can carry them.
_KNOTS = ((100, (0.05, 0.35, 0.65, 0.95)), (30, (0.1, 0.5, 0.9)), (5, ()))
_POINTS = 30


def _basis(logit: Array, knots: Array) -> Array:
    """Cubic between the knots and straight beyond them. Without knots it is a line."""
    columns = [np.ones(len(logit)), logit]
    if len(knots) > 2:
        past = np.maximum(logit - knots[:, None], 0.0)
        cubes = past * past * past
        bent = (cubes[:-1] - cubes[-1]) / (knots[-1] - knots[:-1, None])
        columns += list((bent[:-1] - bent[-1]) / (knots[-1] - knots[0]))
    return np.array(columns)


def smooth_curve(
    logit: Array, happened: Array, weight: Array, squared: Array, critical: float
) -> list[Record]:
    """The curve through points of rising logit, with their weights and squared weights; empty if events are few."""
    events = min((weight @ side) ** 2 / max(squared @ side, 1e-300) for side in (happened, 1 - happened))
    shares = next((shares for least, shares in _KNOTS if events >= least - 1e-6), None)
    if shares is None:
        return []
    # Half the weight of each knot's place is the events', so that a rare outcome's high risks get knots too.
    rarer = happened if 2 * (weight @ happened) < weight.sum() else 1 - happened
    through = (weight / weight.sum() + weight * rarer / (weight @ rarer)).cumsum() / 2
    low, high, *knots = logit[through.searchsorted(np.array([0.01, 0.99, *shares]) - 1e-9)].round(1)
    for chosen in (np.unique(knots), np.empty(0)):
        basis = _basis(logit, chosen)
        # The ridge is for scores that have fewer values than the spline has terms.
        coefficients, ridge = np.zeros(len(basis)), np.eye(len(basis)) * 1e-12 * weight.sum()
        for _ in range(30):
            fitted = expit(coefficients @ basis)
            spread = fitted * (1 - fitted)
            information = (basis * (weight * spread)) @ basis.T
            inverse = np.linalg.inv(information + ridge)
            coefficients += (step := inverse @ (basis @ (weight * (happened - fitted))))
            if np.abs(step).max() < 1e-6 and low < high:
                at = np.linspace(low, high, _POINTS)
                rows = _basis(at, chosen)
                covariance = inverse @ (basis * (squared * spread)) @ basis.T @ inverse
                reach = critical * np.sqrt(np.maximum((covariance @ rows * rows).sum(axis=0), 0.0))
                centre = coefficients @ rows
                score, observed, lower, upper = expit(np.array([at, centre, centre - reach, centre + reach]))
                return records(score=score, observed=observed, low=lower, high=upper)
    # The classes do not overlap, so not even a line fits.
    return []
