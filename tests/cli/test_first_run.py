"""`truerate evaluate FILE` alone: the command that it prints runs, and gives scikit-learn's figure."""

import json
import re
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import binary_rows, class_rows, number_rows
from scipy.io import arff
from sklearn import metrics as sk

from truerate.cli.main import main
from truerate.report import load

YES, P = binary_rows(3, 120, decimals=4)
Y, CUT, SURE = YES.astype(int), (P > 0.5).astype(int), np.maximum(P, 1 - P)
AB, AB_CUT = np.array(["a", "b"])[Y], np.array(["a", "b"])[CUT]
K, MATRIX = class_rows(3, 120, 3)
AMOUNT, FORECAST = number_rows(3, 120)
ROW, FOLD = np.arange(120), np.arange(120) % 3
AUC = ("auc", sk.roc_auc_score(Y, P))
LOSS, CLASS_LOSS = ("log_loss", sk.log_loss(Y, P)), ("log_loss", sk.log_loss(K, MATRIX))
MAE = ("mae", sk.mean_absolute_error(AMOUNT, FORECAST))
NOISE = np.random.default_rng(0).random(120)

TABLES = {
    "PyCaret, `predict_model`": (
        {"flag": CUT, "y": Y, "prediction_label": CUT, "prediction_score": SURE},
        AUC,
    ),
    "PyCaret, with": (
        {"y": AB, "prediction_label": AB_CUT, "prediction_score_a": 1 - P, "prediction_score_b": P},
        LOSS,
    ),
    "PyCaret regression": ({"x": NOISE, "price": AMOUNT, "prediction_label": FORECAST}, MAE),
    "PyCaret 2": ({"churn": Y, "Label": CUT, "Score": SURE}, AUC),
    "H2O": ({"predict": CUT, "p0": 1 - P, "p1": P, "y": Y}, LOSS),
    "tidymodels, `augment`": ({".pred_class": AB_CUT, ".pred_a": 1 - P, ".pred_b": P, "y": AB}, LOSS),
    "tidymodels resamples": (
        {"id": [f"Fold{n}" for n in FOLD], "mpg": AMOUNT, ".pred": FORECAST, ".row": ROW, ".config": "m1"},
        MAE,
    ),
    "tidymodels one split": ({".pred": FORECAST, "id": "train/test split", "mpg": AMOUNT}, MAE),
    "caret": ({"pred": AB_CUT, "obs": AB, "a": 1 - P, "b": P, "rowIndex": ROW, "Resample": FOLD}, LOSS),
    "Weka": ({"inst#": ROW, "actual": Y, "predicted": CUT, "error": "", "prediction": SURE}, AUC),
    "Spark": (
        {
            "label": K * 1.0,
            "rawPrediction": np.log(MATRIX).tolist(),
            "probability": [
                {"type": 1, "size": None, "indices": None, "values": row} for row in MATRIX.tolist()
            ],
            "prediction": MATRIX.argmax(1) * 1.0,
        },
        CLASS_LOSS,
    ),
    "Hugging Face, `Trainer": ({"predictions": (np.log(MATRIX) + 2).tolist(), "label_ids": K}, CLASS_LOSS),
    "Hugging Face, a class": ({"label": AB_CUT, "score": SURE, "y": AB}, LOSS),
    "a label and a score": ({"label": Y, "score": P}, AUC),
    "unknown names": ({"kunde": ROW, "alter": ROW % 50, "weg": Y, "m": P, "rauschen": NOISE}, AUC),
    "named classes and a score": ({"status": AB, "risk": P}, AUC),
    "a prefix": ({"kind": K, **{f"prob_{k}": MATRIX[:, k] for k in range(3)}}, CLASS_LOSS),
    "logits": ({"text": "x", "labels": K, "logits": np.log(MATRIX).tolist()}, CLASS_LOSS),
    "one-hot": (
        {
            f"{kind}_{k}": values[:, k]
            for kind, values in (("is", np.eye(3, dtype=int)[K]), ("p", MATRIX))
            for k in range(3)
        },
        CLASS_LOSS,
    ),
    "a scorecard": ({"default": Y, "score": 800 - 300 * P}, AUC),
    "a car's model": ({"id": ROW, "model": AB_CUT, "y": Y, "score": P}, AUC),
    "numbered classes": ({"label_id": Y, "pred_id": CUT}, ("accuracy", sk.accuracy_score(Y, CUT))),
    "two quantities": ({"gemessen": AMOUNT, "modell": FORECAST}, MAE),
    "whole quantities": (
        {"y_true": (AMOUNT * 100).astype(int), "y_pred": (FORECAST * 100).astype(int)},
        ("mae", sk.mean_absolute_error((AMOUNT * 100).astype(int), (FORECAST * 100).astype(int))),
    ),
}


