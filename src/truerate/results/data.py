"""What a report holds, and how to look things up in it."""

import json
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self, cast, get_type_hints

from truerate.engine.batch import Array
from truerate.errors import InputError, listing, quoted, suggestion
from truerate.measures.family import Measured
from truerate.measures.registry import find_metric
from truerate.results.estimates import COLUMNS, FLOAT_COLUMNS, Estimate, Estimates, Key
from truerate.results.notes import MODEL_FAILED, Note
from truerate.results.rows import (
    Comparison,
    Finding,
    Record,
    Requirement,
    RowCounts,
    RuleRow,
    Settings,
    Tables,
    WeakSpot,
)
from truerate.results.saved import decode, encode
from truerate.stats.intervals import Level

if TYPE_CHECKING:
    import polars as pl

SCHEMA = 1
_SAVED = ("settings", "findings", "rows", "comparisons", "tables", "rules", "weak_spots", "requirements")


def not_a_report(path: object) -> InputError:
    return InputError(f"{path} is not a whole truerate report. Save one with -o report.json.")


class SegmentValues(NamedTuple):
    """One model's metric in the segments of one column."""

    column: str
    names: list[str]
    rows: Array
    measured: Measured


@dataclass(repr=False, eq=False)
class ReportData:
    """It holds aggregates only, and never a row."""

    task: str
    settings: Settings
    rows: RowCounts
    findings: list[Finding] = field(default_factory=list)
    estimates: Estimates = field(default_factory=Estimates)
    comparisons: list[Comparison] = field(default_factory=list)
    tables: Tables = field(default_factory=Tables)
    rules: list[RuleRow] = field(default_factory=list)
    weak_spots: list[WeakSpot] = field(default_factory=list)
    requirements: list[Requirement] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    # These belong to the process that made the report, and are never saved.
    input_files: tuple[Path, ...] = ()
    comparer: Callable[[str], list[Comparison]] | None = None
    # By model and metric, from when the segments are measured until the gate is judged.
    by_segment: dict[tuple[str, str], list[SegmentValues]] = field(default_factory=dict)

    @property
    def verdict(self) -> str:
        return " ".join(finding["text"] for finding in self.findings)

    def rows_of(self, table: str, model: str | None = None) -> list[Record]:
        """A table's rows, or those of one model; none if there is no such table."""
        rows: Any = self.tables.get(table, [])
        return rows if model is None else [row for row in rows if row["model"] == model]

    def add_rows(self, table: str, model: str, rows: list[Record]) -> None:
        if rows:
            cast(Record, self.tables).setdefault(table, []).extend({"model": model, **row} for row in rows)

    def no_model(self, metric: str) -> float:
        """What the same prediction for every row would score; NaN where there is no such level."""
        return next((row["value"] for row in self.rows_of("no_model") if row["metric"] == metric), math.nan)

    @property
    def models(self) -> list[str]:
        return list(self.settings.get("models", ()))

    @property
    def measured_rows(self) -> int:
        """The used rows less those of the reference: what the part "all" is measured on."""
        return self.rows["used"] - self.rows.get("reference", 0)

    @property
    def measured_cases(self) -> int:
        """The same, with each row as often as its count says."""
        found = (self.estimates.find(Key(model, self.settings["metric"])) for model in self.models)
        return next((each.n for each in found if each), self.measured_rows)

    @property
    def lower_is_positive(self) -> bool:
        return bool(self.settings.get("lower_is_positive"))

    def get(
        self,
        metric: str,
        model: str | None = None,
        *,
        part: str | None = None,
        fold: object = None,
        segment: str | None = None,
        label: object = None,
        period: object = None,
    ) -> Estimate:
        """One estimate. `model` may be left out when there is one; the other keys default to the whole data."""
        if model is None and len(self.models) != 1:
            raise InputError(f"Say which model with model=. The report has {listing(self.models) or 'none'}.")
        key = Key(
            self.models[0] if model is None else model,
            find_metric(metric).id,
            part or ("all" if fold is None else "fold"),
            None if fold is None else str(fold),
            segment,
            None if label is None else str(label),
            None if period is None else str(period),
        )
        found = self.estimates.find(key)
        if found is None:
            raise InputError(self._why_absent(key))
        return found

    def decisive(self, metric: str, model: str) -> tuple[str, Estimate]:
        """The part and estimate that rankings, the verdict and the gate go by.

        That is the value expected on new cases at a tuned threshold, the folds' mean of a ranking metric, and else
        the value on all rows. Among several models the interval allows for the best one having been picked.
        """
        found = find_metric(metric)
        parts = ["cross_fitted"] + (["fold_mean"] if found.goes_by_fold_mean else [])
        for part in (*parts, "all"):
            if (estimate := self.estimates.find(Key(model, found.id, part))) is not None:
                bounds = (
                    self.settings.get("floor", found.bounds[0]),
                    self.settings.get("ceiling", found.bounds[1]),
                )
                return part, self._allowing_for_choice(found.direction, bounds, estimate)
        return "all", Estimate(math.nan, reason=f"this model's predictions give no {found.id}")

    def _allowing_for_choice(
        self, direction: int, bounds: tuple[float, float], estimate: Estimate
    ) -> Estimate:
        """Picking the best of several flatters it, so only the interval's bad end moves."""
        choices, level = self.settings.get("choices", 1), Level(self.settings.get("confidence", 0.95))
        if choices < 2 or not direction or math.isnan(estimate.low):
            return estimate
        value, stretch = estimate.value, level.among(choices).z / level.z
        if direction > 0:
            return estimate._replace(low=max(value - (value - estimate.low) * stretch, bounds[0]))
        return estimate._replace(high=min(value + (estimate.high - value) * stretch, bounds[1]))

    def _why_absent(self, wanted: Key) -> str:
        keys = [key for key, _ in self.estimates]
        for position in range(len(wanted)):
            present = list(dict.fromkeys(key[position] for key in keys))
            keys = [key for key in keys if key[position] == wanted[position]]
            if not keys:
                break
        name = Key._fields[position]
        named = [value for value in present if value is not None]
        if wanted[position] is None:
            return f"{wanted.metric} needs {name}=, one of {listing(named)}."
        remedy = suggestion(wanted[position], named) or f" It has {listing(named) or 'none'}."
        if position == 1:
            # The name is a real metric's, so a likelier spelling would mislead.
            remedy = f" It has {listing(named) or 'none'}. Some come only where metric or require names them."
        about = "" if position < 2 else f" for {wanted.metric}"
        return f"The report has no {name} {quoted(wanted[position])}{about}.{remedy}"

    @property
    def metrics(self) -> "pl.DataFrame":
        """The long table: one row per model, metric, part, fold, segment, label and period."""
        import polars as pl

        columns = self.estimates.exported
        schema = {
            name: pl.Float64 if name in FLOAT_COLUMNS else pl.Int64 if name == "n" else pl.String
            for name in columns
        }
        return pl.DataFrame(columns, schema=schema)

    def flat(self) -> dict[str, float]:
        """Every finite value and end of an interval, by names that MLflow's `log_metrics` takes."""
        from truerate.results.flat import flattened

        return flattened(self.estimates, with_model=len(self.models) > 1)

    def table(self, name: str) -> "pl.DataFrame":
        """One of `tables`, such as "gains" or "curve", as a Polars frame."""
        import polars as pl

        if name not in self.tables:
            raise InputError(f"The report has no table {quoted(name)}. It has {listing(self.tables, 20)}.")
        return pl.DataFrame(self.rows_of(name), infer_schema_length=None)

    def compare(self, metric: str) -> "pl.DataFrame":
        """Compare the models on a metric, add that to `comparisons`, and return it."""
        import polars as pl

        name = find_metric(metric).id
        if not any(row["metric"] == name for row in self.comparisons):
            if len(self.models) < 2:
                raise InputError("A comparison needs two or more models.")
            if not any(self.estimates.find(Key(model, name)) for model in self.models):
                raise InputError(f"The report has no {name}. Evaluate again with compare=[{name!r}].")
            if self.comparer is None:
                raise InputError(
                    f"A saved report holds no rows to compare on. Evaluate again with compare=[{name!r}]."
                )
            self.comparisons += self.comparer(name)
        return pl.DataFrame(
            [row for row in self.comparisons if row["metric"] == name], infer_schema_length=None
        )

    @property
    def gate_code(self) -> int:
        """1 if a requirement fails, else 3 if one is inconclusive, else 0."""
        outcomes = {requirement["outcome"] for requirement in self.requirements}
        return 1 if "fail" in outcomes else 3 if "inconclusive" in outcomes else 0

    @property
    def exit_code(self) -> int:
        """The gate's code, or 4 if a model failed."""
        return 4 if any(note.code == MODEL_FAILED for note in self.notes) else self.gate_code

    def __bool__(self) -> bool:
        """False where the command would not exit 0, so that `assert report` is a gate."""
        return self.exit_code == 0

    def to_dict(self) -> Record:
        """The whole report as plain values that are valid as strict JSON."""
        columns = self.estimates.exported
        for name in FLOAT_COLUMNS:
            columns[name] = [x if -math.inf < x < math.inf else encode(x) for x in columns[name]]
        sections = {name: encode(getattr(self, name)) for name in _SAVED}
        return {
            "schema": SCHEMA,
            "task": self.task,
            "settings": sections.pop("settings"),
            "verdict": self.verdict,
            **{name: sections.pop(name) for name in _SAVED[1:3]},
            "metrics": list(map(dict, map(partial(zip, list(columns)), zip(*columns.values(), strict=True)))),
            **sections,
            "notes": [note._asdict() for note in self.notes],
        }

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), allow_nan=False)

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Self:
        if saved["schema"] != SCHEMA:
            raise InputError(
                f"The report has format version {quoted(saved['schema'])} and this release reads up to {SCHEMA}. "
                "Upgrade truerate to open it."
            )
        if "findings" not in saved:
            # The first release saved the verdict as text alone.
            texts = re.split(r"(?<=\.) ", saved["verdict"])
            saved = {**saved, "findings": [{"code": "sentence", "text": text} for text in texts]}
        kinds = get_type_hints(ReportData)
        report = cls(task=saved["task"], **{name: decode(saved[name], kinds[name]) for name in _SAVED})
        if not 0 < report.settings["confidence"] < 1:
            raise ValueError("the confidence is no share")
        for holder in (report.settings, report.settings.get("saved_predictions", {})):
            if holder.get("threshold") in ("inf", "-inf"):
                holder["threshold"] = float(holder["threshold"])
        report.notes = [Note(**note) for note in saved["notes"]]
        columns = {name: [row[name] for row in saved["metrics"]] for name in COLUMNS if name != "period"}
        columns["period"] = [row.get("period") for row in saved["metrics"]]
        for name in FLOAT_COLUMNS:
            columns[name] = [math.nan if x is None else float(x) for x in columns[name]]
        report.estimates.extend(len(saved["metrics"]), **columns)
        return report

    @classmethod
    def read(cls, path: str | PathLike[str]) -> Self:
        try:
            return cls.from_dict(json.loads(Path(path).read_bytes()))
        except InputError:
            raise
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
        except (ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
            raise not_a_report(path) from error

    def __getstate__(self) -> Record:
        return self.__dict__ | {"comparer": None, "input_files": ()}
