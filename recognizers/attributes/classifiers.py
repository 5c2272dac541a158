"""The seven classifiers of Ali et al. What the paper leaves open is scikit-learn's default."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from situgraph.recognizers.classifiers.base import Codes
from situgraph.recognizers.classifiers.estimators import Estimator

NEIGHBOURS = 5
CLASSIFIERS: dict[str, Callable[[], Any]] = {
    "svm": lambda: SVC(kernel="linear"),
    "naive-bayes": GaussianNB,
    # The paper says "10 hidden layers" and gives no width. We read it as hidden_layer_sizes=10: one layer of ten.
    "mlp": lambda: MLPClassifier((10,)),
    "knn": lambda: KNeighborsClassifier(NEIGHBOURS),
    "random-forest": lambda: RandomForestClassifier(100),
    "logistic-regression": lambda: OneVsRestClassifier(LogisticRegression(solver="liblinear")),
    "decision-tree": DecisionTreeClassifier,
}


def fitted(name: str, features: NDArray[Any], labels: Codes, seed: int) -> Estimator:
    """A classifier on standardized features. The labels are the codes 0 to n - 1."""
    estimator = Estimator.seeded(make_pipeline(StandardScaler(), CLASSIFIERS[name]()), seed)
    with warnings.catch_warnings():
        # The perceptron stops after its 200 epochs, as it does for anyone who follows the paper.
        warnings.simplefilter("ignore", ConvergenceWarning)
        return estimator.fit(features, labels, np.zeros_like(labels))