@pytest.fixture
def answer(capsys):
    def ask(*arguments):
        capsys.readouterr()
        assert main(["evaluate", *map(str, arguments)]) == 2
        printed = capsys.readouterr()
        assert not printed.out
        return printed.err

    return ask


def command(text):
    return re.search(r"^  truerate (evaluate .*)", text, re.MULTILINE)[1]


@pytest.fixture
def run(tmp_path):
    def report_of(line):
        """A real shell splits the line."""
        words = subprocess.run(
            ["bash", "-c", f"printf '%s\\0' {line}"], capture_output=True, check=True
        ).stdout
        assert main([*words.decode().split("\0")[:-1], "-o", str(tmp_path / "report.json")]) == 0
        return load(tmp_path / "report.json")

    return report_of


def saved(tmp_path, table, suffix):
    frame, path = pd.DataFrame(table), tmp_path / f"my table.{suffix}"
    if suffix == "jsonl":
        frame.to_json(path, orient="records", lines=True, double_precision=15)
    else:
        getattr(frame, {"xlsx": "to_excel"}.get(suffix, f"to_{suffix}"))(path, index=False)
    return path


@pytest.mark.parametrize("suffix", ["csv", "parquet", "jsonl"])
@pytest.mark.parametrize("name", TABLES)
def test_the_likely_command_gives_the_right_figure(answer, run, tmp_path, name, suffix):
    table, (metric, expected) = TABLES[name]
    path = saved(tmp_path, table, "parquet" if name == "Spark" and suffix == "csv" else suffix)
    line = command(answer(path))
    assert run(line).get(metric).value == pytest.approx(expected)
    page = (Path(__file__).parents[2] / "docs/tools.md").read_text()
    if documented := re.search(rf"^\| {re.escape(name)}[^|]*\| `([^`]*)`", page, re.MULTILINE):
        assert shlex.split(line)[2:][: len(shlex.split(documented[1]))] == shlex.split(documented[1])


def test_a_sheet_and_files_without_a_header(answer, run, tmp_path):
    paths = [saved(tmp_path, {"y": Y, "p": P}, "xlsx"), tmp_path / "bare.txt", tmp_path / "spaced.txt"]
    np.savetxt(paths[1], np.c_[Y, P], fmt="%g")
    np.savetxt(paths[2], np.c_[Y, P], fmt="%g", header="y p", comments="")
    for path in paths:
        auc = run(command(answer(path))).get("auc")
        assert (auc.value, auc.n) == (pytest.approx(AUC[1]), 120)


@pytest.mark.parametrize("name", ["it's $(true) `x`", "-risk", "\x1b[2Jred\u202e", "two\nlines!", "危险 *"])
def test_odd_names_stay_text(answer, run, tmp_path, name):
    text = answer(saved(tmp_path, {"actual": Y, name: P, "\x1b]0;x\x07": "\x1b[31m"}, "parquet"))
    assert text.replace("\n", "").isprintable()
    assert run(command(text)).get("auc").value == pytest.approx(AUC[1])


def test_guesses_are_called_so_and_features_are_no_predictions(answer, tmp_path):
    assert answer(saved(tmp_path, TABLES["unknown names"][0], "csv")).count("a guess") == 2
    text = answer(Path(__file__).parents[2] / "examples/tumours.csv")
    assert "--score COLUMN" in command(text)
    assert "truerate crossval" in text


def test_an_id_is_a_fold_only_among_resamples(answer, run, tmp_path):
    table = {"id": FOLD, "mpg": AMOUNT, ".pred": FORECAST}
    assert "--fold" not in command(answer(saved(tmp_path, table, "csv")))
    twice = {name: np.tile(values, 2) for name, values in {**table, ".row": ROW}.items()}
    twice |= {".config": np.repeat(["low", "high"], 120), ".pred": np.r_[FORECAST, FORECAST + 1]}
    report = run(command(answer(saved(tmp_path, twice, "csv"))))
    assert report.get("mae", model="low", part="fold_mean").value == pytest.approx(MAE[1])
    assert report.get("mae", model="high").value == pytest.approx(
        sk.mean_absolute_error(AMOUNT, FORECAST + 1)
    )


def test_only_the_start_of_a_large_file_is_read(answer, tmp_path):
    rows = "".join(f"{y},{p}\n" for y, p in zip(Y, P, strict=True))
    (path := tmp_path / "large.csv").write_bytes(f"y,p\n{rows * 2000}".encode() + b'"\xff')
    assert command(answer(path)).endswith("--actual y --score p")


def test_a_wide_table_is_listed_in_part(answer, tmp_path):
    features = {f"x{at}": NOISE[:30] + at for at in range(3000)}
    text = answer(saved(tmp_path, {"x": 1, **features, "target": Y[:30], "proba": P[:30]}, "csv"))
    assert command(text).endswith("--actual target --score proba")
    assert "and 2,963 more" in text


def _of_columns(table, outcome):
    classes = sorted(table[outcome].unique())
    return sk.log_loss(table[outcome], table[classes])


