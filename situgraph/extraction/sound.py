"""Sound becomes descriptors."""

import logging
from collections.abc import Iterable, Iterator

from situgraph.mappers.records import Options, Person, Record, Sound
from situgraph.recognizers.threads import single_threaded

log = logging.getLogger(__name__)


def extracted(records: Iterable[Record], options: Options, where: object) -> Iterator[Record]:
    listened, heard = None, False
    for record in records:
        if not isinstance(record, Sound):
            yield record
            continue
        from situgraph.recognizers.audio.extraction import describe

        with single_threaded():
            clips = describe(record, options.speech_encoder, options.ambient_sound or record.ambient)
        listened, heard = record.participant, heard or bool(clips)
        yield from clips
    if listened and not heard:
        # A silent recording is no mistake, and must not stop a folder of them.
        cure = "" if options.ambient_sound else " To describe other sounds, give --ambient-sound."
        log.warning("%s holds no speech.%s", where, cure)
        yield Person(listened)
