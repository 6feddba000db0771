"""The command, and what it prints."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from helpers import TASKS, task_options
from rich.cells import cell_len

import truerate as tr
from truerate.cli.main import COMMANDS, main
from truerate.crossval.options import CrossvalOptions
from truerate.errors import switch
from truerate.measures.registry import METRICS
from truerate.options import EvaluateOptions
from truerate.rules.options import RulesOptions

EXAMPLE = str(Path(__file__).parents[2] / "examples" / "breast_cancer.csv")
EVALUATE = ["evaluate", EXAMPLE, "--actual", "malignant", "--score", "logistic"]
COUNTS = ["counts", "--tp", "40", "--fp", "10", "--fn", "20", "--tn", "30"]


@pytest.fixture
def run(capsys):
    def run(*arguments):
        return main([str(each) for each in arguments]), *capsys.readouterr()

    return run


def test_json_is_the_python_report_and_nothing_else(run):
    code, out, err = run(
        *EVALUATE, "--score", "tree", "--cost-fn", 5, "--cost-fp", 1, "--by", "size", "--json"
    )
    report = tr.evaluate(
        EXAMPLE, actual="malignant", score=["logistic", "tree"], cost_fn=5, cost_fp=1, by="size"
    )
    assert (code, json.loads(out, parse_constant=pytest.fail), err) == (0, report.to_dict(), "")


@pytest.mark.parametrize(
    "arguments",
    [COUNTS, EVALUATE, [*EVALUATE, "--score", "forest", "--score", "tree", "--threshold", "best:f1"]],
)
def test_the_summary_fits_one_screen(run, arguments):
    lines = run(*arguments)[1].splitlines()
    assert len(lines) <= 24
    assert max(map(cell_len, lines)) <= 80
    assert any(line.startswith("actual ") for line in lines)
    assert any("predicted " in line for line in lines)


@pytest.mark.parametrize("task", TASKS)
def test_all_shows_every_metric_within_eighty_columns(task):
    options = task_options(task, 0) | {"fold": [*range(8)] * 25, "by": [*"ab"] * 100}
    report = tr.evaluate(**options)
    text = report.summary(everything=True)
    assert max(map(cell_len, text.splitlines())) <= 80
    assert all(key.metric in text for key, _ in report.estimates if key.label is None)


def test_worked_example(run):
    values = {row["metric"]: row["value"] for row in json.loads(run(*COUNTS, "--json")[1])["metrics"]}
    assert [
        round(100 * values[name], 2) for name in ("accuracy", "precision", "recall", "specificity", "f1")
    ] == [70, 80, 66.67, 75, 72.73]


@pytest.mark.parametrize(("require", "code"), [("auc>=0.8", 0), ("auc>=0.95", 1), ("auc>=0.9", 3)])
def test_exit_codes_of_the_gate(run, require, code, tmp_path):
    assert run(*EVALUATE, "--require", require, "-o", tmp_path / "report.json")[0] == code
    assert tr.load(tmp_path / "report.json").exit_code == code


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([*EVALUATE, "--score", "forrest"], "Did you mean 'forest'"),
        ([*EVALUATE, "--treshold", "0.3"], "Did you mean '--threshold'"),
        ([*EVALUATE, "--threshold", "best:auc"], "count metric"),
        ([*EVALUATE, "--require", "auc"], "in quotes"),
        ([*EVALUATE, "--require", "auc>=80"], "from 0 to 1"),
        ([*EVALUATE, "--resamples", "1e9"], "100,000"),
        ([*EVALUATE, "--seed", "x"], "--seed"),
        ([*EVALUATE, "--actual", "size"], "twice"),
        ([*EVALUATE, "-o", EXAMPLE], "input"),
        (["evaluate", "absent.csv", "--actual", "a", "--score", "b"], "absent.csv"),
        (["evaluate"], "FILE"),
        ([EXAMPLE], "put `evaluate` before it"),
        (["evalute"], "Did you mean 'evaluate'"),
        (COUNTS[:-2], "--tn"),
        ([*COUNTS[:-1], "-3"], "whole number"),
        (["metrics", "recal"], "Did you mean 'recall'"),
    ],
)
def test_bad_usage_gives_one_message(run, arguments, message):
    code, out, err = run(*arguments)
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert message in err


def help_of(capsys, *arguments):
    with pytest.raises(SystemExit, match="0"):
        main(list(arguments))
    return capsys.readouterr().out


@pytest.mark.parametrize("command", COMMANDS)
def test_help_is_one_screen_of_real_options(command, capsys):
    short, whole = (help_of(capsys, command, option) for option in ("--help", "--help-all"))
    assert len(short.splitlines()) <= 24
    assert max(map(len, short.splitlines())) <= 80
    assert short == help_of(capsys, "help", command)
    assert {*re.findall(r"--[a-z-]+", short)} - {"--help-all"} <= {*re.findall(r"--[a-z-]+", whole)}


@pytest.mark.parametrize(
    ("command", "declared"),
    [("evaluate", EvaluateOptions), ("crossval", CrossvalOptions), ("rules", RulesOptions)],
)
def test_help_all_lists_every_option_once(command, declared, capsys):
    listed = re.findall(r"^  (--[a-z-]+)", help_of(capsys, command, "--help-all"), re.MULTILINE)
    names = {*declared.__dataclass_fields__, "paper", "json", "all"} - (
        {"model"} if command == "evaluate" else set()
    )
    assert sorted(listed) == sorted(map(switch, names))


@pytest.mark.parametrize("command", ["evaluate", "crossval", "rules", "counts"])
def test_the_examples_of_help_lack_only_their_files(command, run, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"^  truerate (.+?)(?:  |$)", help_of(capsys, command, "--help"), re.MULTILINE)
    assert examples
    for words in map(shlex.split, examples):
        code, _, err = run(*words)
        assert code == 0 or words[1] in err


def test_metrics_lists_the_whole_table(run):
    assert [row["id"] for row in json.loads(run("metrics", "--json")[1])] == list(METRICS)
    text = run("metrics")[1]
    assert all(name in text for metric in METRICS.values() for name in (metric.id, *metric.aliases))
    assert "TP/(FP+g)" in text


def test_users_text_stays_text(run, tmp_path):
    names = ["[red]", ":smile:", "模型", "\x1b[2Jx"]
    pl.DataFrame({"y": names * 3, **dict.fromkeys(names, names * 3)}).write_parquet(tmp_path / "t.parquet")
    code, out, _ = run(
        "evaluate",
        tmp_path / "t.parquet",
        "--actual",
        "y",
        *(f"--predicted={name}" for name in names),
        "--all",
    )
    assert code == 0
    assert "\x1b" not in out
    assert all(name in out for name in [*names[:3], "\\x1b[2Jx"])


def test_counts_loads_no_heavy_library():
    script = f"import sys; from truerate.cli.main import main; main({COUNTS}); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {"polars", "scipy", "sklearn", "matplotlib", "pandas"} & set(loaded)


@pytest.mark.parametrize("word", ["NA", "?", "null"])
@pytest.mark.parametrize("extra", [[], ["--group", "y"]])
def test_a_missing_prediction_is_named_as_it_was_written(run, tmp_path, word, extra):
    (tmp_path / "t.csv").write_text(f"y,p\nyes,0.9\n,n/a\nno,{word}\nno,\n")
    code, _, err = run("evaluate", tmp_path / "t.csv", "--actual", "y", "--score", "p", *extra)
    assert code == 2
    assert f"t.csv, line 4, value '{word}': 'p'" in err


def test_a_field_lost_from_the_middle_of_a_row_never_moves_a_number(run, tmp_path):
    rows = [f"{row},{row % 2},0.{row},7" for row in range(30)]
    rows[12] = "12,0,7"
    (tmp_path / "t.csv").write_text("\n".join(["id,y,p,visits", *rows, ""]))
    code, _, err = run("evaluate", tmp_path / "t.csv", "--actual", "y", "--score", "p")
    assert code == 2
    assert "line 14 has 3 fields" in err
