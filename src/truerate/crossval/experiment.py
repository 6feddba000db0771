"""One target's cross-validation: planned and checked in full, then fitted and reported."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.pipeline import Pipeline

from truerate.analyses.analyse import analyse
from truerate.analyses.gate import parse_requirement
from truerate.analyses.plan import Plan, plan
from truerate.crossval import builtin, splits
from truerate.crossval.answers import Fitted
from truerate.crossval.candidates import Candidate, Response, response_of
from truerate.crossval.cases import Cases
from truerate.crossval.changes import check_changes
from truerate.crossval.clusters import has_density
from truerate.crossval.cuts import with_own_thresholds
from truerate.crossval.features import needs_encoding, pairwise_matrix
from truerate.crossval.fitting import Learner
from truerate.crossval.metadata import takes_weights
from truerate.crossval.mistakes import mistakes
from truerate.crossval.nested import is_frozen, is_pairwise, was_fitted
from truerate.crossval.options import LEAVE_ONE_OUT, CrossvalOptions
from truerate.crossval.predictions import Predictions, option_for
from truerate.crossval.running import Job, run_fits
from truerate.crossval.splits import Scheme, Split
from truerate.crossval.table_encoder import TableEncoder
from truerate.engine.batch import Layout, Model
from truerate.errors import InputError, flag, quoted
from truerate.measures.registry import parameter_names
from truerate.options import as_list
from truerate.results.data import ReportData
from truerate.results.notes import MODEL_FAILED, Note
from truerate.results.rows import RowCounts
from truerate.results.wording import counted, finding, joined
from truerate.tasks.binary.model_thresholds import as_mapping
from truerate.tasks.registry import task_named

_KINDS = {"score": "score", "probabilities": "probabilities", "likelihood": "clusters"}
_MOST_NAMED_FEATURES = 200


class Experiment:
    """Making one refuses whatever cannot work; `run` does the fitting."""

    def __init__(self, cases: Cases, options: CrossvalOptions) -> None:
        self.cases, self.options = cases, options
        if cases.goal != "classes":
            self.options = options = replace(options, positive=None, task=cases.layout.task)
        self.scheme = self._scheme()
        self.pairwise = [model.name for model in cases.models if is_pairwise(model.source)]
        self.pairs = pairwise_matrix(cases.features, cases.read, self.pairwise[0]) if self.pairwise else None
        self.encoded = [
            model.name
            for model in cases.models
            if model.name not in self.pairwise and needs_encoding(model.source, cases.features)
        ]
        self.estimators = {model.name: self._estimator(model) for model in cases.models}
        if options.weak_spots and cases.features.frame is None:
            raise InputError(
                f"{flag('weak_spots')} needs columns to search. Give a file, a frame or a matrix."
            )
        has_densities = any(map(has_density, self.estimators.values()))
        if cases.goal == "clusters" and options.metric is None and not has_densities:
            self.options = replace(options, metric="silhouette")
        binary = cases.prediction_option == "score"
        expected: dict[str, Response] = {
            name: response_of(estimator, binary=binary) if cases.goal in ("classes", "labels") else "predict"
            for name, estimator in self.estimators.items()
        }
        asked = options.metric or task_named(cases.layout.task).asked_metric(cases.layout, options)
        if binary and not asked and options.folds == LEAVE_ONE_OUT:
            # A group by itself often holds one class, and so has no AUC.
            self.options = replace(options, metric="accuracy")
        self.metric = self._check(self.options, expected).metric.id
        check_changes(cases, self.options)
        # None until the experiment has run, and when every model failed.
        self.predictions: Predictions | None = None

    def _scheme(self) -> Scheme:
        cases, options, groups = self.cases, self.options, self.cases.batch.unit
        if options.cv is not None:
            return splits.by_splitter(
                options, cases.features.own, cases.own_outcomes, groups, cases.rows, cases.read
            )
        if (time := cases.batch.columns.get("time")) is not None:
            return splits.in_time(np.unique(time, return_inverse=True)[1], groups, options)
        return splits.at_random(len(cases.batch), cases.strata, groups, options)

    def _estimator(self, model: Candidate) -> Any:
        features = self.cases.features
        if model.name in self.encoded:
            return Pipeline([("prepare", TableEncoder(standardise=False)), ("model", model.source)])
        if not model.is_builtin:
            return model.source
        if features.frame is None and not (issparse(features.own) and self.cases.goal != "clusters"):
            raise InputError(
                f"The built-in model {quoted(model.source)} needs columns of numbers, categories or dates. "
                "Give a table of those, or a pipeline of your own."
            )
        estimator = builtin.build(model.source, self.cases.goal, raw=features.frame is not None)
        if model.source == "rules" and self.options.features is not None and features.frame is not None:
            estimator.set_params(features=features.frame.columns)
        fewest = len(self.cases.batch) - max(len(split.test) for split in self.scheme.splits)
        if getattr(estimator, "clusters", 0) > fewest:
            raise InputError(
                f"{quoted(model.source)} has more clusters than a fold has training rows, {fewest:,}. "
                "Ask for fewer."
            )
        return estimator

    def _check(self, options: CrossvalOptions, responses: dict[str, Response]) -> Plan:
        cases, tests = self.cases, [split.test for split in self.scheme.splits]
        plain = "label" if cases.goal == "classes" else "number"
        models = tuple(
            Model(name, _KINDS.get(option_for(cases, response), plain))
            for name, response in responses.items()
        )
        if cases.goal == "labels":
            models = tuple(Model(name, "labels" if kind == "number" else "scores") for name, kind in models)
        layout: Layout = replace(
            cases.layout, models=models, folds=tuple(map(self.scheme.name, self.scheme.splits))
        )
        return plan(layout, options, leave_one_out=1 < len(tests) == sum(map(len, tests)))

    def _jobs(self) -> list[Job]:
        """Fold by fold, and last the fit on all rows."""
        cases, batch, inputs = self.cases, self.cases.batch, {}
        outcomes = batch.columns.get("actual", cases.rows) if cases.strata is None else cases.strata
        for model in cases.models:
            features, labels, weight = cases.features.own, cases.labels, batch.weight
            if model.is_builtin:
                features = features if cases.features.frame is None else cases.features.frame
                labels = None if labels is None else np.arange(len(labels))
                # The unit of the weights must not set how strongly a model is regularised.
                weight = None if weight is None else weight / weight.mean()
            learner = Learner(self.estimators[model.name], cases.prediction_option, labels, self.options.seed)
            if model.name in self.pairwise:
                features, learner = self.pairs, learner._replace(columns=cases.rows)
            elif model.name in self.encoded:
                features = cases.features.frame
            inputs[model.name] = (learner, features, outcomes, weight, batch.unit)
        everything = np.arange(len(batch))
        return [
            Job(name, (*arguments, split))
            for split in (*self.scheme.splits, Split(0, 0, everything, everything))
            for name, arguments in inputs.items()
        ]

    def run(self) -> ReportData:
        cases = self.cases
        results = run_fits(self._jobs(), self.options.jobs)
        notes = [*self._failures(results), *cases.features.notes, *cases.notes, *self._left_out()]
        fits = {name: results[name] for name in self.estimators if not results[name][-1].failure}
        notes += [*mistakes(cases, self.scheme, self.options.seed), *self._remarks(fits)]
        # The copies of a counted row stand side by side.
        used = 1 + int(np.count_nonzero(np.diff(cases.rows)))
        rows: RowCounts = {"read": cases.read, "used": used, "skipped": cases.read - used}
        if not fits:
            return self._without_models(rows, notes)

        responses = {name: fitted[0].response for name, fitted in fits.items()}
        options, folds = self._options_for(responses, notes), list(map(self.scheme.name, self.scheme.splits))
        threshold, of_training = with_own_thresholds(options, fits, folds)
        self.options = options = replace(options, threshold=threshold)
        out_of_fold = {
            name: (responses[name], np.concatenate([each.predictions for each in fitted[:-1]]))
            for name, fitted in fits.items()
        }
        self.predictions = Predictions(cases, out_of_fold, self.scheme)
        dataset = self.predictions.dataset()
        dataset.notes, dataset.settings, dataset.files = notes, self._settings(), cases.features.files
        training: dict[str, Any] = {
            name: (responses[name], fitted[-1].predictions) for name, fitted in fits.items()
        }
        dataset.layout = replace(
            dataset.layout, in_time_blocks=dataset.layout.grouped and cases.group is None
        )
        if options.weak_spots and cases.features.frame is not None:
            dataset.others = cases.features.frame[self.predictions.tested]
        on_training = replace(Predictions(cases, training).dataset(), settings={"threshold": of_training})
        report = analyse(dataset, options, on_training)
        # The dataset counts predictions, of which a row may have several or none.
        report.rows = rows
        for name, fitted in fits.items():
            chosen = [
                {"fold": fold, "parameter": parameter, "value": value}
                for fold, fit in zip([*folds, None], fitted, strict=True)
                for parameter, value in fit.chosen
            ]
            report.add_rows("chosen_parameters", name, chosen)
        return report

    def _without_models(self, rows: RowCounts, notes: list[Note]) -> ReportData:
        layout = self.cases.layout
        settings: Any = {
            "models": [],
            "metric": self.metric,
            "classes": list(layout.classes),
        } | self._settings()
        for name in ("confidence", "interval", "seed", "baseline"):
            settings[name] = getattr(self.options, name)
        return ReportData(
            layout.task,
            settings,
            rows,
            [finding(MODEL_FAILED, "No model could be fitted, so there is nothing to measure")],
            tables={"ranking": [], "no_model": []},
            notes=notes,
            input_files=self.cases.features.files,
        )

    def _options_for(self, responses: dict[str, Response], notes: list[Note]) -> CrossvalOptions:
        """The options, less those that needed a model which failed."""
        options: Any = self.options
        if by_model := as_mapping(options.threshold):
            remaining = {name: value for name, value in by_model.items() if name in responses}
            options = replace(options, threshold=remaining or None)
        if options.baseline not in (None, *responses) or (len(responses) == 1 < len(self.estimators)):
            absolute = [
                text for text in as_list(options.require) if parse_requirement(text).relative != "baseline"
            ]
            options = replace(options, baseline=None, require=absolute or None)
            options.compare = options.compare if len(responses) > 1 else None
        try:
            self._check(options, responses)
        except InputError as error:
            notes.append(
                Note("options_dropped", f"The models that remain cannot give all that was asked. {error}")
            )
            dropped: dict[str, Any] = dict.fromkeys(
                ("metric", "compare", "require", "threshold", "revenue", "population")
            )
            dropped |= {
                name: getattr(CrossvalOptions, name) for name in parameter_names() if "cost" not in name
            }
            options = replace(options, **dropped, fixed_cost=0.0, unit_cost=0.0)
        return options

    def _failures(self, results: dict[str, list[Fitted]]) -> list[Note]:
        places = [*(f"in fold {self.scheme.name(split)}" for split in self.scheme.splits), "on all rows"]
        return [
            Note(MODEL_FAILED, f"{name} failed {places[len(fits) - 1]} and is left out. {fits[-1].failure}.")
            for name in self.estimators
            if (fits := results[name])[-1].failure
        ]

    def _left_out(self) -> list[Note]:
        cases, by_reason = self.cases, dict[str, list[str]]()
        has_builtin = self.encoded or any(model.is_builtin for model in cases.models)
        for name, reason in cases.features.left_out.items():
            is_this_target = name == cases.roles.names.get("actual")
            if not is_this_target and (reason != "free text" or has_builtin):
                by_reason.setdefault(reason, []).append(name)
        parts = "; ".join(f"{joined(names, 6)} ({reason})" for reason, names in by_reason.items())
        return [Note("columns_left_out", f"Left out of the features: {parts}.")] if parts else []

    def _remarks(self, fits: dict[str, list[Fitted]]) -> list[Note]:
        notes = []
        for name, fitted in fits.items():
            if warned := [each.warning for each in fitted if each.warning]:
                times = f"{len(warned):,} of {counted(len(fitted), 'fit')}"
                notes.append(Note("model_warned", f"{name} warned in {times}. {warned[0]}."))
        if self.cases.batch.weight is not None and (
            unweighted := [name for name in fits if not takes_weights(self.estimators[name])]
        ):
            message = (
                f"{joined(unweighted, 5)} cannot be fitted with weights, so they count in the measures only."
            )
            notes.append(Note("fitted_without_weights", message))
        if refitted := [name for name in fits if was_fitted(self.estimators[name])]:
            message = (
                f"{joined(refitted, 5)}: already fitted, and refitted from scratch in each fold. To measure the "
                "fit that you have, give it to evaluate as model=, with new rows."
            )
            notes.append(Note("model_refitted", message))
        if frozen := [name for name in fits if is_frozen(self.estimators[name])]:
            message = (
                f"{joined(frozen, 5)}: a FrozenEstimator keeps the fit that it came with. If that fit saw these "
                "rows, the results are too good."
            )
            notes.append(Note("model_frozen", message))
        return notes

    def _settings(self) -> dict[str, Any]:
        cases, features = self.cases, self.cases.features
        columns = cases.roles.names
        names = features.frame.columns if features.table and features.frame is not None else []
        optional = {
            "target": columns.get("actual"),
            "source": [path.name for path in features.files[:20]],
            "features": names[:_MOST_NAMED_FEATURES],
            "left_out": features.left_out,
            "max_rows": self.options.max_rows,
        }
        settings = {"scheme": self.scheme.description, "columns": columns}
        return settings | {name: value for name, value in optional.items() if value}
