"""WAV and FLAC files at any rate."""

import logging
import re
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from situgraph.kg import times
from situgraph.kg.errors import InputError
from situgraph.kg.times import MINUTE, SECOND
from situgraph.mappers.records import Mapper, Options, Record, Sound

log = logging.getLogger(__name__)

SUFFIXES = (".wav", ".flac")
_BLOCK_S = 180  # A whole number of segments, so that reading in blocks moves none of them.
_UNDATED_DAYS = 7000  # From 1970 to 1989, before any time that the tables accept.


def sounds(path: Path, participant: str, start: int) -> Iterator[Sound]:
    import soundfile

    try:
        with soundfile.SoundFile(path) as file:
            rate, done = file.samplerate, 0
            if rate < 8000 or not file.frames:
                raise InputError(f"{path} holds no sound, or sound below 8 kHz. Record speech at 8 kHz or more.")
            # libsndfile reads what is left of a cut-off WAV, and says so only in its log.
            if re.search(r"^data : (?!4294967295|0 )\d+ \(should be", file.extra_info, re.MULTILINE):
                raise InputError(f"{path} is shorter than its header says. It is cut off; copy it again.")
            while done < file.frames:
                left = file.frames - done
                samples = file.read(left if left < 2 * _BLOCK_S * rate else _BLOCK_S * rate, dtype="float32")
                if not len(samples) or not np.isfinite(samples).all():
                    raise InputError(f"{path} is damaged after {done // rate} s. Copy or export it again.")
                span = (start + frame * SECOND // rate for frame in (done, done + len(samples)))
                yield Sound(participant, samples, rate, *span)
                done += len(samples)
    except soundfile.LibsndfileError as error:
        raise InputError(f"{path} cannot be read as sound: {error.error_string} Save it as WAV or FLAC.") from None


def _read(paths: Sequence[Path], options: Options) -> Iterator[Record]:
    path = paths[0]
    participant = options.sole_participant(path)
    start = options.clock(participant)
    if options.start is None:
        # A place of its own that depends on the file alone, so that a folder of clips can be ingested.
        start = zlib.crc32(path.read_bytes()) % (_UNDATED_DAYS * 24 * 60) * MINUTE
        log.warning("%s has no clock and no --start, so it gets the placeholder time %s.", path, *times.iso([start]))
    return sounds(path, participant, start)


MAPPER = Mapper("audio", lambda path: [path] if path.suffix.lower() in SUFFIXES else [], _read, SUFFIXES)
