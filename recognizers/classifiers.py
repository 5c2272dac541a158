"""What turns features into probabilities, and how it is stored without pickle."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from situgraph.kg.errors import ModelError

Features = NDArray[np.float32]
Codes = NDArray[np.intp]


class Classifier(ABC):
    """Labels are the codes 0 to n - 1, and each occurs in training."""

    @abstractmethod
    def fit(self, features: Features, labels: Codes, people: Codes) -> Self: ...

    @abstractmethod
    def probabilities(self, features: Features) -> NDArray[np.floating[Any]]: ...

    @abstractmethod
    def dumps(self) -> bytes: ...

    @classmethod
    @abstractmethod
    def loads(cls, content: bytes) -> Self: ...


class Estimator(Classifier):
    """A scikit-learn estimator."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, features: Features, labels: Codes, people: Codes) -> Self:
        self.estimator.fit(features, labels)
        return self

    def probabilities(self, features: Features) -> NDArray[np.floating[Any]]:
        return np.asarray(self.estimator.predict_proba(features))

    def dumps(self) -> bytes:
        import skops.io

        return bytes(skops.io.dumps(self.estimator))

    @classmethod
    def loads(cls, content: bytes) -> Self:
        import skops.io

        try:
            return cls(skops.io.loads(content))
        except TypeError as error:
            raise ModelError(f"The stored model is not safe to load: {error} Train it again.") from None


def nearest_neighbours() -> Estimator:
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    return Estimator(make_pipeline(StandardScaler(), KNeighborsClassifier(3, algorithm="brute")))
