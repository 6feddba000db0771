"""The confusion matrix, for any number of classes."""

from collections import Counter
from collections.abc import Callable, Hashable

import numpy as np

from truerate.results.rows import Record
from truerate.results.wording import amount
from truerate.tasks.classification.charts import ShownMatrix, confusion_matrix
from truerate.tasks.task import Charts
from truerate.views.table import Cell, Table
from truerate.views.view import Section, View, fold_names

CONFUSION_LEAD = (
    "Each row is what the cases really were, and each column what was predicted. The shade is the share of the row; "
    "correct predictions lie on the diagonal."
)


def rows_behind(view: View, model: str, key: Callable[[Record], Hashable]) -> Counter[Hashable]:
    """The rows in the cells of a weighted matrix, summed by a key. Without weights there are none."""
    rows = Counter[Hashable]()
    for row in view.report.rows_of("confusion", model):
        rows[key(row)] += row.get("rows", 0)
    return rows


def is_rounded(view: View, rows: int) -> bool:
    """A page may be passed on, so it does not give the exact weight of a few rows."""
    return 0 < rows < view.fewest_rows


def blurred(value: float, written: Callable[[float], str] = amount) -> str:
    """A value rounded to one significant digit, and marked as such."""
    return f"≈{written(float(f'{value:.0e}'))}"


def cases(view: View, value: float, rows: int, written: Callable[[float], str] = amount) -> str:
    """A weight or share as text, rounded if the rows behind it are few."""
    return blurred(value, written) if is_rounded(view, rows) else written(value)


def _matrix_rows(view: View, model: str, matrix: ShownMatrix) -> list[list[Cell]]:
    last = len(matrix.classes) - 1
    places = {name: place for place, name in enumerate(matrix.classes[: last + (not matrix.merged)])}

    def place(row: Record) -> tuple[int, int]:
        return places.get(row["actual"], last), places.get(row["predicted"], last)

    behind, shares = rows_behind(view, model, place), matrix.shares
    rows = [[Cell(name)] for name in matrix.classes]
    for at, count in np.ndenumerate(matrix.counts):
        heat = round(shares.item(at), 1 if is_rounded(view, behind[at]) else 2)
        rows[at[0]].append(
            Cell(cases(view, float(count), behind[at]), tone="" if count else "quiet", heat=heat)
        )
    if matrix.merged:
        among = [row for row in view.report.rows_of("confusion", model) if place(row) == (last, last)]
        if wrong := [row for row in among if row["actual"] != row["predicted"]]:
            weight, count = (sum(row.get(name, 0) for row in wrong) for name in ("count", "rows"))
            rows[-1][-1] = rows[-1][-1]._replace(detail=f"{cases(view, weight, count)} wrong")
    return rows


def matrix_tables(view: View, models: list[str], *, positive_first: bool) -> list[Table]:
    tables: list[Table] = []
    total = len(view.report.settings["classes"])
    for model in models:
        if (matrix := confusion_matrix(view.report, model, positive_first=positive_first)) is None:
            continue
        rows = _matrix_rows(view, model, matrix)
        footnotes = view.left_out(
            total - matrix.merged, total, "those with the most errors", "class", "classes"
        )
        footnotes += ["The last cell also holds mistakes among the other classes."] * bool(matrix.merged)
        if any(cell.text.startswith("≈") for row in rows for cell in row[1:]):
            footnotes.append(f"≈ marks the weight of fewer than {view.fewest_rows} rows, which is rounded.")
        headers, folded = ["Actual\u00a0↓ Predicted\u00a0→", *matrix.classes], bool(tables) and total > 5
        if positive_first:
            headers = ["", *(f"predicted {name}" for name in matrix.classes)]
            rows = [[Cell(f"actual {row[0].text}"), *row[1:]] for row in rows]
        tables.append(
            Table(
                view.titled(model), headers, rows, "", footnotes, folded=folded, is_matrix=True, model=model
            )
        )
    return tables


def curves_section(view: View, charts: Charts, lead: str = "") -> Section:
    pooled = "The folds are pooled here." * bool(fold_names(view.report))
    return Section("curves", "Curves", lead + pooled, charts=view.charts(charts.values()))
