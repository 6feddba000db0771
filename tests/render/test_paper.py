"""The table and the methods paragraph for a paper."""

import re
import shutil
import subprocess
from pathlib import Path

import polars as pl
import pytest
from markdown_it import MarkdownIt
from sklearn.metrics import brier_score_loss, roc_auc_score
from task_tables import KINDS, table

import truerate as tr
from truerate.cli.main import main
from truerate.render.paper import methods
from truerate.render.paper.references import REFERENCES

ROOT = Path(__file__).parents[2]
FILE = ROOT / "examples" / "breast_cancer.csv"
COLUMNS = {"actual": "malignant", "score": ["logistic", "forest", "tree"]}
AWKWARD = [r"[a]_b & 5% \input{x} $^^5c ~#", '*<b>x</b> | "q" --- `é`']


def rows_of(text):
    return [
        [cell.strip() for cell in line.split("|")[1:-1]] for line in text.splitlines() if line.startswith("|")
    ]


def cited(text):
    return {name for name, reference in REFERENCES.items() if reference.replace("<", r"\<") in text}


def awkward():
    data = pl.read_csv(FILE)
    return tr.evaluate(
        actual=data["malignant"], score=dict(zip(AWKWARD, data["logistic", "tree"], strict=True))
    )


def test_the_table_has_the_chosen_metrics_and_a_loaded_report_gives_the_same(tmp_path):
    report, data = tr.evaluate(FILE, **COLUMNS), pl.read_csv(FILE)
    head, _, *rows, no_model = rows_of(report.paper("auc, brier"))
    assert (head, no_model[:2]) == (["Model", "AUC", "p", "Brier score"], ["No model", "0.500"])
    for model, auc, _, brier in rows:
        actual, own = data["malignant"] == "yes", report.get("auc", model)
        assert auc == f"{roc_auc_score(actual, data[model]):.3f} ({own.low:.3f} to {own.high:.3f})"
        assert brier.startswith(f"{brier_score_loss(actual, data[model]):.3f} (")
    report.save(tmp_path / "a.json")
    for kind in ("markdown", "latex"):
        assert tr.load(tmp_path / "a.json").paper(format=kind) == report.paper(format=kind)


@pytest.mark.parametrize(
    "path", sorted((ROOT / "tests/results/saved").glob("*.json")), ids=lambda path: path.stem
)
def test_reports_of_the_first_release_have_one_too(path):
    report = tr.load(path)
    if "ranking" in report.tables:
        assert len(rows_of(report.paper())) >= 2 + len(report.models)
    else:
        with pytest.raises(tr.InputError, match="compares models"):
            report.paper()


def test_a_tuned_threshold_shows_the_value_on_new_cases():
    report = tr.evaluate(FILE, actual="malignant", score="logistic", threshold="best:f1")
    text = report.paper(["f1"])
    assert rows_of(text)[2][1].startswith(f"{report.get('f1', part='cross_fitted'):.3f}")
    assert cited(text) == {"Efron 1983", "Harrell et al. 1996", "Lam et al. 2023", "Wilson 1927"}


@pytest.mark.parametrize(
    ("options", "metrics", "works"),
    [
        ({"score": "tree"}, "brier", {"Hall 1992"}),
        ({"score": "tree", "interval": "wald"}, "auc", {"Binder 1983"}),
        (
            {"score": "tree", "weight": "weight"},
            "brier",
            {"Hall 1992", "Kish 1965", "Korn and Graubard 1998"},
        ),
        ({"score": ["tree", "forest"]}, "auc", {"DeLong et al. 1988", "Newcombe 2006"}),
        (
            {"metric": "accuracy", "baseline": "tree"},
            "accuracy",
            {"Wilson 1927", "Brown et al. 2001", "Fagerland et al. 2013", "Holm 1979"},
        ),
        (
            {"score": "tree", "interval": "bootstrap", "resamples": 200},
            "auc",
            {"Efron and Tibshirani 1993", "Hanley and MacGibbon 2006"},
        ),
    ],
)
def test_just_the_methods_that_were_used_are_cited(options, metrics, works):
    assert cited(tr.evaluate(FILE, **COLUMNS | options).paper(metrics)) == works


