"""Behaviour within the contexts that association rules single out, and AdaBoost (Xu et al., 2019)."""

from itertools import product
from typing import Any

import numpy as np
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from situgraph.recognizers.behaviour import fitting, rapids, rules
from situgraph.recognizers.behaviour.base import Labels, Samples
from situgraph.recognizers.behaviour.fitting import Published, Rows, Scaler, has_both
from situgraph.recognizers.behaviour.windows import DAYS, WEEKDAYS, Values, Windows, deviation, mean

_GAP = -10240
_TREES = (5, 7, 10, 13, 15, 20, 25, 30, 50)
_GRID = tuple(product((0.1, 1.0), (4, 12, 29)))  # Learning rates and most leaves.
_BINS = 8


class XuInterpretable(Published):
    name = "xu-i"
    inputs = rapids.across(rapids.XU_INTERPRETABLE, *rapids.QUARTERS)

    def features(self, windows: Windows) -> Values:
        found = np.empty((len(windows), DAYS, len(windows.columns)), [("value", "f4"), ("level", "i1")])
        found["value"], found["level"] = windows.raw(), windows.levels()
        self.segments = np.array([rapids.segment(name) for name in windows.columns])
        return windows.weekdays_first(found)

    def fit(self, train: Samples, labels: Labels, seed: int) -> None:
        rng = np.random.default_rng(seed)
        # 7 in 20 people give the rules, and the others the classifier, so that it sees how rules carry over.
        mines = np.isin(fitting.person_folds(train.people, labels, seed, 20), range(1, 20, 3))
        learns = ~mines
        if not (has_both(labels[mines]) and has_both(labels[learns])):
            mines = learns = np.ones(len(train), bool)
        self.rules_ = self._mine(train[mines], labels[mines], rng)
        features = self._within_contexts(train.features)[learns]
        self.prior_, self.scaler_, self.model_ = labels.mean(), Scaler(features, 0.5), None
        if len(self.scaler_.kept):
            self._boost(self._coded(features), labels[learns], train.people[learns], seed)

    def predict(self, test: Samples) -> Values:
        if self.model_ is None:
            return np.full(len(test), self.prior_)
        return self.model_.predict_proba(self._coded(self._within_contexts(test.features))[:, self.inputs_])[:, 1]

    def _mine(self, train: Samples, labels: Labels, rng: np.random.Generator) -> list[tuple[slice, Rows, rules.Rule]]:
        people = len(np.unique(train.people))
        least = 0.125 if people > 30 else 0.2 if people > 15 else 0.35
        dates = train.days[:, None] - np.arange(DAYS)[::-1]
        dates = np.take_along_axis(dates, np.argsort((dates + 3) % 7 >= 5, axis=1, kind="stable"), axis=1)
        found = []
        for days, segment in product((slice(WEEKDAYS), slice(WEEKDAYS, DAYS)), np.unique(self.segments)):
            columns = np.flatnonzero(self.segments == segment)
            columns = columns[_screened(train.features["value"][:, days, columns], labels, rng)]
            groups = []
            for side in (labels, ~labels):
                # Windows overlap, and a day counts once.
                _, first = np.unique(train.people[side, None] * 2**32 + dates[side, days], return_index=True)
                levels = train.features["level"][:, days, columns][side]
                levels = levels.reshape(levels.shape[0] * levels.shape[1], len(columns))[first]
                groups.append(levels[(levels > 0).sum(axis=1) >= max(2, len(columns) / 2)])
            found += [(days, columns, rule) for rule in rules.contrasting(groups[0], groups[1], least)]
        return found

    def _within_contexts(self, features: Values) -> Values:
        """For each rule, the mean and deviation of its outcome's feature on the days when its context holds."""
        found = [np.empty((len(features), 0), np.float32)]
        for days, columns, rule in self.rules_:
            feature, level = np.divmod(rule.context, 3)
            holds = (features["level"][:, days, columns[feature]] == level + 1).all(axis=2)
            values = np.where(holds, features["value"][:, days, columns[rule.outcome // 3]], np.nan)
            found.append(np.column_stack([mean(values), deviation(values)]))
        return np.hstack(found)

    def _coded(self, features: Values) -> Values:
        return np.nan_to_num(self.scaler_.scaled(features), nan=_GAP)

    def _boost(self, features: Values, labels: Labels, people: Values, seed: int) -> None:
        self.inputs_ = _selected(features, labels, people, seed)
        features = features[:, self.inputs_]

        def fitted(setting: tuple[float, int], trees: int, rows: Any) -> Any:
            tree = DecisionTreeClassifier(max_leaf_nodes=setting[1], max_features="sqrt")
            model = AdaBoostClassifier(tree, n_estimators=trees, learning_rate=setting[0], random_state=seed)
            return fitting.boosted(model, features[rows], labels[rows])

        def trial(setting: tuple[float, int], fit: Rows, test: Rows) -> Values:
            return fitting.stages(fitted(setting, _TREES[-1], fit), features[test], _TREES)

        setting, stage = fitting.search(_GRID, trial, fitting.balanced_accuracy, people, labels, seed)
        self.model_ = fitted(setting, _TREES[stage], slice(None))


def _screened(values: Values, labels: Labels, rng: np.random.Generator) -> Rows:
    """The features whose mean or deviation stays in the more informative half, in one resampling after another."""
    summaries = np.hstack([mean(values), deviation(values)])
    gaps = np.isnan(summaries)
    # A value's bin follows from how many others lie below it. Gaps have a bin of their own.
    below = np.column_stack([np.searchsorted(np.sort(column), column) for column in summaries.T])
    bins = np.where(gaps, _BINS, below * _BINS // np.maximum((~gaps).sum(axis=0), 1))
    cells = (np.arange(bins.shape[1]) * (_BINS + 1) + bins) * 2 + labels[:, None]
    usable = kept = gaps.mean(axis=0) < 1 / 1.1
    for _ in range(30):
        drawn = cells[rng.integers(len(cells), size=len(cells))]
        joint = np.bincount(drawn.ravel(), minlength=bins.shape[1] * (_BINS + 1) * 2).reshape(-1, _BINS + 1, 2) + 1e-9
        apart = joint.sum(axis=2, keepdims=True) * joint.sum(axis=1, keepdims=True) / len(cells)
        information = (joint * np.log(joint / apart)).sum(axis=(1, 2))
        fewer = kept & (information >= np.median(information[usable])) if usable.any() else kept
        if fewer.sum() < 10:
            break
        kept = fewer
    return np.unique(np.flatnonzero(kept) % values.shape[2])


def _selected(features: Values, labels: Labels, people: Values, seed: int) -> Rows:
    """The inputs that correlate with the label and that three forests in a row use, in most folds."""
    votes = np.zeros(features.shape[1])
    for fit, _ in fitting.held_out(people, labels, seed):
        centred, truth = features[fit] - features[fit].mean(axis=0), labels[fit] - labels[fit].mean()
        kept = np.flatnonzero(np.abs(truth @ centred) > 0.05 * np.linalg.norm(centred, axis=0) * np.linalg.norm(truth))
        for _ in range(3):
            if len(kept):
                forest = RandomForestClassifier(
                    15, max_leaf_nodes=12, max_samples=min(len(fit), 1000), random_state=seed
                )
                kept = kept[forest.fit(features[np.ix_(fit, kept)], labels[fit]).feature_importances_ > 0]
        votes[kept] += 1
    most = np.flatnonzero(votes > fitting.FOLDS / 2)
    return most if len(most) else np.arange(len(votes))
