"""The peer of the command: AUC, average precision, log loss, Brier score and the confusion matrix of a CSV file."""

import sys

import pandas as pd
from sklearn import metrics

table = pd.read_csv(sys.argv[1])
actual, score = (table["churn"] == "yes").to_numpy(), table["score"].to_numpy()
for measure in (
    metrics.roc_auc_score,
    metrics.average_precision_score,
    metrics.log_loss,
    metrics.brier_score_loss,
):
    print(measure(actual, score))
print(metrics.confusion_matrix(actual, score >= 0.5))
