"""`video-location`: one decision for each frame, by the most similar picture of the person's own places."""

import numpy as np
import pandas as pd

from situgraph.kg.times import SECOND, Span
from situgraph.kg.windows import SCENE, SCENE_ENCODING, Windows
from situgraph.mappers.apps.pictures import EXAMPLE
from situgraph.recognizers.base import COLUMNS
from situgraph.recognizers.classifiers.base import Features
from situgraph.recognizers.classifiers.personal import NearestPicture
from situgraph.recognizers.examples import Examples
from situgraph.recognizers.models import Recipe
from situgraph.recognizers.personal import PersonalRecognizer


def _directions(encodings: Features) -> Features:
    return encodings / np.linalg.norm(encodings, axis=1, keepdims=True)


class VideoLocation(PersonalRecognizer):
    name = "video-location"
    modality = SCENE
    hold = 30 * SECOND  # The pace of a wearable camera.
    recipes = (Recipe("default", _directions, NearestPicture, least_examples=1),)
    cure = "Ingest a few pictures of each place with --place, and run: situgraph train video-location"

    def examples(self, windows: Windows, recipe: Recipe) -> Examples:
        features = recipe.features(windows.samples(SCENE_ENCODING).values)
        return self.owned(windows, features, windows.table.start.to_numpy())

    def decide(self, participant: str, windows: Windows, span: Span) -> pd.DataFrame:
        """An example of a place does not say when anyone was there."""
        frames = Windows(self.graph, windows.table[windows.table.device != EXAMPLE])
        return super().decide(participant, frames, span) if len(frames) else pd.DataFrame(columns=COLUMNS)
