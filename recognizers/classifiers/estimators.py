"""scikit-learn estimators as classifiers, among them those of the published recipes."""

from typing import Any, Self

import numpy as np

from situgraph.kg.errors import ModelError
from situgraph.recognizers.classifiers.base import Classifier, Codes, Features, Probabilities, held_out_folds, softmax

# Parts of scikit-learn's own estimators that hold only data, and that skops does not trust by itself.
_DATA_ONLY = (
    "sklearn._loss.",
    "sklearn.calibration._",
    "sklearn.ensemble._hist_gradient_boosting.",
    "sklearn.metrics._dist_metrics.",
    "sklearn.neighbors._ball_tree.BallTree",
    "sklearn.neighbors._kd_tree.KDTree",
    "sklearn.neural_network._stochastic_optimizers.",
    "sklearn.tree._tree.Tree",
    "sklearn.utils._bunch.Bunch",
)
_NEIGHBOURS, _MOST_HELD_OUT = 3, 1000
_trusted: set[str] = set()


def trust(*types: str) -> None:
    """Let this process load stored models that hold these types, given by their full dotted names."""
    _trusted.update(types)


class Estimator(Classifier):
    kind = "scikit-learn"

    def __init__(self, estimator: Any = None) -> None:
        self.estimator = estimator

    @classmethod
    def seeded(cls, estimator: Any, seed: int) -> Self:
        """A fresh copy of a user's estimator, whose randomness is fixed wherever they left it open."""
        from sklearn.base import clone

        copy = clone(estimator)
        unset = [key for key, value in copy.get_params().items() if key.endswith("random_state") and value is None]
        return cls(copy.set_params(**dict.fromkeys(unset, seed)))

    def fit(self, features: Features, labels: Codes, people: Codes) -> Self:
        self.estimator.fit(features, labels)
        self._labels = int(labels.max()) + 1
        return self

    def probabilities(self, features: Features) -> Probabilities:
        if hasattr(self.estimator, "predict_proba"):
            return np.asarray(self.estimator.predict_proba(features))
        if hasattr(self.estimator, "decision_function"):
            scores = self.estimator.decision_function(features)
            return softmax(np.column_stack([-scores, scores]) if scores.ndim == 1 else scores)
        return np.asarray(np.eye(self._labels)[self.estimator.predict(features)])

    def dumps(self) -> bytes:
        import skops.io

        content = skops.io.dumps(vars(self))
        trust(*skops.io.get_untrusted_types(data=content))  # They are this process's own objects.
        return bytes(content)

    @classmethod
    def loads(cls, content: bytes) -> Self:
        import skops.io

        types = skops.io.get_untrusted_types(data=content)
        if foreign := [name for name in types if name not in _trusted and not name.startswith(_DATA_ONLY)]:
            raise ModelError(
                f"The stored model would run {', '.join(foreign)}, which scikit-learn does not vouch for. If you "
                "know that code, call situgraph.trust() with those names first. Otherwise train again."
            )
        classifier = cls()
        vars(classifier).update(skops.io.loads(content, trusted=types))
        return classifier


class SearchedSvm(Estimator):
    """An RBF SVM whose C and gamma are chosen on held-out training people, around the published 1 and 0.01."""

    def fit(self, features: Features, labels: Codes, people: Codes) -> Self:
        from sklearn.model_selection import GridSearchCV, PredefinedSplit
        from sklearn.svm import SVC

        grid = {"svc__C": [0.1, 1, 10, 100], "svc__gamma": [0.001, 0.01, 0.1]}
        folds = PredefinedSplit(held_out_folds(labels, people))
        search = GridSearchCV(_scaled(SVC()), grid, scoring="f1_macro", cv=folds, refit=False).fit(features, labels)
        self.estimator = _scaled(SVC()).set_params(**search.best_params_)
        return super().fit(features, labels, people)


class NearestNeighbours(Estimator):
    """The label is that of the published 3-NN. Three votes cannot say how sure it is, so its confidence also counts
    what such votes turned out to mean in training people held out in turn."""

    kind = "nearest-neighbours"

    def fit(self, features: Features, labels: Codes, people: Codes) -> Self:
        from sklearn.neighbors import KNeighborsClassifier

        self.estimator = _scaled(KNeighborsClassifier(_NEIGHBOURS, algorithm="brute"))
        folds, identity = held_out_folds(labels, people), np.eye(labels.max() + 1)
        meant = identity.copy()
        for fold in np.unique(folds):
            held = np.flatnonzero(folds == fold)
            held = held[:: len(held) // _MOST_HELD_OUT + 1]
            if (folds != fold).sum() >= _NEIGHBOURS:
                votes = self.estimator.fit(features[folds != fold], labels[folds != fold]).predict_proba(features[held])
                meant += votes.T @ identity[labels[held]]
        self._meaning = (identity + meant / meant.sum(axis=1, keepdims=True)) / 2
        return super().fit(features, labels, people)

    def probabilities(self, features: Features) -> Probabilities:
        votes = super().probabilities(features)
        chances, chosen = votes @ self._meaning, (np.arange(len(votes)), votes.argmax(axis=1))
        own = chances[chosen]
        chances = np.minimum(chances, 0.99 * own[:, None])
        chances[chosen] = own
        return chances / chances.sum(axis=1, keepdims=True)


def decision_tree() -> Estimator:
    from sklearn.tree import DecisionTreeClassifier

    return Estimator(DecisionTreeClassifier(random_state=0))


def _scaled(estimator: Any) -> Any:
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    return make_pipeline(StandardScaler(), estimator)
