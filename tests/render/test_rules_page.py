"""The rules and weak spots on the page, in Chromium."""

import numpy as np
import polars as pl
import pytest
from scipy.spatial import ConvexHull

import truerate as tr

STATE = """() => {
    const line = document.querySelector("[data-chart=rules] .lines .line");
    const ends = [0, line.getTotalLength()].map((at) => line.getPointAtLength(at));
    const ring = document.querySelector("[data-chart=rules] .mark");
    return {
        g: +document.querySelector("#g-value").textContent.slice(4),
        rows: [...document.querySelectorAll("#rule-table tbody tr")].map(
            (row) => [...row.cells].slice(1, 4).map((cell) => +cell.textContent.replaceAll(",", ""))),
        line: ends.map(({ x, y }) => [x / 4000, 1 - y / 4000]),
        ring: [parseFloat(ring.getAttribute("cx")) / 100, 1 - parseFloat(ring.getAttribute("cy")) / 100],
    };
}"""


@pytest.fixture(scope="module")
def rules(churn):
    return tr.find_rules(churn, target="churn", g=[2, 40, 800], top=3)


def test_the_slider_ranks_the_rules_and_moves_the_line(view, rules):
    page, searched, ax = view(rules), rules.tables["parts"][0], rules.plot("rules")
    cells = np.array([ax.get_xlim()[1] * searched["negatives"], ax.get_ylim()[1] * searched["positives"]])
    leaders = set()
    page.focus("#g-slider")
    for key in ("Home", *["PageUp"] * 9, "End"):
        page.keyboard.press(key)
        state = page.evaluate(STATE)
        quality, tp, fp = np.array(state["rows"]).T
        exact = tp / (fp + state["g"])
        assert {*zip(tp, fp, strict=True)} == {(rule["tp"], rule["fp"]) for rule in rules.rules}
        assert quality == pytest.approx(exact, rel=0.04) and (np.diff(exact) <= 0).all()
        assert state["ring"] * cells == pytest.approx([fp[0], tp[0]], abs=0.01)
        for negatives, positives in state["line"] * cells:
            assert positives / (negatives + state["g"]) == pytest.approx(exact[0], rel=1e-3)
        leaders.add(tp[0])
    assert len(leaders) >= 3


def test_the_chart_draws_the_hull_and_the_line_of_equal_quality(rules):
    lines = {line.get_label(): line.get_xydata() for line in rules.plot("rules").lines}
    points = np.array([(0, 0), (1, 1), (1, 0), *((rule["fpr"], rule["recall"]) for rule in rules.rules)])
    corners = {tuple(points[at]) for at in ConvexHull(points).vertices} - {(1, 1), (1, 0)}
    assert set(map(tuple, lines["convex hull"][:-1])) == corners
    searched, (x, y) = rules.tables["parts"][0], lines["equal quality"].T
    assert y * searched["positives"] / (x * searched["negatives"] + 2) == pytest.approx(
        rules.rules[0]["quality"]
    )


def test_it_reads_on_a_phone_without_scripts(view, rules):
    page = view(
        tr.Report.from_dict(rules.to_dict()),
        java_script_enabled=False,
        viewport={"width": 380, "height": 700},
    )
    assert page.locator("#g-bar").is_hidden()
    assert rules.rules[0]["text"] in page.locator("#rule-table tbody tr").first.inner_text()
    assert page.evaluate("document.documentElement.scrollWidth") == 380


def test_names_in_rules_and_weak_spots_stay_text(view, churn, awkward):
    column, label = awkward[0], awkward[-1]
    north = pl.col("region") == "North"
    frame = churn.select(
        "churn",
        pl.when(north).then(pl.lit(label)).otherwise("region").alias(column),
        north=north,
        score=pl.when(north).then(1 - pl.col("forest")).otherwise("forest"),
    )
    found = tr.find_rules(frame, target="north")
    assert f"{column} = {label}" in view(found).inner_text("#rule-table")
    spotted = tr.evaluate(frame.drop("north"), actual="churn", score="score", weak_spots=True)
    assert f"{column} = {label}" in view(spotted).inner_text("#weak-spots")
