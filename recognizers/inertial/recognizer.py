"""`inertial-activity`: one decision for each 3 s window, which holds for that window."""

from functools import cache, partial, reduce
from itertools import pairwise

import numpy as np
import pandas as pd

from situgraph.kg.ontology import ACTIVITY
from situgraph.kg.windows import ACCELERATION, ANGULAR_VELOCITY, MOTION, Windows
from situgraph.recognizers.classifiers import Features, nearest_neighbours
from situgraph.recognizers.examples import Examples, Rows, View
from situgraph.recognizers.inertial import paper
from situgraph.recognizers.learned import LearnedRecognizer
from situgraph.recognizers.models import Recipe

POINTS = 150  # 50 Hz
_DEVICES = (("phone", "watch"), ("phone",), ("watch",))


class InertialActivity(LearnedRecognizer):
    name = "inertial-activity"
    category = ACTIVITY
    modality = MOTION
    cure = "Ingest annotated recordings and run: situgraph train inertial-activity"
    recipes = (Recipe("paper", paper.features, nearest_neighbours),)

    def examples(self, windows: Windows, recipe: Recipe) -> Examples:
        """A phone's and a watch's windows of the same time make one example."""
        table = windows.table
        first = ~table.duplicated(["participant", "start"]).to_numpy()
        example = np.cumsum(first) - 1
        iris, edges = table.window.tolist(), [*np.flatnonzero(first).tolist(), len(table)]
        result = table.loc[first, ["participant", "start", "end"]].reset_index(drop=True)
        result["windows"] = pd.Series([iris[a:b] for a, b in pairwise(edges)], dtype=object)
        turning = windows.has(ANGULAR_VELOCITY)

        def rows_of(device: str, gyroscope: bool) -> Rows:
            return np.flatnonzero((table.device == device).to_numpy() & (turning | (not gyroscope)))

        @cache
        def of_device(device: str, gyroscope: bool) -> Features:
            rows = rows_of(device, gyroscope)
            rotation = windows.samples(ANGULAR_VELOCITY).resample(rows, POINTS) if gyroscope else None
            return recipe.features(windows.samples(ACCELERATION).resample(rows, POINTS), rotation)

        def of_devices(devices: tuple[str, ...], gyroscope: bool, shared: Rows) -> Features:
            return np.hstack(
                [of_device(one, gyroscope)[np.isin(example[rows_of(one, gyroscope)], shared)] for one in devices]
            )

        views = {}
        for devices in _DEVICES:
            for gyroscope in (True, False):
                shared = reduce(np.intersect1d, [example[rows_of(device, gyroscope)] for device in devices])
                name = "+".join(devices) + ("" if gyroscope else ", no gyroscope")
                views[name] = View(shared, partial(of_devices, devices, gyroscope, shared))
        return Examples(result, views)
