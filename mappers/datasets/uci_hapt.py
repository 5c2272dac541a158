"""UCI HAPT (Reyes-Ortiz et al., 2015): a phone on the waist at 50 Hz, without timestamps."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from situgraph.kg.errors import InputError
from situgraph.kg.ontology import ACTIVITY
from situgraph.kg.times import HOUR, SECOND
from situgraph.kg.windows import ACCELERATION, ANGULAR_VELOCITY
from situgraph.mappers import signals
from situgraph.mappers.datasets.alignment import aligned
from situgraph.mappers.records import Annotation, Mapper, Options, Record
from situgraph.mappers.table import Table

_NAME = re.compile(r"(?:acc|gyro)_(exp(\d+)_user(\d+)\.txt)")
_STEP = SECOND // 50


def _files(path: Path) -> list[Path]:
    if not (name := _NAME.fullmatch(path.name)):
        return []
    labels = path.with_name("labels.txt")
    return [path.with_name(f"acc_{name[1]}"), path.with_name(f"gyro_{name[1]}"), *[labels] * labels.is_file()]


def _subject(path: Path) -> str:
    return f"hapt-{path.stem.rpartition('user')[2]}"


def _read(paths: Sequence[Path], options: Options) -> Iterator[Record]:
    experiment, user = map(int, re.findall(r"\d+", paths[0].name))
    participant = options.participant or _subject(paths[0])
    # User n made experiments 2n-1 and 2n, but user 10 made three. A person's experiments lie an hour apart.
    start = options.clock(participant) + max(0, experiment - (2 * user - (user <= 10))) * HOUR
    acc, gyro = (Table.headless(path, "xyz", " ") for path in paths[:2])
    if len(acc) != len(gyro):
        raise InputError(
            f"{acc.path} has {len(acc)} rows and {gyro.path.name} has {len(gyro)}. One is cut off; copy it again."
        )
    instants = start + np.arange(len(acc)) * _STEP
    for table, channel, scale in ((acc, ACCELERATION, signals.GRAVITY), (gyro, ANGULAR_VELOCITY, 1.0)):
        yield signals.motion(participant, "phone", channel, instants, signals.axes(table, "xyz", scale), table.path)
    for path in paths[2:]:
        labels = Table.headless(path, ("experiment", "user", "activity", "first", "last"), " ")
        labels = labels.where(labels.numbers("experiment") == experiment)
        firsts, lasts = (labels.numbers(name).astype(int) for name in ("first", "last"))
        labels.refuse(lasts > len(acc), f"{acc.path.name} ends before that sample. Copy it again", "last")
        for row, code in enumerate(labels.texts("activity")):
            span = start + int(firsts[row] - 1) * _STEP, start + int(lasts[row]) * _STEP
            origin = labels.origin(row)
            yield Annotation(participant, ACTIVITY, aligned("uci-hapt", code, origin), *span, origin)


MAPPER = Mapper("uci-hapt", _files, _read, subject=_subject)