def test_a_budget_is_described_as_one():
    text = tr.evaluate(FILE, **COLUMNS, threshold="top:100").paper("recall")
    assert "within the budget top:100" in text and "the cut being a quantile" in text
    assert "Wilson 1927" in cited(text)


def test_every_citation_has_its_reference_and_every_reference_is_the_manual_s():
    manual = (ROOT / "docs/methods.md").read_text().replace("`", "")
    assert all(f"- {reference}\n" in manual for reference in REFERENCES.values())
    source = re.sub(r'"\n\s*f?"', "", Path(methods.__file__).read_text())
    assert {*re.findall(r"[A-Z]\w+(?: and [A-Z]\w+| et al\.)? (?:19|20)\d\d", source)} == {*REFERENCES}


@pytest.mark.parametrize(
    "options",
    [
        *KINDS.values(),
        {"actual": "y0", "score": "s0"},
        {"actual": "x", "predicted": "s0"},
        {"actual": "site", "predicted": "part"},
        {"actual": "site", "predicted": "part", "task": "clustering"},
    ],
)
def test_every_interval_of_every_task_is_described(options):
    assert {*tr.evaluate(table(), **options).metrics["method"].drop_nulls()} <= {*methods._INTERVALS}


def test_the_last_row_of_retrieval_is_a_random_order():
    assert "what a random order would score" in tr.evaluate(table(), **KINDS["retrieval"]).paper()


def test_names_stay_text_in_markdown():
    tokens = MarkdownIt().enable("table").parse(awkward().paper())
    cells = [
        [(part.type, part.content) for part in each.children] for each in tokens if each.type == "inline"
    ]
    assert all([("text", name)] in cells for name in AWKWARD)


def test_names_stay_text_in_latex(tmp_path):
    text = awkward().paper("auc", format="latex")
    assert r"{[}a{]}\_b \& 5\% \textbackslash{}input\{x\} \$\textasciicircum{}\textasciicircum{}5c" in text
    assert r"{*}$<$b$>$x$<$/b$>$ $|$ \texttt{\char34}q\texttt{\char34} -{}-{}-" in text
    if shutil.which("pdflatex"):
        (tmp_path / "a.tex").write_text(rf"\documentclass{{article}}\begin{{document}}{text}\end{{document}}")
        subprocess.run(["pdflatex", "-halt-on-error", "a.tex"], cwd=tmp_path, check=True, capture_output=True)


def test_the_command_writes_or_prints_it(tmp_path, capsys):
    command = ["evaluate", str(FILE), "--actual", "malignant", "--score", "tree"]
    report = tr.evaluate(FILE, actual="malignant", score="tree")
    outputs = [word for name in ("a.tex", "a.md", "a.json") for word in ("-o", str(tmp_path / name))]
    assert main([*command, "--paper", "auc,f1", *outputs]) == 0
    assert (tmp_path / "a.tex").read_text() == report.paper("auc,f1", format="latex")
    assert (tmp_path / "a.md").read_text() == report.paper("auc,f1")
    capsys.readouterr()
    assert main([*command, "--paper", "auc", "--paper", "f1"]) == 0
    assert capsys.readouterr().out == report.paper("auc,f1")
    assert main([*command, "--paper", "auc", "--json"]) == 2


def test_what_cannot_be_shown_is_refused(tmp_path):
    report = tr.evaluate(FILE, **COLUMNS)
    for message, call in (
        ("no rmse for the table", lambda: report.paper("rmse")),
        ("needs a metric", lambda: report.paper([])),
        ("'markdown' or 'latex'", lambda: report.paper(format="word")),
        ("is for a .tex or .md file", lambda: report.save(tmp_path / "a.html", paper="auc")),
    ):
        with pytest.raises(tr.InputError, match=message):
            call()
