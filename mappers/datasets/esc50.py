"""ESC-50 (Piczak, 2015): clips of 5 s. It names no people, so each source recording stands for one."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from situgraph.kg.ontology import ACTIVITY
from situgraph.kg.times import HOUR, MINUTE
from situgraph.mappers.apps.sound import sounds
from situgraph.mappers.datasets.alignment import alignment
from situgraph.mappers.records import Annotation, Mapper, Options, Record

# Fold, source, take and class.
_NAME = re.compile(r"[1-5]-\d+-[A-Z]-[1-4]?\d\.wav")


def _subject(path: Path) -> str:
    return f"esc50-{path.stem.split('-')[1]}"


def _read(paths: Sequence[Path], options: Options) -> Iterator[Record]:
    path, labels = paths[0], alignment("esc50")
    participant, (*_, take, code) = options.participant or _subject(path), path.stem.split("-")
    start = options.clock(participant) + int(code) * HOUR + (ord(take) - ord("A")) * MINUTE
    for sound in sounds(path, participant, start):
        yield replace(sound, ambient=True)
        yield Annotation(participant, ACTIVITY, labels.get(code, labels["other"]), sound.start, sound.end, str(path))


MAPPER = Mapper("esc50-daily", lambda path: [path] if _NAME.fullmatch(path.name) else [], _read, subject=_subject)
