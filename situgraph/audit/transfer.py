"""Applying what was learned on one data set to another that lacks the labels, and checking that they are alike."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from sklearn.manifold import TSNE
from sklearn.preprocessing import StandardScaler

from situgraph.audit.comparison import information_gain
from situgraph.audit.recordings import Motion, Recordings, evenly
from situgraph.audit.targets import Target
from situgraph.kg.terms import local_name
from situgraph.recognizers.attributes.classifiers import fitted
from situgraph.recognizers.attributes.inference import Block

MOST_RECORDINGS = 10_000
TRAINING_SET = "training set"
_UNLABELLED = "not annotated"
_FAR_QUANTILE = 0.95
_MOST_FAR = 0.25  # Five times the share of the training people's own recordings that count as far.
_NEARLY_ALL = 0.95
_MOST_POINTS = 400  # Of each data set.


@dataclass(frozen=True)
class Transfer:
    """Counts only. What was predicted for one recording is not kept."""

    checks: pd.DataFrame  # `attribute`, `recordings`, `features`, `far` and `warning`.
    counts: pd.DataFrame  # `attribute`, `activity`, `predicted` and `recordings`.
    gains: pd.DataFrame
    points: pd.DataFrame  # `x`, `y` and `activity`.


def activities(recordings: Recordings, motion: Motion | None, dataset: str) -> pd.Series:
    """The commonest annotated activity of each recording that was cut from samples."""
    if motion is None or recordings is not motion.wholes:
        return pd.Series(_UNLABELLED, index=recordings.table.index)
    labels = motion.activities(dataset).map(local_name, na_action="ignore").fillna(_UNLABELLED)
    counts = pd.crosstab(motion.windows.table.recording, labels)
    return counts.idxmax(axis=1).reset_index(drop=True)


def applied(source: Recordings, targets: Sequence[Target], other: Recordings, doing: pd.Series, seed: int) -> Transfer:
    """The paper's linear SVM, on the sensors that both have. Ingesting has already brought them to the same units."""
    shared = other.statistics[source.statistics.columns.intersection(other.statistics.columns)]
    known, unknown = source.statistics[shared.columns].to_numpy(), shared.to_numpy()
    far = _far(known, source.table.participant.to_numpy(), unknown)
    checks, counts, gains = [], [], [information_gain(shared, "activity", pd.factorize(doing)[0], seed)]
    for target in targets:
        model = fitted("svm", known[target.rows], target.codes[target.rows], seed % 2**32)
        codes = model.probabilities(unknown).argmax(axis=1)
        predicted = pd.Categorical.from_codes(codes, target.values)
        table = pd.DataFrame({"activity": doing, "predicted": predicted}).groupby(
            ["activity", "predicted"], observed=False
        )
        counts.append(table.size().reset_index(name="recordings").assign(attribute=target.name))
        gains.append(information_gain(shared, target.name, codes, seed))
        commonest = np.bincount(codes).argmax()
        doubts = [f"{far:.0%} of the recordings are unlike any that it was trained on"] * (far > _MOST_FAR)
        if (share := (codes == commonest).mean()) >= _NEARLY_ALL:
            doubts.append(f"it calls {share:.1%} of the recordings {target.values[commonest]}")
        warning = f"Do not trust the predictions: {', and '.join(doubts)}." if doubts else ""
        checks.append((target.name, len(other), shared.shape[1], far, warning))

    taken = [
        evenly(one.table.participant, -(-_MOST_POINTS // one.table.participant.nunique())) for one in (source, other)
    ]
    points = _embedded(np.vstack([known[taken[0]], unknown[taken[1]]]), seed)
    return Transfer(
        pd.DataFrame(checks, columns=["attribute", "recordings", "features", "far", "warning"]),
        pd.concat(counts, ignore_index=True),
        pd.concat(gains, ignore_index=True),
        points.assign(activity=[*[TRAINING_SET] * len(taken[0]), *doing.iloc[taken[1]]]),
    )


def _far(known: Block, people: np.ndarray, unknown: Block) -> float:
    """The share of recordings that lie further from the training set than nearly any of its people from the others."""
    scaler = StandardScaler().fit(known)
    known, unknown = scaler.transform(known), scaler.transform(unknown)
    usual = np.where(people[:, None] == people, np.inf, cdist(known, known)).min(axis=1)
    return float((cdist(unknown, known).min(axis=1) > np.quantile(usual, _FAR_QUANTILE)).mean())


def _embedded(features: Block, seed: int) -> pd.DataFrame:
    tsne = TSNE(perplexity=min(30, (len(features) - 1) / 3), max_iter=500, init="random", random_state=seed % 2**32)
    return pd.DataFrame(tsne.fit_transform(StandardScaler().fit_transform(features)), columns=["x", "y"], dtype=float)
