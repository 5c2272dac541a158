"""The published comparison: five runs of 5-fold cross-validation, and each feature's information gain."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn import metrics
from sklearn.feature_selection import mutual_info_classif
from sklearn.model_selection import KFold

from situgraph.audit.recordings import Recordings, evenly
from situgraph.audit.targets import Folds, Sides, Target
from situgraph.audit.verdicts import BY_PARTICIPANT, Guesses
from situgraph.evaluation.measures import Score
from situgraph.recognizers.attributes.classifiers import NEIGHBOURS, fitted
from situgraph.recognizers.attributes.inference import Block
from situgraph.recognizers.classifiers.base import Codes

RUNS = FOLDS = 5
_MOST_RECORDINGS = 400  # The forests would otherwise take minutes for each attribute.


def compared(model: str, task: str, recordings: Recordings, target: Target, folds: Folds, seed: int) -> list[Score]:
    """The scores of one classifier, or none if some fold has too little to learn from."""
    participants = recordings.table.participant.iloc[target.rows]
    each = len(participants) if len(participants) <= _MOST_RECORDINGS else _MOST_RECORDINGS // participants.nunique()
    rows = target.rows[evenly(participants, max(each, 2))]
    features, actual = recordings.statistics.to_numpy()[rows], target.codes[rows]
    if len(rows) < FOLDS:
        return []
    runs = [
        folds.sides(recordings.table.participant.iloc[rows], FOLDS, run)
        if task == BY_PARTICIPANT
        else list(KFold(FOLDS, shuffle=True, random_state=(seed + run) % 2**32).split(rows))
        for run in range(RUNS)
    ]
    if not all(runs) or any(len(train) < NEIGHBOURS for sides in runs for train, _ in sides):
        return []
    chances, seconds = zip(*(_run(model, features, actual, sides, seed) for sides in runs), strict=True)
    predicted, repeated = np.vstack(chances).argmax(axis=1), np.tile(actual, RUNS)
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(
        repeated, predicted, average="weighted", zero_division=0
    )
    # A fold of a few people often lacks a value, so the curves are drawn over all the folds of a run.
    areas = [metrics.roc_auc_score(actual == value, run[:, value]) for run in chances for value in np.unique(actual)]
    return [
        *Guesses(repeated, predicted, np.tile(target.people[rows], RUNS), len(target.values)).scores(seed),
        Score("precision", precision),
        Score("recall", recall),
        Score("weighted-f1", f1),
        Score("micro-f1", metrics.f1_score(repeated, predicted, average="micro")),
        Score("roc-auc", float(np.mean(areas))),
        Score("training-seconds", float(np.mean(seconds))),
    ]


def _run(model: str, features: NDArray[Any], labels: Codes, folds: Sequence[Sides], seed: int) -> tuple[Block, float]:
    """Each recording's chance of each value, and the mean CPU time of one training."""
    chances, seconds = np.zeros((len(labels), labels.max() + 1)), 0.0
    for train, test in folds:
        present, codes = np.unique(labels[train], return_inverse=True)
        if len(present) == 1 or not np.ptp(features[train], axis=0).any():
            chances[test, np.bincount(labels[train]).argmax()] = 1
            continue
        began = time.process_time()
        classifier = fitted(model, features[train], codes, seed % 2**32)
        seconds += time.process_time() - began
        chances[np.ix_(test, present)] = classifier.probabilities(features[test])
    return chances, seconds / len(folds)


def information_gain(statistics: pd.DataFrame, name: str, codes: Codes, seed: int) -> pd.DataFrame:
    """The bits that each feature tells about a target. Nobody is held out, so this describes and does not test."""
    rows, bits = codes >= 0, np.zeros(statistics.shape[1])
    if (np.bincount(codes[rows]) > 1).sum() > 1:
        bits = mutual_info_classif(statistics[rows], codes[rows], random_state=seed % 2**32) / np.log(2)
    return pd.DataFrame({"attribute": name, "feature": statistics.columns, "bits": bits})
