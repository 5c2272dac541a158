"""One cell of the table: a method fitted and tested on each fold of a task, once for each seed. It needs no graph."""

import warnings
from collections.abc import Sequence
from copy import deepcopy

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from situgraph.kg.errors import ModelError
from situgraph.longitudinal.tasks import Sides
from situgraph.recognizers.behaviour.base import Majority, Method, Samples
from situgraph.recognizers.behaviour.fitting import has_both
from situgraph.recognizers.behaviour.windows import Values, Windows

Chances = dict[tuple[str, int], Values]  # Of the test samples, by fold and seed.


def described(method: Method, table: pd.DataFrame, windows: Windows) -> Samples:
    windows = windows.select(method.columns(windows.columns))
    # Two windows alone must get the features that they get among all, or one sample could reach into another.
    ends = [0, len(windows) - 1]
    alone, features = np.asarray(method.features(windows.take(ends))), np.asarray(method.features(windows))
    if len(features) != len(windows):
        raise ModelError(f"{method.name} made {len(features)} rows of features for {len(windows)} windows.")
    if features.dtype.kind in "fiu" and not (
        alone.shape == features[ends].shape
        and np.allclose(alone, features[ends], 1e-3, 1e-4 * np.abs(np.nan_to_num(alone)).max(initial=0), equal_nan=True)
    ):
        raise ModelError(
            f"The features that {method.name} makes of a window depend on the other windows, test windows among "
            "them. Move whatever is learned across samples, such as scaling, into fit."
        )
    people, cohorts = (pd.factorize(table[name], sort=True)[0] for name in ("participant", "cohort"))
    return Samples(features, people, cohorts, table.platform.to_numpy(str), table.day.to_numpy())


def compute(
    method: Method, table: pd.DataFrame, windows: Windows, folds: Sequence[Sides], seeds: Sequence[int]
) -> Chances:
    # On one thread, so that a result does not depend on the number of cores. Cells run side by side instead.
    with threadpool_limits(1), warnings.catch_warnings():
        # The papers cap the solvers' iterations on purpose.
        warnings.simplefilter("ignore", ConvergenceWarning)
        method = deepcopy(method)
        samples, labels = described(method, table, windows), table.positive.to_numpy()
        alike: dict[bytes, list[Sides]] = {}
        for fold in folds:
            alike.setdefault(fold.train.tobytes(), []).append(fold)
        chances = {}
        for tests in alike.values():
            train = tests[0].train
            for seed in seeds:
                fitted = deepcopy(method) if has_both(labels[train]) else Majority()
                fitted.fit(samples[train], labels[train], seed)
                for fold in tests:
                    chances[fold.name, seed] = _checked(method, fitted.predict(samples[fold.test]), len(fold.test))
    return chances


def _checked(method: Method, answer: Values, count: int) -> Values:
    chances = np.asarray(answer, float)
    if chances.shape != (count,) or not ((chances >= 0) & (chances <= 1)).all():
        raise ModelError(
            f"{method.name} must give one chance from 0 to 1 for each of {count} test samples, and gave the shape "
            f"{chances.shape}, from {chances.min(initial=np.inf):g} to {chances.max(initial=-np.inf):g}."
        )
    return chances
