"""The metrics of several labels. Those that classes have too keep their ids."""

from dataclasses import dataclass, fields
from typing import Any

from truerate.measures.formula import CELLS
from truerate.measures.metric import LOWER, CountMetric, Group, Metric
from truerate.results.wording import in_prose
from truerate.tasks.classification.counts import COUNTS
from truerate.tasks.classification.ranking import RankingMetric
from truerate.tasks.multiclass.class_ranking import CLASS_AVERAGES
from truerate.tasks.multiclass.matrix import AVERAGES_GROUP

_OF_CASES = Group("labels", "Several labels, case by case")


@dataclass(frozen=True, eq=False, kw_only=True)
class LabelMetric(Metric):
    """`of` is taken of the counts of each label, of each row, or of all together, as `average` says."""

    group: Group = _OF_CASES
    of: CountMetric
    # "micro", "macro", "weighted" or "samples"; or "exact" for the rows without an error.
    average: str


_HOW = {
    "micro": ("every decision counting the same", "{} of the counts summed over labels"),
    "macro": ("every label counting the same", "mean of the labels' {}"),
    "weighted": ("each label counting by its size", "Σ (label's share)·(label's {})"),
    "samples": ("every case counting the same", "mean of the cases' {}"),
}
# fmt: off
HAMMING_LOSS = LabelMetric("hamming_loss", "Hamming loss", "The share of a case's labels that are decided wrongly.",
                           "(FP+FN)/(cases·labels)", direction=LOWER, counting="rate", prose="Hamming loss",
                           of=COUNTS["error_rate"], average="samples")
LABEL_METRICS = (
    *(
        LabelMetric(f"{of.id}_{average}", f"{of.title}, {average}", f"{of.title} with {meaning}.", how.format(of.id),
                    counting="rate", prose=f"{'per-case' if average == 'samples' else average} {in_prose(of)}",
                    of=of, average=average, group=_OF_CASES if average == "samples" else AVERAGES_GROUP)
        for of in (COUNTS["f1"], COUNTS["precision"], COUNTS["recall"], COUNTS["jaccard"])
        for average, (meaning, how) in _HOW.items()
    ),
    HAMMING_LOSS,
    LabelMetric("accuracy", "Accuracy", "The share of cases with every label right.", "cases without an error/n",
                counting="right", of=COUNTS["accuracy"], average="exact"),
)
# fmt: on
_RATES = ("prevalence", "accuracy", "precision", "recall", "specificity", "f1", "jaccard")
PER_LABEL = [COUNTS[name] for name in (*CELLS, *_RATES)]


def _over_labels(name: str, meaning: str) -> RankingMetric:
    known = next(metric for metric in CLASS_AVERAGES if metric.id == name)
    declared: dict[str, Any] = {each.name: getattr(known, each.name) for each in fields(RankingMetric)}
    written = known.formula.replace("classes'", "labels'")
    declared.update(meaning=meaning, formula=written, needs="scores")
    return RankingMetric(**declared)


LABEL_RANKINGS = (
    _over_labels("average_precision_macro", "Average precision, with every label counting the same."),
    _over_labels("auc_ovr_macro", "How well each label's cases are told from the rest."),
)
