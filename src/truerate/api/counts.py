"""`truerate.counts`."""

from typing import Any

import numpy as np

from truerate.analysis.report import analyse
from truerate.inputs.dataset import Dataset
from truerate.options import CountsOptions, ReportOptions, takes
from truerate.results.report import Report
from truerate.summaries.batch import Batch, Layout, Model
from truerate.summaries.local import LocalSlices


@takes(CountsOptions)
def counts(**options: Any) -> Report:
    """Every count metric, with its interval, from the four cells of a confusion matrix.

    counts(tp=40, fp=10, fn=20, tn=30)
    """
    given = CountsOptions.from_keywords(options)
    cells = np.array([given.tp, given.fp, given.fn, given.tn], dtype=float)
    rows = Batch(np.array([True, False, True, False]), (np.array([True, True, False, False]),), count=cells)
    layout = Layout("binary", (Model("model", "label"),), ("negative", "positive"))
    total = sum(map(int, cells))
    shared = {name: value for name, value in vars(given).items() if hasattr(ReportOptions, name)}
    return analyse(
        Dataset(layout, LocalSlices([(0, rows[cells > 0])]), total, total), ReportOptions(**shared)
    )
