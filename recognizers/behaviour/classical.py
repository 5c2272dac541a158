"""The six methods that sum a fortnight up in a few dozen numbers and search a grid of models."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from itertools import product
from typing import Any, ClassVar

import numpy as np
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from situgraph.recognizers.behaviour import fitting, rapids
from situgraph.recognizers.behaviour.base import Labels, Samples
from situgraph.recognizers.behaviour.fitting import Rows, Tabular, has_both
from situgraph.recognizers.behaviour.rapids import FORTNIGHT, across
from situgraph.recognizers.behaviour.windows import Values, Windows, deviation, mean, slope

Predictor = Callable[[Samples], Values]


class Searched(Tabular):
    grid: ClassVar[Sequence[Any]]
    measure = staticmethod(fitting.balanced_accuracy)

    def features(self, windows: Windows) -> Values:
        """GLOBEM's own summary of the last 14 days, or for any other column its mean over them."""
        days = windows.raw(last=14)
        return np.where([rapids.segment(name) == FORTNIGHT for name in windows.columns], days[:, -1], mean(days))

    def learn(self, train: Samples, labels: Labels, seed: int) -> None:
        def trial(setting: Any, fit: Rows, test: Rows) -> Values:
            return self.model(setting, train[fit], labels[fit], seed)(train[test])

        self.setting_, _ = fitting.search(self.grid, trial, self.measure, train.people, labels, seed)
        self.model_ = self.model(self.final(self.setting_), train, labels, seed)

    def answer(self, test: Samples) -> Values:
        return self.model_(test)

    def final(self, setting: Any) -> Any:
        return setting

    @abstractmethod
    def model(self, setting: Any, train: Samples, labels: Labels, seed: int) -> Predictor: ...


def _fitted(estimator: Any, train: Samples, labels: Labels) -> Predictor:
    if not has_both(labels):
        return lambda test: np.full(len(test), labels.mean())
    estimator.fit(train.features.astype(float), labels)
    if isinstance(estimator, SVC):
        # Platt scaling would cost five more fits, and could contradict the machine's own answer.
        return lambda test: expit(estimator.decision_function(test.features))
    return lambda test: estimator.predict_proba(test.features)[:, 1]


def lasso(strength: float, seed: int) -> Any:
    """L1 logistic regression. liblinear penalizes the intercept too, but hardly one that is scaled up."""
    return LogisticRegression(
        C=strength, l1_ratio=1, solver="liblinear", tol=1e-3, intercept_scaling=10, random_state=seed
    )


def _by_platform(models: dict[str, Predictor]) -> Predictor:
    """A platform that training never saw gets the mean of the others' answers."""

    def predict(test: Samples) -> Values:
        chances = np.empty(len(test))
        for platform in np.unique(test.platforms):
            own = test.platforms == platform
            voters = [models[platform]] if platform in models else list(models.values())
            chances[own] = np.mean([model(test[own]) for model in voters], axis=0)
        return chances

    return predict


def _platforms(train: Samples) -> dict[str, Labels]:
    return {str(platform): train.platforms == platform for platform in np.unique(train.platforms)}


class Canzian(Searched):
    """Mobility, and an RBF support vector machine (Canzian and Musolesi, 2015)."""

    name = "canzian"
    inputs = across(rapids.CANZIAN, FORTNIGHT)
    grid = tuple(2.0**power for power in range(-5, 6, 2))

    def model(self, setting: Any, train: Samples, labels: Labels, seed: int) -> Predictor:
        return _fitted(SVC(C=setting, max_iter=50_000), train, labels)


class Saeb(Searched):
    """Location and phone use, and elastic-net logistic regression (Saeb et al., 2015)."""

    name = "saeb"
    inputs = across(rapids.SAEB, "allday")
    grid = tuple(product((0, 0.5, 1), (0.1, 1, 10)))

    def model(self, setting: Any, train: Samples, labels: Labels, seed: int) -> Predictor:
        ratio, strength = setting
        estimator = LogisticRegression(C=strength, l1_ratio=ratio, solver="saga", max_iter=10_000, random_state=seed)
        return _fitted(estimator, train, labels)


