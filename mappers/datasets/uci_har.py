"""UCI HAR (Anguita et al., 2013): a phone on the waist, already cut into windows of 128 samples at 50 Hz."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from situgraph.kg.errors import InputError
from situgraph.kg.ontology import ACTIVITY
from situgraph.kg.times import MINUTE, SECOND
from situgraph.kg.windows import ACCELERATION, ANGULAR_VELOCITY, MOTION
from situgraph.mappers import signals
from situgraph.mappers.datasets.alignment import aligned
from situgraph.mappers.records import Annotation, Clip, Mapper, Options, Record
from situgraph.mappers.table import Table

_NAME = re.compile(r"(?:total_acc|body_gyro)_[xyz]_((test|train)\.(?:csv|txt))")
_SAMPLES = 128
_LENGTH = _SAMPLES * SECOND // 50


def _files(path: Path) -> list[Path]:
    if not (name := _NAME.fullmatch(path.name)):
        return []
    folder = path.absolute().parent
    axes = [folder / f"{sensor}_{axis}_{name[1]}" for sensor in ("total_acc", "body_gyro") for axis in "xyz"]
    # UCI keeps the labels one folder up.
    beside = folder.parent if folder.name == "Inertial Signals" else folder
    return [*axes, beside / f"subject_{name[2]}.txt", beside / f"y_{name[2]}.txt"]


def _axis(path: Path) -> NDArray[np.float64]:
    if path.suffix == ".csv":
        table = Table.headless(path, [f"sample {number + 1}" for number in range(_SAMPLES)], ",")
        return np.column_stack([table.numbers(name) for name in table.header.names])
    try:
        values = np.loadtxt(path, ndmin=2)
    except ValueError:
        values = np.empty((0, 0))
    if values.shape[1] != _SAMPLES or not np.isfinite(values).all():
        raise InputError(f"{path} does not hold {_SAMPLES} numbers in each row. It may be cut off; copy it again.")
    return values


def _read(paths: Sequence[Path], options: Options) -> Iterator[Record]:
    if options.participant:
        raise InputError(f"{paths[6]} says whose each window is, so --participant cannot. Leave it out.")
    axes = [_axis(path) for path in paths[:6]]
    subjects, labels = (Table.headless(path, ["code"], ",") for path in paths[6:])
    counts = [*map(len, axes), len(subjects), len(labels)]
    if len(set(counts)) > 1:
        short = paths[counts.index(min(counts))]
        raise InputError(f"{short} has {min(counts)} rows, and others have {max(counts)}. Copy it again.")
    channels = {
        ACCELERATION: np.stack(axes[:3], axis=2) * signals.GRAVITY,
        ANGULAR_VELOCITY: np.stack(axes[3:], axis=2),
    }
    bouts = list(zip(subjects.numbers("code").astype(int).tolist(), labels.texts("code"), strict=True))
    ends: dict[str, int] = {}
    for (subject, code), own in groupby(range(len(bouts)), bouts.__getitem__):
        participant, rows = f"har-{subject:02}", list(own)
        # The windows overlap by half, but are laid end to end, with a minute between activities.
        start = ends.get(participant, options.clock(participant)) + MINUTE
        ends[participant] = start + len(rows) * _LENGTH
        for begin, row in zip(range(start, ends[participant], _LENGTH), rows, strict=True):
            values = {channel: array[row] for channel, array in channels.items()}
            yield Clip(participant, MOTION, "phone", begin, begin + _LENGTH, values)
        # UCI HAPT holds the same recordings, and numbers these six activities alike.
        label = aligned("uci-hapt", code, labels.origin(rows[0]))
        yield Annotation(participant, ACTIVITY, label, start, ends[participant], labels.origin(rows[0]))


MAPPER = Mapper("uci-har", _files, _read)
