"""Rules as a scikit-learn classifier."""

from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_array, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from truerate.engine.batch import Array
from truerate.errors import InputError, listing
from truerate.io.distributed import refuse_spark
from truerate.io.readers.frames import as_series
from truerate.io.sources import read_table
from truerate.io.table import Request
from truerate.options import ReadOptions
from truerate.rules import covering
from truerate.rules.conditions import Condition, categories, covered, described
from truerate.rules.options import RulesOptions
from truerate.rules.table import column_names, usable_columns

# Without a g, each class takes this share of the other classes' rows, so that its rules stay broad.
_G_SHARE = 0.05


class RuleClassifier(ClassifierMixin, BaseEstimator):
    """Finds rules for each class, and predicts the mean of the class shares of the rules that cover a row.

    `X` is a raw Polars or pandas frame, or an array, whose columns are then called x0, x1 and so on. The
    parameters are those of `find_rules`. After `fit`, `rules_` holds the rules.
    """

    def __init__(
        self,
        g: float | None = None,
        max_conditions: int = 3,
        beam: int = 20,
        min_support: float = 0.01,
        top: int = 5,
        categorical: Any = None,
        features: Any = None,
    ) -> None:
        self.g, self.max_conditions, self.beam = g, max_conditions, beam
        self.min_support, self.top, self.categorical = min_support, top, categorical
        self.features = features

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """With `groups`, a category whose rows are all one group's is no condition."""
        features, categorical = column_names(self.features), column_names(self.categorical)
        frame = self._frame(X, reset=True)
        for option, names in (("features", features), ("categorical", categorical)):
            if unknown := sorted(set(names) - set(frame.columns)):
                raise InputError(
                    f"{option} names {listing(unknown)}, but the columns are {listing(frame.columns)}."
                )
        refuse_spark([y, groups], "An argument")
        y = column_or_1d(y, warn=True)
        check_consistent_length(frame, y, groups)
        groups = None if groups is None else categories(as_series(groups, "groups")).codes
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        frame = frame if self.features is None else frame[list(dict.fromkeys(features))]
        frame = frame[usable_columns(frame, features, categorical)[0]]
        overall = np.bincount(codes) / len(codes)

        def shares(rows: Array) -> Array:
            # One imagined row of the overall mix keeps every probability above 0.
            return (np.bincount(codes[rows], minlength=len(overall)) + overall) / (rows.sum() + 1)

        self.rules_, uncovered = [], np.ones(len(codes), bool)
        for code, label in enumerate(self.classes_.tolist() if frame.width and len(overall) > 1 else ()):
            g = max(_G_SHARE * np.count_nonzero(codes != code), 1.0) if self.g is None else self.g
            options = RulesOptions.from_keywords(self.get_params() | {"g": g})
            found, _ = covering.find(
                frame, codes == code, np.arange(len(codes)), options, categorical, groups
            )
            for rule in found:
                rows = covered(frame, rule.conditions, options)
                uncovered &= ~rows
                facts = {"label": label, "g": rule.g, "tp": rule.tp, "fp": rule.fp}
                self.rules_.append(described(rule.conditions, options) | facts | {"shares": shares(rows)})
        self.uncovered_shares_ = shares(uncovered)
        return self

    def predict_proba(self, X: Any) -> Array:
        check_is_fitted(self)
        frame = self._frame(X, reset=False)
        votes = np.zeros((frame.height, len(self.classes_)))
        for rule in self.rules_:
            conditions = [Condition(**each) for each in rule["conditions"]]
            votes[covered(frame, conditions, ReadOptions())] += rule["shares"]
        votes[~votes.any(axis=1)] = self.uncovered_shares_
        return votes / votes.sum(axis=1, keepdims=True)

    def predict(self, X: Any) -> Array:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def _frame(self, X: Any, *, reset: bool) -> pl.DataFrame:
        refuse_spark(X, "X")
        is_frame = hasattr(X, "columns")
        table = X if is_frame else check_array(X, dtype=None, ensure_all_finite=False)
        validate_data(self, table, reset=reset, skip_check_array=True)
        names = getattr(self, "feature_names_in_", [f"x{at}" for at in range(table.shape[1])])
        columns = (table.iloc[:, at] if hasattr(table, "iloc") else table[:, at] for at in range(len(names)))
        source = dict(zip(names, columns, strict=True))
        # New rows are left as they are: each condition knows whether it needs a date or a category.
        as_given = Request(dict.fromkeys(map(str.strip, names), "label"))
        return read_table(source, Request({}, others=True) if reset else as_given, ReadOptions()).frame