class Farhan(Searched):
    """Location and activity, and a support vector machine for each phone platform (Farhan et al., 2016)."""

    name = "farhan"
    inputs = across(rapids.FARHAN, FORTNIGHT)
    grid = tuple(2.0**power for power in range(-15, 16))
    measure = staticmethod(fitting.macro_f1)

    def model(self, setting: Any, train: Samples, labels: Labels, seed: int) -> Predictor:
        sides = _platforms(train).items()
        return _by_platform(
            {name: _fitted(SVC(C=setting, max_iter=100_000), train[own], labels[own]) for name, own in sides}
        )


class Wahle(Searched):
    """Six statistics of each input, and a support vector machine or a random forest (Wahle et al., 2016)."""

    name = "wahle"
    inputs = across(rapids.WAHLE, "allday", FORTNIGHT)
    # A machine's C and no trees, or a forest's most leaves and its trees while searching.
    grid = (
        *((2.0**power, 0) for power in (-6, -5, -3, -1, 1, 3, 5, 6)),
        *((leaves, 25) for leaves in (2, 4, 6, 8, 10, 12, 16, 32)),
    )

    def features(self, windows: Windows) -> Values:
        days = windows.raw(last=14)
        summary = np.array([rapids.segment(name) == FORTNIGHT for name in windows.columns])
        daily = days[..., ~summary]
        statistics = mean(daily), np.nansum(daily, axis=1), deviation(daily)
        return np.hstack([days[:, -1, summary], *statistics, np.fmin.reduce(daily, 1), np.fmax.reduce(daily, 1)])

    def final(self, setting: Any) -> Any:
        return setting[0], 450 if setting[1] else 0

    def model(self, setting: Any, train: Samples, labels: Labels, seed: int) -> Predictor:
        size, trees = setting
        if not trees:
            return _fitted(SVC(C=size, max_iter=50_000), train, labels)
        forest = RandomForestClassifier(
            trees, max_leaf_nodes=size, max_samples=min(len(train), 1000), random_state=seed
        )
        return _fitted(forest, train, labels)


class Lu(Searched):
    """Multi-task logistic regression: each platform's weights are its own times a shared vector (Lu et al., 2018)."""

    name = "lu"
    inputs = across(rapids.LU, FORTNIGHT)
    grid = tuple(product((0.01, 0.1, 1, 10, 100), repeat=2))
    measure = staticmethod(fitting.macro_f1)

    def model(self, setting: Any, train: Samples, labels: Labels, seed: int) -> Predictor:
        own_strength, shared_strength = setting
        tasks = {name: own for name, own in _platforms(train).items() if has_both(labels[own])}
        tasks = tasks or {"": np.ones(len(train), bool)}
        features = train.features.astype(float)
        shared, weights = np.ones(features.shape[1]), np.zeros((len(tasks), features.shape[1]))
        for done in range(1, 12):
            fits = [lasso(own_strength, seed).fit(features[own] * shared, labels[own]) for own in tasks.values()]
            before, weights = weights, shared * np.vstack([fit.coef_ for fit in fits])
            # Sizes are summed. Signed weights would cancel where the platforms disagree.
            shared = np.sqrt(own_strength * np.abs(weights).sum(axis=0) / shared_strength)
            if done >= 3 and np.abs(weights - before).sum() < 0.01:
                break
        return _by_platform(
            {
                name: _cut(row, features[own], labels[own])
                for (name, own), row in zip(tasks.items(), weights, strict=True)
            }
        )


def _cut(weights: Values, features: Values, labels: Labels) -> Predictor:
    """A linear score, with the intercept that gives the best balanced accuracy in training."""
    scores, which = np.unique(features @ weights, return_inverse=True)
    gain = np.cumsum(np.bincount(which, np.where(labels, -1 / labels.sum(), 1 / (~labels).sum())))
    threshold = scores[gain.argmax() :][:2].mean()
    return lambda test: expit(test.features @ weights - threshold)


class Wang(Searched):
    """Level, spread and trend of ten symptom features, and L1 logistic regression (Wang et al., 2018)."""

    name = "wang"
    inputs = across(rapids.WANG, "allday")
    grid = Farhan.grid
    measure = staticmethod(fitting.log_likelihood)
    most_missing = 0.7

    def features(self, windows: Windows) -> Values:
        days = windows.raw(last=14)
        return np.hstack([mean(days), deviation(days), slope(days)])

    def model(self, setting: Any, train: Samples, labels: Labels, seed: int) -> Predictor:
        return _fitted(lasso(setting, seed), train, labels)
