"""`audio-emotion` and `audio-activity`: one decision for each segment, from the descriptors that were stored for it."""

from functools import partial

import numpy as np

from situgraph.kg.errors import ModelError
from situgraph.kg.ontology import ACTIVITY, EMOTION
from situgraph.kg.samples import Channel
from situgraph.kg.windows import (
    AMBIENT,
    AMBIENT_TEXTURE,
    HOLDS_SPEECH,
    SPEECH,
    SPEECH_ENCODING,
    SPEECH_STATISTICS,
    SPEECH_TEXTURE,
    Windows,
)
from situgraph.recognizers.classifiers.base import Features
from situgraph.recognizers.classifiers.estimators import SearchedSvm
from situgraph.recognizers.classifiers.pairwise import PairwiseDiscriminants
from situgraph.recognizers.classifiers.shrunk import ShrunkDiscriminant
from situgraph.recognizers.examples import Examples
from situgraph.recognizers.learned import LearnedRecognizer
from situgraph.recognizers.models import Recipe


def _stored(channel: Channel, option: str, windows: Windows) -> Features:
    samples = windows.samples(channel)
    if (missing := samples.counts == 0).any():
        raise ModelError(
            f"This model needs {channel.property} descriptors, which {missing.sum()} speech segments of "
            f"{windows.table.participant[missing].iloc[0]} lack. Sound is not stored, so ingest it again{option}."
        )
    return np.asarray(samples.values)


class AudioEmotion(LearnedRecognizer):
    name = "audio-emotion"
    category = EMOTION
    modality = SPEECH
    pooled = True
    recipes = (
        Recipe("default", partial(_stored, SPEECH_TEXTURE, ""), ShrunkDiscriminant),
        Recipe("encoder", partial(_stored, SPEECH_ENCODING, " with --speech-encoder"), ShrunkDiscriminant),
        Recipe("paper", partial(_stored, SPEECH_STATISTICS, ""), SearchedSvm),
    )
    shipped_from = ("emodb",)

    def examples(self, windows: Windows, recipe: Recipe) -> Examples:
        return Examples.of_each(windows, partial(recipe.features, windows))


class AudioActivity(LearnedRecognizer):
    """People talk during any activity, so a segment that holds speech gets none, whatever was annotated."""

    name = "audio-activity"
    category = ACTIVITY
    modality = AMBIENT
    recipes = (Recipe("default", partial(_stored, AMBIENT_TEXTURE, ""), PairwiseDiscriminants, teaches_idle=False),)

    def examples(self, windows: Windows, recipe: Recipe) -> Examples:
        examples = Examples.of_each(windows, partial(recipe.features, windows))
        examples.table["idle"] = windows.samples(HOLDS_SPEECH).values[:, 0] > 0
        return examples
