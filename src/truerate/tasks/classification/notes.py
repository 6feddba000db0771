"""Notes about a classifier's numbers that should not be taken at face value."""

from collections.abc import Iterator

from truerate.errors import flag
from truerate.measures.registry import METRICS
from truerate.results import wording
from truerate.results.data import ReportData
from truerate.results.estimates import Estimate, Key
from truerate.results.notes import Note
from truerate.stats.intervals import Level

_SUSPICIOUS_AUC, _WEAK_AUC = 0.95, 0.6
# Fewer different scores than this can all lie above 0.5 by chance.
_TELLING_SCORES = 10
# The calibration error, the slopes and the ratios of observed to expected beyond which probabilities mislead.
_TOLERATED_ERROR, _TOLERATED_SLOPES, _TOLERATED_RATIOS = 0.02, (0.85, 1.2), (0.8, 1.25)


def class_notes(report: ReportData, area: str) -> Iterator[Note]:
    """One note per kind, naming all the models that it applies to. `area` is the id of the task's AUC."""
    areas = {model: report.decisive(area, model)[1] for model in report.models}
    # Of many useless models, one lies below a half by chance.
    level = Level(report.settings["confidence"])
    stretch = level.among(len(areas)).z / level.z
    # A report need not show this AUC anywhere else, so the note gives it.
    title = wording.in_prose(METRICS[area])
    found = {
        "possible_leakage": (
            [
                f"{model} ({title} {wording.number(auc.value)})"
                for model, auc in areas.items()
                if auc.low > _SUSPICIOUS_AUC
            ],
            f"an AUC surely above {_SUSPICIOUS_AUC} is rare. Check that no input gives the outcome away.",
        ),
        "confidence_as_score": (
            [model for model in report.models if _starts_at_half(report, model)],
            "the scores start at 0.5, as the probability of the predicted class does. If that is what they are, "
            f"give them as {flag('certainty')}, with the predicted class in --predicted.",
        ),
        "reversed_scores": (
            [model for model, auc in areas.items() if auc.value + (auc.high - auc.value) * stretch < 0.5],
            _reversal(report),
        ),
        "weak_model": (
            [
                f"{model} ({title} {wording.number(auc.value)})"
                for model, auc in areas.items()
                if auc.value < _WEAK_AUC
            ],
            f"an AUC below {_WEAK_AUC} tells the classes apart hardly better than guessing, if at all.",
        ),
    }
    for code, (models, message) in found.items():
        if models:
            yield Note(code, f"{wording.joined(models, 5)}: {message}")
    if faults := [
        f"of {wording.name_of(report, model)} {fault}."
        for model in report.models
        if (fault := _miscalibration(report, model))
    ]:
        more = f" Those of {wording.counted(len(faults) - 3, 'more model')} are off too." * (len(faults) > 3)
        yield Note("miscalibrated", f"The probabilities {' Those '.join(faults[:3])}{more}")


def _reversal(report: ReportData) -> str:
    side, option = "lower" if report.lower_is_positive else "higher", flag("lower_is_positive")
    remedy = f", or leave out {option}" if report.lower_is_positive else f", or set {option} if that is meant"
    # A cross-validated model's classes say which way its scores run.
    remedy *= report.task == "binary" and "scheme" not in report.settings
    return (
        f"the AUC is clearly below 0.5, so {side} scores go with negatives. Check the positive class{remedy}."
    )


def _starts_at_half(report: ReportData, model: str) -> bool:
    if report.lower_is_positive:
        return False
    curve = [row["threshold"] for row in report.rows_of("curve", model) if not row["label"]]
    return len(curve) >= _TELLING_SCORES and 0.5 <= min(curve) < 0.6 and max(curve) <= 1


def _estimate(report: ReportData, model: str, metric: str) -> Estimate:
    return report.estimates.find(Key(model, metric)) or Estimate(float("nan"))


def _miscalibration(report: ReportData, model: str) -> str | None:
    """What is wrong with the probabilities, and by how much."""
    error, slope, ratio = (
        _estimate(report, model, name) for name in ("ece", "calibration_slope", "oe_ratio")
    )
    faults = []
    if ratio.high < _TOLERATED_RATIOS[0] or ratio.low > _TOLERATED_RATIOS[1]:
        if not ratio.value:
            faults.append("run too high, with no positive observed")
        elif ratio.value < 1:
            faults.append(f"run too high, at {1 / ratio.value:.2g} times the observed rate")
        else:
            faults.append(f"run too low, at {wording.percent(1 / ratio.value)} of the observed rate")
    if slope.high < _TOLERATED_SLOPES[0] or slope.low > _TOLERATED_SLOPES[1]:
        side = "extreme" if slope.value < 1 else "cautious"
        faults.append(f"are too {side} (calibration slope {slope.value:.2f}, where 1 is right)")
    if error.low > _TOLERATED_ERROR and not faults:
        side = ", mostly too high" if ratio.high < 1 else ", mostly too low" if ratio.low > 1 else ""
        faults.append(f"miss the observed rates by {100 * error.value:.0f} points on average{side}")
    return ", and ".join(faults) or None
