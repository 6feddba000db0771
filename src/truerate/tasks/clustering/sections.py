"""The size and the fit of each cluster."""

import math
from collections.abc import Sequence

from truerate.measures.metric import CASES, Metric
from truerate.results.estimates import Key
from truerate.results.rows import FEWEST_ROWS
from truerate.results.wording import number, percent
from truerate.views.table import Cell, Table
from truerate.views.view import Section, View

_LEAD = (
    "The clusters of each model when it is fitted on all rows, from the largest down. The fit is taken on those same "
    "rows, so it compares a model's clusters with each other, and not the models."
)


def clusters_section(view: View, metrics: Sequence[Metric]) -> Section:
    tables = [_clusters(view, model, metrics, folded=place > 2) for place, model in enumerate(view.models)]
    return Section("clusters", "Clusters", _LEAD, [table for table in tables if table.rows])


def _clusters(view: View, model: str, metrics: Sequence[Metric], *, folded: bool) -> Table:
    def value(metric: Metric, cluster: int | None) -> float:
        label = None if cluster is None else str(cluster)
        found = view.report.estimates.find(Key(model, metric.id, "training", label=label))
        return math.nan if found is None else found.value

    def fit(metric: Metric, cluster: int, size: float) -> Cell:
        known = value(metric, cluster)
        is_withheld = size < view.fewest_rows
        return Cell("–", tone="quiet") if is_withheld or math.isnan(known) else Cell(number(known))

    sizes: list[float] = []
    while (size := value(CASES, len(sizes) + 1)) > 0:
        sizes.append(size)
    given, total = [metric for metric in metrics if not math.isnan(value(metric, None))], sum(sizes)
    rows = [
        [
            Cell(str(cluster)),
            Cell(f"{size:,.0f}"),
            Cell(percent(size / total)),
            *(fit(metric, cluster, size) for metric in given),
        ]
        for cluster, size in enumerate(sizes[: view.most(5, 25)], 1)
    ]
    footnotes = view.left_out(len(rows), len(sizes), "the largest", "cluster")
    if any(cell.tone for row in rows for cell in row):
        footnotes.append(f"A dash: fewer than {FEWEST_ROWS} rows, or none in the silhouette's sample.")
    if view.is_brief and len(view.report.models) > 1:
        footnotes = [" ".join(["Fitted on all rows.", *footnotes])]
    headers = ["Cluster", "Rows", "Share", *(metric.title for metric in given)]
    caption = " ".join(f"{metric.title}: {metric.meaning[0].lower()}{metric.meaning[1:]}" for metric in given)
    return Table(
        view.titled(model),
        headers,
        rows,
        caption * (model == view.models[0]),
        footnotes,
        folded=folded,
        stacks=len(given) > 1,
        model=model,
    )
