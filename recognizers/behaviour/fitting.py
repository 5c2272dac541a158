"""What the classical methods share: scaling learned in training, folds of people, and the choice of a setting."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import GradientBoostingClassifier

from situgraph.recognizers.behaviour import rapids
from situgraph.recognizers.behaviour.base import Labels, Method, Samples
from situgraph.recognizers.behaviour.windows import Values, mean, quantiles

Setting = TypeVar("Setting")
Rows = NDArray[np.intp]
# From a setting and the rows of both sides to the held-out chances, with a row for each stage if the model has stages.
Trial = Callable[[Setting, Rows, Rows], Values]
Measure = Callable[[Labels, Values], Values]

FOLDS = 5
# A kernel's or a forest's cost grows faster than the choice of its setting improves.
_MOST_SEARCHED = 2_000


class Scaler:
    """Drops sparse and constant columns, scales the others robustly, and fills gaps with the training mean."""

    def __init__(self, features: Values, most_missing: float = 0.9) -> None:
        low, median, high = quantiles(features.T, (0.05, 0.5, 0.95))
        varies = np.fmax.reduce(features) > np.fmin.reduce(features)
        self.kept = np.flatnonzero((np.isnan(features).mean(axis=0) < most_missing) & varies)
        self.median, self.scale = median[self.kept], np.where(high > low, (high - low) / 3.29, 1)[self.kept]
        self.filling = mean(self.scaled(features), axis=0)

    def scaled(self, features: Values) -> Values:
        # One wild value would otherwise hold a solver for minutes.
        return np.clip((features.take(self.kept, axis=1) - self.median) / self.scale, -10, 10)

    def __call__(self, features: Values) -> Values:
        scaled = self.scaled(features)
        return np.where(np.isnan(scaled), self.filling, scaled)


def person_folds(people: Values, labels: Labels, seed: int, folds: int = FOLDS) -> NDArray[np.intp]:
    """The fold of each row. People are dealt out in order of their share of positive labels."""
    _, person = np.unique(people, return_inverse=True)
    share = np.bincount(person, labels) / np.bincount(person)
    order = np.lexsort([np.random.default_rng(seed).random(len(share)), share])
    return (np.argsort(order) % folds)[person]


def held_out(people: Values, labels: Labels, seed: int, folds: int = FOLDS) -> Iterator[tuple[Rows, Rows]]:
    """The two sides of each fold of people that leaves both labels to learn from."""
    fold = person_folds(people, labels, seed, folds)
    for number in np.unique(fold):
        if has_both(labels[fold != number]):
            yield np.flatnonzero(fold != number), np.flatnonzero(fold == number)


def has_both(labels: Labels) -> bool:
    return bool(labels.any() and not labels.all())


def search(
    grid: Sequence[Setting], trial: Trial[Setting], measure: Measure, people: Values, labels: Labels, seed: int
) -> tuple[Setting, int]:
    """The setting and the stage that do best on held-out people. The first wins a tie.

    After each fold, only the better half of the settings go on, so a search costs two folds and not five.
    """
    groups = -(-len(labels) // _MOST_SEARCHED)
    rows = np.flatnonzero(person_folds(people, labels, seed + 1, groups) == 0)
    chances: dict[int, list[Values]] = {number: [] for number in range(len(grid))}
    truth, best = [], (0, 0)
    for train, test in held_out(people[rows], labels[rows], seed):
        truth.append(labels[rows[test]])
        scores = {}
        for number, found in chances.items():
            found.append(np.atleast_2d(trial(grid[number], rows[train], rows[test])))
            scores[number] = measure(np.concatenate(truth), np.hstack(found))
        ranked = sorted(chances, key=lambda number: (-scores[number].max(), number))
        best = ranked[0], int(scores[ranked[0]].argmax())
        chances = {number: chances[number] for number in ranked[: max(2, -(-len(ranked) // 2))]}
    return grid[best[0]], best[1]


def balanced_accuracy(labels: Labels, chances: Values) -> Values:
    right = (chances > 0.5) == labels
    return np.mean([right[..., side].mean(axis=-1) for side in (labels, ~labels) if side.any()], axis=0)


def macro_f1(labels: Labels, chances: Values) -> Values:
    """Over both labels. By the positive one alone, always answering yes wins whenever the signal is weak."""
    sides = ((chances > 0.5, labels), (chances <= 0.5, ~labels))
    halves = [(said & true).sum(axis=-1) / np.maximum(said.sum(axis=-1) + true.sum(), 1) for said, true in sides]
    return halves[0] + halves[1]


def log_likelihood(labels: Labels, chances: Values) -> Values:
    return np.log(np.maximum(np.where(labels, chances, 1 - chances), 1e-12)).mean(axis=-1)


def boosted(model: Any, features: Values, labels: Labels) -> Any:
    """A fitted AdaBoost. It refuses features on which its first learner is no better than a coin."""
    try:
        return model.fit(features, labels)
    except ValueError:
        return GradientBoostingClassifier(n_estimators=1, learning_rate=0).fit(features, labels)


def stages(model: Any, features: Values, sizes: Sequence[int]) -> Values:
    """A boosted model's chances at each of some sizes. One that stopped early keeps its last answer."""
    chances = [one[:, 1] for one in model.staged_predict_proba(features)]
    return np.array([chances[min(size, len(chances)) - 1] for size in sizes])


class Published(Method):
    inputs: ClassVar[Sequence[str]]

    def columns(self, available: Sequence[str]) -> Sequence[str]:
        return rapids.among(self.inputs, available)


class Tabular(Published):
    """A vector for each window, scaled, and a model that is fitted to it."""

    most_missing: ClassVar[float] = 0.9

    def fit(self, train: Samples, labels: Labels, seed: int) -> None:
        self.scaler_ = Scaler(train.features, self.most_missing)
        self.prior_ = labels.mean()
        self.learned_ = len(self.scaler_.kept) > 0
        if self.learned_:
            # A row that is mostly filled in teaches nothing. In a test it is answered all the same.
            dense = np.isnan(train.features).take(self.scaler_.kept, axis=1).mean(axis=1) < 0.5
            rows = np.flatnonzero(dense) if has_both(labels[dense]) else np.arange(len(train))
            self.learn(self._scaled(train)[rows], labels[rows], seed)

    def predict(self, test: Samples) -> Values:
        return self.answer(self._scaled(test)) if self.learned_ else np.full(len(test), self.prior_)

    def _scaled(self, samples: Samples) -> Samples:
        return replace(samples, features=self.scaler_(samples.features))

    @abstractmethod
    def learn(self, train: Samples, labels: Labels, seed: int) -> None: ...

    @abstractmethod
    def answer(self, test: Samples) -> Values: ...