REAL = {
    "amlb_h2o_iris_fold0.csv": ("log_loss", {}, lambda t: _of_columns(t, "truth")),
    "hpc_cv.csv": ("accuracy", {}, lambda t: sk.accuracy_score(t.obs, t.pred)),
    "mljar_titanic_linear.csv": ("auc", {}, lambda t: sk.roc_auc_score(t.target, t.prediction)),
    "mljar_titanic_tree.csv": ("auc", {}, lambda t: sk.roc_auc_score(t.target, t.prediction)),
    "nfl_forecasts.csv": ("auc", {}, lambda t: sk.roc_auc_score(t.prob1_outcome == 1, t.prob1)),
    "pathology.csv": ("accuracy", {}, lambda t: sk.accuracy_score(t.pathology, t.scan)),
    "pycaret_classification.csv": (
        "auc",
        {},
        lambda t: sk.roc_auc_score(t.PCR, abs(1 - t.prediction_label - t.prediction_score)),
    ),
    "r_write_csv2_two_class.csv": (
        "log_loss",
        {"sep": ";", "decimal": ","},
        lambda t: _of_columns(t, "truth"),
    ),
    "solubility_test.csv": ("mae", {}, lambda t: sk.mean_absolute_error(t.solubility, t.prediction)),
    "two_class_example.csv": ("log_loss", {}, lambda t: _of_columns(t, "truth")),
    "weka_j48_cleveland.csv": (
        "accuracy",
        {"skiprows": 4},
        lambda t: sk.accuracy_score(t.actual, t.predicted),
    ),
}


@pytest.mark.parametrize("name", REAL)
def test_real_files(answer, run, shared, name):
    metric, reading, figure = REAL[name]
    path = shared / "data" / name
    assert run(command(answer(path))).get(metric).value == pytest.approx(figure(pd.read_csv(path, **reading)))


def test_openml(answer, run, shared):
    path = shared / "data/openml_predictions.arff"
    table = pd.DataFrame(arff.loadarff(path)[0])
    folds = [
        sk.roc_auc_score(fold.correct == b"tested_positive", fold["confidence.tested_positive"])
        for _, fold in table.groupby("fold")
    ]
    mean = run(command(answer(path)) + " --positive tested_positive").get("auc", part="fold_mean").value
    assert mean == pytest.approx(np.mean(folds))
    assert round(mean, 3) == 0.806
    accuracy = run(command(answer(path))).get("accuracy").value
    assert accuracy == pytest.approx((table.correct == table.prediction).mean())


def test_lm_eval(answer, run, shared):
    path = shared / "data/lm_eval_samples.jsonl"
    logged = [json.loads(line)["exact_match"] for line in path.read_text().splitlines()]
    mean = run(command(answer(path))).get("mean")
    assert (mean.value, mean.n) == (np.mean(logged), len(logged))


def test_the_harness_is_trusted_with_its_own_grades(answer, run, tmp_path):
    log = {"doc_id": ROW // 2, "target": "4", "filtered_resps": [["It is 4."]] * 120, "exact_match": Y}
    assert run(command(answer(saved(tmp_path, log, "jsonl")))).get("mean").value == pytest.approx(Y.mean())
    report = run(command(answer(saved(tmp_path, log | {"filter": ["strict", "loose"] * 60}, "jsonl"))))
    assert report.get("mean", "loose").value == pytest.approx(Y[1::2].mean())


def test_files_of_the_same_outcomes_are_models_and_others_are_parts(answer, run, tmp_path):
    tables = {"a": (Y, P), "b": (Y, NOISE), "c": (Y[::-1], P[::-1])}
    for name, (actual, score) in tables.items():
        pl.DataFrame({"target": actual, "prediction": score}).write_csv(tmp_path / f"{name}.csv")
    report = run(command(answer(tmp_path / "a.csv", tmp_path / "b.csv")))
    assert report.get("auc", "a").value == pytest.approx(AUC[1])
    assert run(command(answer(tmp_path / "a.csv", tmp_path / "c.csv"))).get("auc").n == 240


def test_a_run_without_its_judgements(answer, run, shared):
    line = command(answer(shared / "data/trec_run.txt"))
    assert run(line.replace("FILE", str(shared / "data/trec_qrels.txt"))).task == "retrieval"


def test_outcomes_in_another_file(answer, run, shared):
    scores, outcomes = (shared / f"data/employment_{part}.parquet" for part in ("predictions", "outcomes"))
    assert "--actual COLUMN --outcomes FILE" in command(answer(scores))
    table = pl.read_parquet(scores).join(pl.read_parquet(outcomes), on="id")
    line = command(answer(scores, "--outcomes", outcomes))
    assert line.endswith("--row id")
    assert run(line).get("auc").value == pytest.approx(
        sk.roc_auc_score(table["employed"], table["predicted_probability"])
    )
