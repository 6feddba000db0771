import itertools
import json
import operator
from datetime import date, datetime, timedelta
from fractions import Fraction

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import truerate as tr

OPERATORS = {"=": operator.eq, "!=": operator.ne, "<=": operator.le, ">": operator.gt}


def holds(cell, op, value):
    if cell is None or cell != cell:
        return op == "missing"
    if isinstance(cell, date) and op != "missing":
        value = type(cell).fromisoformat(value) if isinstance(value, str) else value
    return op != "missing" and OPERATORS[op](cell, value)


def rows_of(frame, rule):
    """In plain Python, from the text as it is printed."""
    selected = np.ones(len(frame), bool)
    for printed in rule["text"].split(" and "):
        column, op, value = printed.replace("is missing", "missing -").split(" ", 2)
        if op != "missing" and (frame[column].dtype.is_numeric() or frame[column].dtype == pl.Boolean):
            value = json.loads(value.lower().replace("inf", "Infinity"))
        selected &= [holds(cell, op, value) for cell in frame[column].to_list()]
    return selected


def every_cover(frame, most):
    """Each set of rows that a rule can select, with the fewest conditions that do."""
    singles = [
        frozenset(at for at, cell in enumerate(column.to_list()) if holds(cell, op, value))
        for column in frame.drop("y")
        for op in ("missing", *(("=", "!=") if column.dtype in (pl.String, pl.Boolean) else ("<=", ">")))
        for value in column.unique().to_list()
        if op == "missing" or (value is not None and value == value)
    ]
    covers, latest = {}, {frozenset(range(len(frame)))}
    for length in range(1, most + 1):
        latest = {cover & single for cover in latest for single in singles}
        covers = dict.fromkeys(latest, length) | covers
    return {cover: length for cover, length in covers.items() if 0 < len(cover) < len(frame)}


CELLS = {
    "number": (st.floats(), pl.Float64),
    "single": (st.floats(-4, 4, width=32), pl.Float32),
    "few": (st.integers(0, 3), pl.Int8),
    "huge": (st.integers(2**62, 2**62 + 9) | st.integers(-(2**63), 2**63 - 1), pl.Int64),
    "word": (st.sampled_from(["a", "b", "c"]), pl.String),
    "flag": (st.booleans(), pl.Boolean),
    "day": (st.dates(date(1960, 1, 1), date(2030, 1, 1)), pl.Date),
    "moment": (st.datetimes(datetime(1969, 12, 30), datetime(1970, 1, 3)), pl.Datetime("us")),
}


@st.composite
def tables(draw):
    rows = draw(st.integers(4, 14))
    columns = {"y": [True, False, *draw(st.lists(st.booleans(), min_size=rows - 2, max_size=rows - 2))]}
    for name in draw(st.lists(st.sampled_from(list(CELLS)), min_size=1, max_size=3, unique=True)):
        cells, dtype = CELLS[name]
        columns[name] = pl.Series(
            draw(st.lists(cells | st.none(), min_size=rows, max_size=rows)), dtype=dtype
        )
    return pl.DataFrame(columns)


def search(frame, **options):
    return tr.find_rules(frame, target="y", features=frame.drop("y").columns, holdout=0, **options).rules


@given(tables(), st.sampled_from([0.5, 1, 20]))
def test_the_printed_conditions_give_the_counts(frame, g):
    y = frame["y"].to_numpy()
    for rule in search(frame, g=g, min_support=0):
        selected = rows_of(frame, rule)
        assert (rule["tp"], rule["fp"]) == ((selected & y).sum(), (selected & ~y).sum())
        assert frame.select(tr.rule_expression(rule)).to_series().to_list() == selected.tolist()


@given(tables(), st.integers(1, 3), st.sampled_from([1, 5]), st.sampled_from([0, 0.3]))
def test_a_wide_beam_equals_brute_force(frame, most, g, support):
    """Later rules too: a positive covered c times counts 1/(1+c), and a tenth of them must be new."""
    rules = search(frame, g=g, min_support=support, max_conditions=most, beam=100_000, top=3)
    times = dict.fromkeys(np.flatnonzero(frame["y"].to_numpy()).tolist(), 0)
    covers = {c: n for c, n in every_cover(frame, most).items() if len(c) >= support * len(frame) - 1e-9}

    def quality(cover):
        return sum(Fraction(1, 1 + times[at]) for at in cover & times.keys()) / (
            len(cover - times.keys()) + g
        )

    for rule in [*rules, None][:3]:
        counts = {cover: [times[at] for at in cover & times.keys()] for cover in covers}
        eligible = [cover for cover, seen in counts.items() if 0 < len(seen) <= 10 * seen.count(0)]
        if rule is None:
            assert not eligible
            break
        best = max(map(quality, eligible))
        cover = frozenset(np.flatnonzero(rows_of(frame, rule)).tolist())
        assert quality(cover) == best
        assert len(rule["conditions"]) == min(covers[each] for each in eligible if quality(each) == best)
        times |= {at: times[at] + 1 for at in cover & times.keys()}


