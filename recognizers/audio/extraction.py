"""Sound to descriptors. This is as far as sound gets: only what is returned here is stored."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from situgraph.kg.errors import InputError
from situgraph.kg.samples import Channel
from situgraph.kg.times import SECOND
from situgraph.kg.windows import (
    AMBIENT,
    AMBIENT_TEXTURE,
    HOLDS_SPEECH,
    SPEECH,
    SPEECH_ENCODING,
    SPEECH_STATISTICS,
    SPEECH_TEXTURE,
)
from situgraph.mappers.records import Clip, Sound
from situgraph.recognizers.audio import descriptors
from situgraph.recognizers.audio.segments import RATE, Segment, cuts, mono, segments

Extractor = Callable[[Segment], NDArray[np.float32]]


def describe(sound: Sound, with_encoder: bool, with_ambient: bool) -> list[Clip]:
    sound = replace(sound, samples=mono(sound.samples, sound.rate_hz), rate_hz=RATE)
    speech = list(_speech(sound, with_encoder))
    return [*speech, *_ambient(sound, speech)] if with_ambient else speech


def _ambient(sound: Sound, speech: list[Clip]) -> Iterator[Clip]:
    from situgraph.recognizers.audio import ambient

    for first, last in cuts(len(sound.samples), AMBIENT.length * RATE // SECOND):
        if last - first >= ambient.SHORTEST and (samples := sound.samples[first:last]).std():
            start, end = (min(sound.start + edge * SECOND // RATE, sound.end) for edge in (first, last))
            spoken = any(one.start < end and start < one.end for one in speech)
            values = {AMBIENT_TEXTURE: ambient.descriptors(samples)[None], HOLDS_SPEECH: np.full((1, 1), float(spoken))}
            yield Clip(sound.participant, AMBIENT, "microphone", start, end, values)


def _speech(sound: Sound, with_encoder: bool) -> Iterator[Clip]:
    extractors: dict[Channel, Extractor] = {
        SPEECH_TEXTURE: descriptors.default_descriptors,
        SPEECH_STATISTICS: descriptors.paper_descriptors,
    }
    if with_encoder:
        extractors[SPEECH_ENCODING] = _encoder()
    for segment in segments(sound.samples, sound.rate_hz):
        start, end = (sound.start + round(seconds * SECOND) for seconds in (segment.start, segment.end))
        values = {channel: extract(segment)[None] for channel, extract in extractors.items()}
        yield Clip(sound.participant, SPEECH, "microphone", start, min(end, sound.end), values)


@cache
def _encoder() -> Extractor:
    try:
        from situgraph.recognizers.audio.encoder import MODEL, SpeechEncoder
    except ImportError:
        raise InputError("--speech-encoder needs PyTorch and transformers. Install the extra named speech.") from None
    try:
        return SpeechEncoder().descriptors
    except OSError as error:
        raise InputError(f"{MODEL} cannot be loaded from Hugging Face or its cache: {error}") from None
