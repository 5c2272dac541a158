"""`inertial-activity`: one decision for each 3 s window, which holds for that window."""

from functools import cache, partial, reduce
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from situgraph.kg.ontology import ACTIVITY
from situgraph.kg.windows import ACCELERATION, ANGULAR_VELOCITY, MOTION, Windows
from situgraph.recognizers.classifiers.base import Features
from situgraph.recognizers.classifiers.estimators import NearestNeighbours
from situgraph.recognizers.classifiers.pairwise import PairwiseDiscriminants
from situgraph.recognizers.classifiers.shrunk import ShrunkDiscriminant
from situgraph.recognizers.examples import Examples, Rows, View
from situgraph.recognizers.inertial import body_frame, gesture, paper
from situgraph.recognizers.learned import LearnedRecognizer
from situgraph.recognizers.models import Recipe

_DEVICES = (("phone", "watch"), ("phone",), ("watch",))


class InertialActivity(LearnedRecognizer):
    name = "inertial-activity"
    category = ACTIVITY
    modality = MOTION
    pooled = True
    recipes = (
        Recipe("default", body_frame.any_placement_features, PairwiseDiscriminants, rejects_idle=True),
        Recipe("fixed-placement", body_frame.fixed_placement_features, PairwiseDiscriminants, rejects_idle=True),
        Recipe("gesture", gesture.features, ShrunkDiscriminant),
        Recipe("paper", paper.features, NearestNeighbours),
    )
    shipped_from = ("motionsense", "wisdm", "uci-daily-sports")

    def examples(self, windows: Windows, recipe: Recipe) -> Examples:
        """A phone's and a watch's windows of the same time make one example."""
        table = windows.table
        first = ~table.duplicated(["participant", "start"]).to_numpy()
        example = np.cumsum(first) - 1
        iris, edges = table.window.tolist(), [*np.flatnonzero(first).tolist(), len(table)]
        result = table.loc[first, ["participant", "start", "end"]].reset_index(drop=True)
        result["windows"] = pd.Series([iris[a:b] for a, b in pairwise(edges)], dtype=object)

        turning = windows.has(ANGULAR_VELOCITY)
        acceleration = windows.samples(ACCELERATION).resample(np.arange(len(table)), body_frame.SAMPLES)
        rotation = np.zeros_like(acceleration)
        rotation[turning] = windows.samples(ANGULAR_VELOCITY).resample(np.flatnonzero(turning), body_frame.SAMPLES)
        resting = np.zeros(len(table), dtype=bool)
        if recipe.rejects_idle:
            resting[turning] = body_frame.at_rest(acceleration[turning], rotation[turning])
            resting[~turning] = body_frame.at_rest(acceleration[~turning])
        result["idle"] = idle = np.bincount(example, ~resting) == 0
        # A phone on the desk says nothing about the person whose watch is moving.
        telling = ~resting | idle[example]

        def chosen(device: str, gyroscope: bool) -> NDArray[np.bool_]:
            return np.asarray((table.device == device).to_numpy() & telling & (turning | (not gyroscope)))

        @cache
        def of_device(device: str, gyroscope: bool) -> Features:
            rows = chosen(device, gyroscope)
            return np.asarray(recipe.features(acceleration[rows], rotation[rows] if gyroscope else None))

        def of_devices(devices: tuple[str, ...], gyroscope: bool, shared: Rows) -> Features:
            return np.hstack(
                [of_device(one, gyroscope)[np.isin(example[chosen(one, gyroscope)], shared)] for one in devices]
            )

        views = {}
        for devices in _DEVICES:
            for gyroscope in (True, False):
                shared = reduce(np.intersect1d, [example[chosen(device, gyroscope)] for device in devices])
                name = "+".join(devices) + ("" if gyroscope else ", no gyroscope")
                views[name] = View(shared, partial(of_devices, devices, gyroscope, shared))
        return Examples(result, views)
