"""How the rows were sampled, as far as intervals care."""

from dataclasses import dataclass

import numpy as np

from truerate.engine.batch import Array
from truerate.stats.intervals import Level

# The correction for a tuned threshold is itself uncertain, so the rows count for this much less.
TUNING_INFLATION = 1.2
TOO_FEW_UNITS = "too few independent rows to estimate a spread"


@dataclass(frozen=True)
class Design:
    level: Level
    grouped: bool = False
    # Variances are multiplied, and sample sizes divided, by this: folds and tuning make rows depend on each other.
    inflation: float = 1.0
    # Predictions per distinct row.
    repetition: float = 1.0

    def of_rows(self, variance: Array) -> Array:
        return variance * (self.inflation * self.repetition)

    def of_groups(self, squares: Array, groups: Array) -> Array:
        return squares * self.inflation * unbiased(groups)

    def rows(self, weight: Array, squared: Array) -> Array:
        """Kish's effective number of rows."""
        return weight * weight / self.of_rows(squared)

    def groups(self, weight: Array, squared: Array) -> tuple[Array, Array]:
        """From the groups' squared weights: Kish's effective number of groups, and the degrees of freedom."""
        groups = weight * weight / squared
        return groups / self.inflation, groups - 1


def unbiased(units: Array) -> Array:
    """The factor n/(n − 1); NaN for one unit, which shows no spread."""
    return np.where(units > 1, units / (units - 1), np.nan)
