"""MotionSense (Malekzadeh et al., 2019): an iPhone in a trouser pocket at 50 Hz, one activity for each trial."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from situgraph.kg.ontology import ACTIVITY
from situgraph.kg.times import MINUTE, SECOND
from situgraph.kg.windows import ACCELERATION, ANGULAR_VELOCITY
from situgraph.mappers import signals
from situgraph.mappers.datasets.alignment import aligned
from situgraph.mappers.records import Annotation, Mapper, Options, Person, Record
from situgraph.mappers.table import Table

_TRIAL = re.compile(r"[a-z]{3}_\d+/sub_\d+\.csv")
_SUBJECTS = "data_subjects_info.csv"
_STEP = SECOND // 50
_GRAVITY, _USER, _ROTATION = (
    [f"{sensor}.{axis}" for axis in "xyz"] for sensor in ("gravity", "useracceleration", "rotationrate")
)


def _files(path: Path) -> list[Path]:
    folder = path.absolute().parent
    if not _TRIAL.fullmatch(f"{folder.name}/{path.name}"):
        return []
    subjects = folder.parent.parent / _SUBJECTS
    return [path, *[subjects] * subjects.is_file()]


def _subject(path: Path) -> str:
    return f"motionsense-{path.stem.removeprefix('sub_'):0>2}"


def _read(paths: Sequence[Path], options: Options) -> Iterator[Record]:
    path = paths[0]
    code, trial = path.absolute().parent.name.split("_")
    subject = int(path.stem.removeprefix("sub_"))
    participant = options.participant or _subject(path)
    table = Table.read(path, _GRAVITY + _USER + _ROTATION)
    # The trials have no clock, and are laid out ten minutes apart.
    start = options.clock(participant) + (int(trial) - 1) * 10 * MINUTE
    instants = start + np.arange(len(table)) * _STEP
    # Apple gives the direction of gravity, where Android gives the force that opposes it.
    total = signals.axes(table, _GRAVITY, -signals.GRAVITY) + signals.axes(table, _USER, -signals.GRAVITY)
    yield signals.motion(participant, "phone", ACCELERATION, instants, total, path)
    yield signals.motion(participant, "phone", ANGULAR_VELOCITY, instants, signals.axes(table, _ROTATION), path)
    label = aligned("motionsense", code, path)
    yield Annotation(participant, ACTIVITY, label, start, start + len(table) * _STEP, str(path))
    for subjects in paths[1:]:
        people = Table.read(subjects, ("code", "weight", "height", "age", "gender"))
        own = people.where(people.numbers("code") == subject)
        for weight, height, age, gender in zip(*map(own.texts, ("weight", "height", "age", "gender")), strict=True):
            sex = {"0": "female", "1": "male"}.get(gender, gender)
            yield Person(participant, {"weight_kg": weight, "height_cm": height, "age": age, "gender": sex})


MAPPER = Mapper("motionsense", _files, _read, subject=_subject)
