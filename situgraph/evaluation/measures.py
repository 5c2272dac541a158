"""Scores from confusion counts, with intervals from resampling people: one person's windows are not independent."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from situgraph.kg.ontology import UNKNOWN

RESAMPLINGS = 2000


@dataclass(frozen=True)
class Score:
    measure: str
    value: float
    interval: tuple[float, float] | None = None
    label: str | None = None
    fold: str | None = None
    baseline: bool = False


def scores(counts: pd.DataFrame, auxiliary: Sequence[str], seed: int) -> list[Score]:
    """All scores from rows of `fold`, `majority`, `person`, `actual`, `predicted`, `guess` and `amount`.

    A rejection counts as an error. Examples with auxiliary labels were never trained on, and ought to be rejected.
    """
    untrained = counts.actual.isin(auxiliary)
    known = counts[~untrained]
    found = list(_measured(known, "predicted", seed))
    found += [replace(one, baseline=True) for one in _measured(known, "majority", seed) if not one.label]
    forced = (known.predicted != known.guess).any()
    for fold, own in [(None, known), *known.groupby("fold")]:
        if fold:
            found += [replace(one, fold=fold) for one in _measured(own, "predicted", seed) if not one.label]
        if forced:
            macro = next(one for one in _measured(own, "guess", seed) if one.measure == "macro-f1")
            found.append(replace(macro, measure="macro-f1-without-rejection", fold=fold))
    if forced or (known.predicted == UNKNOWN).any():
        found.append(_rejected("rejected", known, seed))
    if untrained.any():
        found.append(_rejected("untrained-rejected", counts[untrained], seed))
    return found


def _measured(counts: pd.DataFrame, answer: str, seed: int) -> Iterator[Score]:
    """Means over labels take those that actually occur."""
    labels = np.sort(counts.actual.unique())
    is_actual, is_answer = (counts[name].to_numpy()[:, None] == labels for name in ("actual", answer))
    support, given, right = (_resampled(counts, part, seed) for part in (is_actual, is_answer, is_actual & is_answer))
    with np.errstate(invalid="ignore"):
        recall = right / support
        f1 = np.where(support > 0, 2 * right / (support + given), np.nan)
    yield _score("accuracy", right.sum(axis=1) / support.sum(axis=1))
    yield _score("balanced-accuracy", np.nanmean(recall, axis=1))
    yield _score("macro-f1", np.nanmean(f1, axis=1))
    for column, label in enumerate(labels):
        precision = right[:, column] / np.where(given[:, column] > 0, given[:, column], 1)
        for measure, values in (("precision", precision), ("recall", recall[:, column]), ("f1", f1[:, column])):
            yield replace(_score(measure, np.where(support[:, column] > 0, values, np.nan)), label=label)
        yield Score("support", support[0, column], label=label)


def _rejected(measure: str, counts: pd.DataFrame, seed: int) -> Score:
    totals = _resampled(counts, np.column_stack([counts.predicted == UNKNOWN, np.ones(len(counts))]), seed)
    return _score(measure, totals[:, 0] / totals[:, 1])


def _resampled(counts: pd.DataFrame, parts: NDArray[np.generic], seed: int) -> NDArray[np.float64]:
    """The amount in each column of `parts`: first as observed, then for each resampling if there are several people."""
    person, people = pd.factorize(counts.person, sort=True)
    each = np.zeros((len(people), parts.shape[1]))
    np.add.at(each, person, parts * counts.amount.to_numpy()[:, None])
    draws = RESAMPLINGS if len(people) > 1 else 0
    drawn = np.random.default_rng(seed).multinomial(len(people), np.full(len(people), 1 / len(people)), draws)
    return np.vstack([np.ones(len(people)), drawn]) @ each


def _score(measure: str, values: NDArray[np.float64]) -> Score:
    if len(values) == 1:
        return Score(measure, values[0])
    lower, upper = np.nanquantile(values[1:], [0.025, 0.975])
    return Score(measure, values[0], (lower, upper))
