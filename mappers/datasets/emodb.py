"""The Berlin Database of Emotional Speech (Burkhardt et al., 2005): ten actors, one short sentence in each file."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from situgraph.kg.ontology import EMOTION
from situgraph.kg.times import HOUR, MINUTE
from situgraph.mappers.apps.sound import sounds
from situgraph.mappers.datasets.alignment import aligned
from situgraph.mappers.records import Annotation, Mapper, Options, Record

_EMOTIONS = "WLEAFTN"
# Speaker, sentence, emotion and take.
_NAME = re.compile(rf"\d\d[ab][01]\d[{_EMOTIONS}][a-h]\.wav")


def _subject(path: Path) -> str:
    return f"emodb-{path.name[:2]}"


def _read(paths: Sequence[Path], options: Options) -> Iterator[Record]:
    path = paths[0]
    participant = options.participant or _subject(path)
    sentence, emotion, take = path.name[2:5], path.name[5], path.name[6]
    # The clips have no clock: each sentence gets an hour, and each of its clips a minute.
    start = options.clock(participant) + (20 * (sentence[0] == "b") + int(sentence[1:])) * HOUR
    start += (8 * _EMOTIONS.index(emotion) + ord(take) - ord("a")) * MINUTE
    for sound in sounds(path, participant, start):
        yield sound
        yield Annotation(participant, EMOTION, aligned("emodb", emotion, path), sound.start, sound.end, str(path))


MAPPER = Mapper("emodb", lambda path: [path] if _NAME.fullmatch(path.name) else [], _read, subject=_subject)
