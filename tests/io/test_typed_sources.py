"""Unused columns, time zones, and what a workbook does not show."""

import json
import zipfile
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xlsxwriter
from pyarrow import feather, parquet
from sklearn.metrics import roc_auc_score

import truerate as tr

ROWS = 60
Y = np.random.default_rng(0).integers(0, 2, ROWS)
P = (np.random.default_rng(1).random(ROWS) + Y / 2) / 1.5
AUC = pytest.approx(roc_auc_score(Y, P))


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def evaluate(source, **options):
    return tr.evaluate(source, actual="y", score="p", **options)


def arrow_routes(table):
    feather.write_feather(table, "t.arrow")
    parquet.write_table(table, "t.parquet")
    with pa.ipc.new_stream("t.arrows", table.schema) as stream:
        stream.write_table(table)
    return [table, table.to_reader(), "t.arrow", "t.arrows", "t.parquet"]


@pytest.mark.parametrize(
    "unused",
    [
        [pa.array([0] * ROWS, pa.timestamp("us", "+05:30"))],
        [pa.array([[0]] * ROWS, pa.list_(pa.timestamp("us", "-03:30")))],
    ],
)
def test_an_unused_column_cannot_spoil_arrow_or_parquet(unused):
    for source in arrow_routes(pa.table([*unused, Y, P], names=["x"] * len(unused) + ["y", "p"])):
        assert evaluate(source).get("auc").value == AUC


@pytest.mark.parametrize(
    "unused",
    [
        [pa.array([Decimal(1)] * ROWS, pa.decimal256(60, 2))],
        [pa.array([[1]] * ROWS, pa.list_view(pa.int8()))],
        [pa.array([1] * ROWS), pa.array(["a"] * ROWS)],
    ],
)
def test_a_column_that_polars_cannot_read_spoils_no_arrow_table_and_is_explained_in_a_file(unused):
    table, reader, arrow, *_ = arrow_routes(pa.table([*unused, Y, P], names=["x"] * len(unused) + ["y", "p"]))
    assert evaluate(table).get("auc").value == evaluate(reader).get("auc").value == AUC
    with pytest.raises(tr.InputError, match="repeated name or a rare type"):
        evaluate(arrow)


@pytest.mark.parametrize("unused", ["NaN", "1e999", '"\\ud83d"', "9" * 40, '{"y": [1, "a"]}', '"0,5"'])
def test_an_unused_key_cannot_spoil_json(unused):
    lines = [f'{{"x": {unused}, "y": {y}, "p": {p}, "g": {1e-7 * y}}}' for y, p in zip(Y, P, strict=True)]
    Path("t.jsonl").write_text("\n".join(lines))
    Path("t.json").write_text(f"[{','.join(lines)}]")
    plain = [json.dumps({"y": int(y), "p": p, "g": 1e-7 * y}) for y, p in zip(Y, P, strict=True)]
    Path("plain.jsonl").write_text("\n".join(plain))
    for source in ("t.jsonl", "t.json"):
        report = evaluate(source, by="g")
        assert report.get("auc").value == AUC
        assert report.table("segments").equals(evaluate("plain.jsonl", by="g").table("segments"))


def test_a_key_of_a_like_spelling_is_not_taken_for_one_that_comes_later():
    records = [{"y": 1, "P": 0.5}, *({"y": int(y), "P": 0.5, "p": p} for y, p in zip(Y, P, strict=True))]
    Path("t.jsonl").write_text("\n".join(map(json.dumps, records)))
    assert evaluate("t.jsonl", missing="drop").get("auc").value == AUC


