"""`video-activity`: one decision for every 3 s of skeleton, with windows that overlap by half."""

import numpy as np
import pandas as pd

from situgraph.kg import times
from situgraph.kg.ontology import ACTIVITY
from situgraph.kg.times import Span
from situgraph.kg.windows import JOINTS, SKELETON, Windows
from situgraph.recognizers.classifiers.base import Features
from situgraph.recognizers.classifiers.estimators import decision_tree
from situgraph.recognizers.classifiers.shrunk import ShrunkDiscriminant
from situgraph.recognizers.examples import Examples, View
from situgraph.recognizers.learned import LearnedRecognizer
from situgraph.recognizers.models import Recipe
from situgraph.recognizers.video import features

_LENGTH = SKELETON.length


class VideoActivity(LearnedRecognizer):
    name = "video-activity"
    category = ACTIVITY
    modality = SKELETON
    recipes = (
        Recipe("default", features.default_features, ShrunkDiscriminant),
        Recipe("paper", features.paper_features, decision_tree),
    )

    def affected(self, span: Span) -> Span:
        return times.widen((span[0] - _LENGTH, span[1]), _LENGTH)

    def needed(self, span: Span) -> Span:
        return span[0], span[1] + _LENGTH

    def examples(self, windows: Windows, recipe: Recipe) -> Examples:
        """Each window, and the stretch from its middle to the middle of the window that follows it."""
        table = windows.table
        on_grid = pd.Series(windows.lengths == _LENGTH)
        following = table.shift(-1)
        joins = (following.participant == table.participant) & (following.start == table.end)
        pairs = np.flatnonzero(joins & on_grid & on_grid.shift(-1, fill_value=False))
        iris = table.window.tolist()
        whole = table[["participant", "start", "end"]]
        between = whole.iloc[pairs].assign(start=lambda t: t.start + _LENGTH // 2, end=lambda t: t.end + _LENGTH // 2)
        result = pd.concat([whole, between], ignore_index=True)
        result["windows"] = pd.Series([[iri] for iri in iris] + [iris[row : row + 2] for row in pairs], dtype=object)

        def compute() -> Features:
            joints = windows.samples(JOINTS).resample(np.arange(len(table)), features.FRAMES)
            half = features.FRAMES // 2
            joints = np.concatenate([joints, np.hstack([joints[pairs, half:], joints[pairs + 1, :half]])])
            return np.asarray(recipe.features(joints.reshape(len(joints), features.FRAMES, -1, 3)))

        return Examples(result, {"camera": View(np.arange(len(result)), compute)})