@pytest.mark.parametrize(("most", "declared"), list(itertools.product([1, 2], [True, False])))
def test_cleveland_reaches_the_exhaustive_qualities(shared, most, declared):
    expected = json.loads((shared / "expected" / "cleveland_heart.json").read_text())
    report = tr.find_rules(
        shared / "data" / "cleveland_heart.csv",
        target="num",
        positive=[1, 2, 3, 4],
        g=[1, 5, 20, 100],
        categorical=expected["settings"]["categorical_columns"].split(", ") if declared else None,
        max_conditions=most,
        holdout=0,
        min_support=0,
    )
    for g in (1, 5, 20, 100):
        best = next(rule for rule in report.rules if rule["g"] == g)
        assert best["quality"] == pytest.approx(expected[f"max{most}cond_g{g}_best_quality"], rel=1e-12)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("support", [0, 0.013])
def test_the_best_single_cut_is_exact_among_thousands(seed, support):
    random = np.random.default_rng(seed)
    x = random.normal(size=3000).round(2 if seed % 2 else 9)
    y = random.random(3000) < 0.3 + 0.05 * x * (seed % 3 - 1)
    x[random.random(3000) < 0.05] = np.nan
    covers = np.array([x <= cut for cut in x] + [x > cut for cut in x] + [np.isnan(x)])
    covers = covers[covers.sum(axis=1) >= 3000 * support]
    tp, fp = (covers & y).sum(axis=1), (covers & ~y).sum(axis=1)
    rules = search(
        pl.DataFrame({"x": x, "y": y}), g=[1, 30, 900], max_conditions=1, top=1, min_support=support
    )
    assert [rule["quality"] for rule in rules] == [(tp / (fp + g)).max() for g in (1, 30, 900)]


def test_the_best_single_category_is_exact_among_thousands():
    codes = np.append(np.arange(6000) % 1000, [1000] * 3)
    frame = pl.DataFrame({"zone": codes, "y": (np.arange(6003) < 1000) | (codes == 1000)})
    (rule,) = search(frame, categorical="zone", max_conditions=1, min_support=0, top=1)
    assert (rule["text"], rule["tp"], rule["fp"]) == ("zone = 1000", 3, 0)


def planted_table(rows=20_000):
    random = np.random.default_rng(0)
    frame = pl.DataFrame({f"x{at}": random.random(rows) for at in range(8)}).with_columns(
        plan=pl.Series(["basic", "plus", "pro"]).gather(random.integers(0, 3, rows)),
        joined=pl.Series([date(2020, 1, 1) + timedelta(int(day)) for day in random.integers(0, 200, rows)]),
        chance=random.random(rows),
    )
    first = (pl.col("x0") > 0.6) & (pl.col("x1") <= 0.5) & (pl.col("plan") == "basic")
    second = (pl.col("x2") > 0.8) & (pl.col("joined") <= date(2020, 2, 10))
    return frame.with_columns(y=first | second | (pl.col("chance") < 0.05)).drop("chance")


@pytest.mark.parametrize("g", [1, 50])
def test_two_planted_rules_are_found_with_their_round_cuts(g):
    report = tr.find_rules(planted_table(), target="y", g=g)
    assert [rule["text"] for rule in report.rules[:2]] == [
        "x0 > 0.6 and x1 <= 0.5 and plan = basic",
        "x2 > 0.8 and joined <= 2020-02-10",
    ]
    assert all(rule["holds"] and rule["holdout"]["fp"] == 0 for rule in report.rules[:2])


@pytest.mark.parametrize(
    ("low", "high", "text"),
    [(2.6, 2.8, "2.6"), (2.61, 3.4, "3"), (57, 61, "60"), (-3.5, 0.25, "0"), (0.1 + 0.2, 0.32, "0.31")],
)
def test_cuts_are_the_shortest_numbers_that_select_the_same_rows(low, high, text):
    (rule,) = search(pl.DataFrame({"x": [low, high], "y": [False, True]}))
    assert rule["text"] == f"x > {text}"


@pytest.mark.parametrize("seed", range(4))
def test_no_reported_rule_beats_the_first_for_its_g(seed):
    random = np.random.default_rng(seed)
    y = random.random(1000) < 0.3
    frame = pl.DataFrame(random.normal(size=(1000, 4)) + y[:, None]).with_columns(y=y)
    rules = search(frame, g=[1, 10, 100], beam=2)
    for g in (1, 10, 100):
        first = next(rule for rule in rules if rule["g"] == g)
        assert first["quality"] == max(rule["tp"] / (rule["fp"] + g) for rule in rules)