@pytest.mark.parametrize("zone", ["Europe/Berlin", "+01:00", "+05:30", "-03:30", "UTC"])
def test_a_day_stays_in_its_own_time_zone(zone):
    days = pd.to_datetime(["2024-01-01", "2024-01-02"] * (ROWS // 2)).tz_localize(zone)
    frame = pd.DataFrame({"y": Y, "p": P, "day": days})
    frame.to_csv("t.csv", index=False)
    in_memory = [frame, frame.astype({"day": object}), frame.astype({"day": "category"})]
    in_memory += [frame.convert_dtypes(dtype_backend="pyarrow"), frame.to_dict("list")]
    in_memory += [pl.from_pandas(frame)] if zone == "Europe/Berlin" else []
    reports = [evaluate(source, by="day") for source in [*in_memory, *arrow_routes(pa.table(frame)), "t.csv"]]
    reports += [tr.cross_validate("logistic", each, target="y", by="day") for each in (frame, "t.csv")]
    for report in reports:
        assert set(report.table("segments")["segment"]) == {f"day={day}" for day in days}


def fill(sheet, column=0, **columns):
    for position, (name, values) in enumerate(columns.items(), column):
        sheet.write_column(1, position, [name, *values])


def test_a_hidden_sheet_is_read_only_by_name():
    with xlsxwriter.Workbook("b.xlsx") as book:
        old, new = book.add_worksheet("old"), book.add_worksheet("new")
        fill(old, y=Y, p=1 - P, q=P)
        fill(new, y=Y, p=P)
        new.activate()
        old.hide()
    assert evaluate("b.xlsx").get("auc").value == AUC
    assert 1 - evaluate("b.xlsx", sheet="old").get("auc").value == AUC
    with pytest.raises(tr.InputError, match=r"'old' is hidden.*--sheet"):
        tr.evaluate("b.xlsx", actual="y", score="q")


@pytest.mark.parametrize("engine", ["xlsxwriter", "openpyxl"])
@pytest.mark.parametrize("start", [0, 27])
def test_merged_cells_hold_for_all_their_rows(engine, start):
    frame = pd.DataFrame({"region": ["N"] * 20 + ["S"] * 40, "y": Y, "i": range(ROWS), "p": P})
    with pd.ExcelWriter("m.xlsx", engine=engine) as book:
        pd.DataFrame({"note": ["a"]}).to_excel(book, sheet_name="First")
        frame.set_index(["region", "y", "i"]).to_excel(book, startrow=start, startcol=start)
    report = evaluate("m.xlsx", by="region")
    assert report.get("auc").value == AUC
    assert [report.get("n", segment=f"region={each}").value for each in "NS"] == [20, 40]


def test_merged_cells_in_the_old_format():
    """The file's other sheet has a merged range where this one has the outcomes."""
    report = evaluate(Path(__file__).with_name("merged.xls"), by="region")
    assert [report.get("n", segment=f"region={each}").value for each in "NS"] == [3, 5]
    assert report.get("auc").value == 10 / 16


def test_merged_cells_in_opendocument():
    def cell(text, more=""):
        return (
            f'<table:table-cell office:value-type="string" {more}><text:p>{text}</text:p></table:table-cell>'
        )

    firsts = [cell("N", f'table:number-rows-spanned="{ROWS}"'), *["<table:covered-table-cell/>"] * (ROWS - 1)]
    rows = [cell("region") + cell("y") + cell("p")]
    rows += [first + cell(y) + cell(p) for first, y, p in zip(firsts, Y, P, strict=True)]
    spaces = (
        f'xmlns:{x}="urn:oasis:names:tc:opendocument:xmlns:{x}:1.0"' for x in ("office", "table", "text")
    )
    with zipfile.ZipFile("m.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f'<office:document-content {" ".join(spaces)}><table:table table:name="a">'
            + "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
            + "</table:table></office:document-content>",
        )
    assert evaluate("m.ods", by="region").get("n", segment="region=N").value == ROWS


@pytest.mark.parametrize("engine", ["xlsxwriter", "openpyxl"])
@pytest.mark.parametrize("formulas", [range(ROWS), [7]])
def test_formulas_that_were_never_calculated(engine, formulas):
    cells = [f"={p}*1" if row in formulas else p for row, p in enumerate(P)]
    pd.DataFrame({"y": Y, "p": P, "q": cells}).to_excel("f.xlsx", engine=engine, index=False, startcol=2)
    assert evaluate("f.xlsx").get("auc").value == AUC
    with pytest.raises(tr.InputError, match=f"row {formulas[0] + 2}, column 'q': .* never calculated"):
        tr.evaluate("f.xlsx", actual="y", score="q", missing="drop")


def test_formulas_with_results_are_read_and_totals_need_none():
    with xlsxwriter.Workbook("f.xlsx") as book:
        sheet = book.add_worksheet()
        fill(sheet, y=[], p=P)
        for row, y in enumerate(Y, 2):
            sheet.write_formula(row, 0, f"={y}*1", None, int(y))
    assert evaluate("f.xlsx").get("auc").value == AUC
    pl.DataFrame({"y": Y, "p": P}).write_excel("t.xlsx", column_totals=True)
    book = openpyxl.Workbook()
    for row in [("y", "p"), *zip(Y, P, strict=True), ("=SUM(A2:A61)", "=AVERAGE(B2:B61)")]:
        book.active.append(row)
    book.save("o.xlsx")
    for source in ("t.xlsx", "o.xlsx"):
        report = evaluate(source)
        assert (report.rows["used"], report.get("auc").value) == (ROWS, AUC)


@pytest.mark.parametrize("text", [{"note": ["0,5"] * 4}, {"p": [1.278, 2.278, "3,5", "4,5"]}])
def test_text_with_commas_never_rescales_a_true_number(text):
    with xlsxwriter.Workbook("n.xlsx") as book:
        fill(book.add_worksheet(), **{"y": [1, 2, 3, 4], "p": [1.278, 2.278, 3.278, 4.278], **text})
    options = {"actual": "y", "predicted": "p", "task": "regression"}
    try:
        mae = tr.evaluate("n.xlsx", **options).get("mae").value
    except tr.InputError as error:
        assert "p" in text and "--decimal" in str(error)
        mae = tr.evaluate("n.xlsx", decimal=",", **options).get("mae").value
    assert mae == pytest.approx(0.389 if "p" in text else 0.278)


def test_a_json_number_is_never_read_with_the_decimal_comma_of_a_string(tmp_path):
    (tmp_path / "t.jsonl").write_text('{"y": 1.278, "p": 1}\n{"y": "3,5", "p": 3}\n')
    with pytest.raises(tr.InputError, match="decimal mark"):
        tr.evaluate(tmp_path / "t.jsonl", actual="y", predicted="p", task="regression")


def test_a_case_above_a_sheets_header_is_refused(tmp_path):
    rows = [[1, 0.9], ["y", "p"], [0, 0.2], [1, 0.7], [0, 0.4]]
    pd.DataFrame(rows).to_excel(tmp_path / "t.xlsx", header=False, index=False)
    with pytest.raises(tr.InputError, match="row 1"):
        tr.evaluate(tmp_path / "t.xlsx", actual="y", score="p")
