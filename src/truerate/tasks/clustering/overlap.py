"""What a report says and shows of how the classes fall into the clusters."""

import math
from collections import Counter
from collections.abc import Iterator

import numpy as np

from truerate.results.data import ReportData
from truerate.results.rows import FEWEST_ROWS, Finding, Record
from truerate.results.wording import amount, counted, finding, opening_subject, percent, subject_of
from truerate.tasks.classification.sections import blurred, cases
from truerate.tasks.clustering.agreement_metrics import PAIR_PRECISION, PAIR_RECALL
from truerate.tasks.task import Charts
from truerate.views.axis import categories
from truerate.views.chart import Chart, Patch
from truerate.views.table import Cell, Table
from truerate.views.view import Section, View, colour_of, fold_names, titled

# An axis has room for so many names.
_MOST_DRAWN = 10


def sizes(cells: list[Record], side: str, of: str = "count") -> Counter[str]:
    found = Counter[str]()
    for cell in cells:
        found[cell[side]] += cell.get(of, 0)
    return found


def findings(report: ReportData, best: str) -> Iterator[Finding]:
    cells, subject = report.rows_of("confusion", best), subject_of(report, best)
    precision, recall = (report.decisive(each.id, best)[1].value for each in (PAIR_PRECISION, PAIR_RECALL))
    if "folds" not in report.settings:
        found = counted(len(sizes(cells, "predicted")), "cluster")
        known = counted(len(sizes(cells, "actual")), "class", "classes")
        yield finding("cluster_count", f"{opening_subject(report, best)} has {found} for {known}", model=best)
    if not math.isnan(precision + recall):
        text = (
            f"Of the pairs of cases that {subject} puts in one cluster, {percent(precision)} share a class; of the "
            f"pairs that share a class, it puts {percent(recall)} in one cluster"
        )
        yield finding("pairs", text, model=best)


def _main_cells(cells: list[Record]) -> dict[str, Record]:
    """For each cluster, the cell of its commonest class."""
    return {cell["predicted"]: cell for cell in sorted(cells, key=lambda cell: cell["count"])}


def _places(order: list[str]) -> tuple[dict[str, int], list[str]]:
    """Each name's place on an axis, and the axis's names. The last place may be for all the rest."""
    kept = order if len(order) <= _MOST_DRAWN else order[: _MOST_DRAWN - 1]
    rest = [f"{len(order) - len(kept):,} others"] * (len(kept) < len(order))
    return {name: min(at, len(kept)) for at, name in enumerate(order)}, kept + rest


def overlap(report: ReportData, models: list[str]) -> list[Chart]:
    charts = []
    for model in models:
        if not (cells := report.rows_of("confusion", model)):
            continue
        across, rows = _places([name for name, _ in sizes(cells, "actual").most_common()])
        main = {name: across[cell["actual"]] for name, cell in _main_cells(cells).items()}
        order = [name for name, _ in sizes(cells, "predicted").most_common()]
        drawn = len(order) if len(order) <= _MOST_DRAWN else _MOST_DRAWN - 1
        # Each cluster stands by its main class, so that agreement shows as a diagonal.
        along, columns = _places(sorted(order[:drawn], key=main.__getitem__) + order[drawn:])
        counts, behind = np.zeros((2, len(rows), len(columns)))
        for cell in cells:
            at = across[cell["actual"]], along[cell["predicted"]]
            counts[at] += cell["count"]
            behind[at] += cell.get("rows", 0)
        shares, top, patches = counts / counts.sum(axis=1, keepdims=True), len(rows) - 1, []
        for (y, x), count in np.ndenumerate(counts):
            # The exact weight of a few rows could be traced to them.
            is_few = 0 < behind[y, x] < FEWEST_ROWS
            text = blurred(count) if is_few else amount(count) if count else ""
            heat = round(shares.item(y, x), 1 if is_few else 2)
            patches.append(Patch(x - 0.5, x + 0.5, top - y - 0.5, top - y + 0.5, heat, text))
        caption = (
            "The shade is the share of the class. A class spread along its row is split, and a column with several "
            "dark cells is a cluster that mixes classes."
        ) + " The last column holds the smallest clusters together." * (drawn < len(order))
        axes = categories("Cluster", columns), categories("Class", rows[::-1])
        title, colour = titled(report, model, "Classes by clusters"), colour_of(report, model) or 0
        charts.append(Chart("overlap", title, caption, *axes, patches=patches, patch_colour=colour))
    return charts


CHARTS: Charts = {"overlap": overlap}


def overlap_section(view: View) -> Section:
    lead = "Which known classes each cluster holds. A cluster's name need not match a class's."
    if fold_names(view.report):
        lead += " The folds are pooled here, as if they named their clusters alike."
    tables = [_clusters(view, model, folded=bool(place)) for place, model in enumerate(view.models)]
    tables = [each for each in tables if each.rows]
    return Section("overlap", "Clusters and classes", lead, tables, view.charts(CHARTS.values()))


def _clusters(view: View, model: str, *, folded: bool) -> Table:
    cells = view.report.rows_of("confusion", model)
    clusters, classes = sizes(cells, "predicted"), sizes(cells, "actual")
    behind = sizes(cells, "predicted", "rows")
    main = _main_cells(cells)
    rows = []
    for name, size in clusters.most_common(view.most(5, 25)):
        cell = main[name]
        shares = (cell["count"] / size, cell["count"] / classes[cell["actual"]])
        parts = [cases(view, each, cell.get("rows", 0), percent) for each in shares]
        rows.append([*map(Cell, (name, cases(view, size, behind[name]), cell["actual"], *parts))])
    footnotes = view.left_out(len(rows), len(clusters), "the largest", "cluster")
    headers = ["Cluster", "Cases", "Main class", "Share of cluster", "Share of class"]
    caption = "The last two columns are the main class's cases in this cluster, as a share of each."
    return Table(
        view.titled(model),
        headers,
        rows,
        caption * (not folded),
        footnotes,
        folded=folded,
        stacks=True,
        model=model,
    )
