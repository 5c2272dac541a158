"""`physiological-emotion`: one decision for each 30 s, from that window and the hour before it."""

from functools import cache, partial

import numpy as np
import pandas as pd

from situgraph.kg.ontology import EMOTION, Ontology
from situgraph.kg.terms import sg
from situgraph.kg.windows import PHYSIOLOGY, Windows
from situgraph.recognizers.baseline import BaselineRecognizer
from situgraph.recognizers.classifiers.base import Features
from situgraph.recognizers.classifiers.shrunk import ShrunkDiscriminant
from situgraph.recognizers.examples import Examples, Rows, View
from situgraph.recognizers.models import Recipe
from situgraph.recognizers.physiological import features

# Temperature helps the others where it is there, but tells nothing alone.
_VIEWS = (("conductance", "heart"), ("conductance",), ("heart",))


class PhysiologicalEmotion(BaselineRecognizer):
    name = "physiological-emotion"
    category = EMOTION
    modality = PHYSIOLOGY
    memory = features.MEMORY
    recipes = (Recipe("default", features.against_baseline, ShrunkDiscriminant, teaches_idle=False),)
    shipped_from = ("stress-predict", "physionet-wearable-stress")
    cure = "For the shipped model of stress, run: situgraph ontology add stress"

    def shipped(self) -> bytes | None:
        return super().shipped() if sg("Stress") in Ontology(self.graph).categories else None

    def examples(self, windows: Windows, recipe: Recipe) -> Examples:
        """Each window that skin conductance or the heart covers."""
        measured, unworn = features.measures(windows)
        has = {sensor: ~np.isnan(values[:, 0]) for sensor, values in measured.items()}
        kept = np.flatnonzero(has["conductance"] | has["heart"])
        table = windows.table.iloc[kept].reset_index(drop=True)

        @cache
        def of_sensor(sensor: str) -> Features:
            # A band on the table is no part of anyone's baseline.
            return np.asarray(recipe.features(table, sensor, np.where(unworn[:, None], np.nan, measured[sensor])[kept]))

        def of_sensors(sensors: tuple[str, ...], rows: Rows) -> Features:
            return np.hstack([of_sensor(sensor)[rows] for sensor in (*sensors, "temperature")])

        views = {}
        for sensors in _VIEWS:
            rows = np.flatnonzero(np.all([has[sensor][kept] for sensor in sensors], axis=0))
            views["+".join(sensors)] = View(rows, partial(of_sensors, sensors, rows))
        evidence = pd.Series([[iri] for iri in table.window], dtype=object)
        return Examples(table[["participant", "start", "end"]].assign(windows=evidence, idle=unworn[kept]), views)
