"""`video-emotion`: one decision for each clip or 3 s of a face, from the means of its action units."""

import numpy as np

from situgraph.kg.ontology import EMOTION
from situgraph.kg.times import HOUR
from situgraph.kg.windows import ACTION_UNIT_NAMES, ACTION_UNITS, FACE, Windows
from situgraph.recognizers.baseline import BaselineRecognizer, past
from situgraph.recognizers.classifiers.shrunk import LightlyShrunkDiscriminant
from situgraph.recognizers.examples import Examples, View
from situgraph.recognizers.models import Recipe

_INTENSITIES = [name.endswith("_r") for name in ACTION_UNIT_NAMES]
_LEAST_WINDOWS = 5
# The mean of a face that has shown one mood is that mood, and taking it away would hide it. Within one acted emotion,
# the roots of the intensities spread by about 0.11; over eight, by about 0.25.
_VARIED = 0.23


class VideoEmotion(BaselineRecognizer):
    name = "video-emotion"
    category = EMOTION
    modality = FACE
    memory = HOUR
    # The first measures a face against its own last hour; the second never does.
    recipes = (
        Recipe("default", np.asarray, LightlyShrunkDiscriminant),
        Recipe("no-baseline", np.asarray, LightlyShrunkDiscriminant),
    )

    def examples(self, windows: Windows, recipe: Recipe) -> Examples:
        units = windows.samples(ACTION_UNITS).values
        examples = Examples.of_each(windows, lambda: units)
        if recipe.name == "no-baseline":
            return examples
        roots = np.sqrt(units, dtype=float)
        usual = past(windows.table, roots, self.memory)
        varied = np.square(usual.spread[:, _INTENSITIES]).mean(axis=1) > _VARIED**2
        rows = np.flatnonzero(varied & (usual.known[:, 0] >= _LEAST_WINDOWS))
        departures = View(rows, lambda: (roots - usual.mean)[rows].astype(np.float32))
        return Examples(examples.table, {"own baseline": departures} | examples.views)
