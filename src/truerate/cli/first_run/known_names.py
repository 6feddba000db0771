"""What tools, and people, call their columns."""

from typing import NamedTuple


class Tool(NamedTuple):
    name: str
    # A file that has all of these columns is taken to be the tool's.
    marks: str
    # The columns for each option, the likelier first. Class probabilities are found by their values.
    columns: dict[str, str]
    # Whether the outcome keeps its own name, and stands just before the predictions.
    follows_outcome: bool = False


HARNESS = "lm-evaluation-harness"
_TIDYMODELS = {"predicted": ".pred_class .pred"}
_RESAMPLES = {"fold": "id2 id", "repeat": "id", "row": ".row", "model_column": "wflow_id .config"}
TOOLS = (
    Tool(
        "PyCaret",
        "prediction_label",
        {"predicted": "prediction_label", "certainty": "prediction_score"},
        follows_outcome=True,
    ),
    Tool("H2O", "predict", {"predicted": "predict"}),
    Tool("tidymodels", ".row .config", {**_TIDYMODELS, **_RESAMPLES}),
    Tool("tidymodels", ".pred_class", _TIDYMODELS),
    Tool("tidymodels", ".pred", _TIDYMODELS),
    Tool("caret", "obs pred", {"actual": "obs", "predicted": "pred", "fold": "Resample", "row": "rowIndex"}),
    Tool(
        "Weka", "inst# predicted", {"actual": "actual", "predicted": "predicted", "certainty": "prediction"}
    ),
    Tool(
        "OpenML",
        "repeat fold row_id prediction",
        {
            "actual": "correct truth",
            "predicted": "prediction",
            "fold": "fold",
            "repeat": "repeat",
            "row": "row_id",
        },
    ),
    Tool(
        "Spark",
        "rawPrediction prediction",
        {"actual": "indexedLabel label", "predicted": "prediction", "probabilities": "probability"},
    ),
    Tool(
        "Hugging Face's Trainer",
        "label_ids predictions",
        {"actual": "label_ids", "probabilities": "predictions"},
    ),
    Tool(HARNESS, "doc_id filtered_resps", {"actual": "target", "predicted": "filtered_resps"}),
    # Anyone may use these last names, so they count only where the values are those of a certainty.
    Tool("a Hugging Face pipeline", "label score", {"predicted": "label", "certainty": "score"}),
    Tool("PyCaret 2", "Label Score", {"predicted": "Label", "certainty": "Score"}, follows_outcome=True),
)
NO_TOOL = Tool("", "", {"fold": "fold Fold", "repeat": "repeat", "model_column": "model model_name"})

# Words in a name. Of the outcome's, the earlier are the surer.
OUTCOME_WORDS = (
    *("actual", "truth", "true", "gold", "outcome", "observed", "target"),
    *("label", "labels", "obs", "y", "class", "response"),
)
PREDICTION_WORDS = frozenset(
    {"pred", "preds", "predict", "predicted", "prediction", "predictions", "yhat", "hat", "forecast"}
)
SCORE_WORDS = PREDICTION_WORDS | {
    "p",
    "prob",
    "probs",
    "proba",
    "probability",
    "probabilities",
    "score",
    "scores",
    "risk",
    "logit",
    "logits",
}
ID_WORDS = frozenset({"id", "uuid", "key", "row", "index", "idx"})
