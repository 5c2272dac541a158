"""UTD-MHAD (Chen et al., 2015): short actions before a Kinect, with one inertial sensor worn at the same time."""

import re
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from situgraph.kg.errors import InputError
from situgraph.kg.ontology import ACTIVITY
from situgraph.kg.times import MINUTE, SECOND
from situgraph.kg.windows import ACCELERATION, ANGULAR_VELOCITY, JOINTS, MOTION, SKELETON
from situgraph.mappers import signals
from situgraph.mappers.datasets.alignment import aligned
from situgraph.mappers.records import Annotation, Clip, Mapper, Options, Record

_NAME = re.compile(r"(a\d+_s\d+_t\d+)_(inertial|skeleton)\.mat")
# The variable in each kind of file, and its shape apart from time.
_CONTENT = {"inertial": ("d_iner", 0, (6,)), "skeleton": ("d_skel", 2, (20, 3))}


def _files(path: Path) -> list[Path]:
    if not (name := _NAME.fullmatch(path.name)):
        return []
    folder = path.absolute().parent
    twins = [place / f"{name[1]}_{kind}.mat" for kind in _CONTENT for place in (folder.parent / kind.title(), folder)]
    return [twin for twin in dict.fromkeys(twins) if twin.is_file()]


def _subject(path: Path) -> str:
    return f"utd-{path.name.split('_')[1].removeprefix('s')}"


def _load(path: Path, kind: str) -> NDArray[Any]:
    from scipy.io import loadmat
    from scipy.io.matlab import MatReadError

    variable, time_axis, shape = _CONTENT[kind]
    try:
        values = np.moveaxis(loadmat(path)[variable], time_axis, 0)
    except (MatReadError, KeyError, ValueError, OSError, IndexError, zlib.error):
        values = np.empty(0)
    if values.shape[1:] != shape or not len(values) or not np.isfinite(values).all():
        raise InputError(f"{path} does not hold a whole {variable} array. It may be cut off; copy it again.")
    return values.reshape(len(values), -1)


def _read(paths: Sequence[Path], options: Options) -> Iterator[Record]:
    action, _, trial = map(int, re.findall(r"\d+", paths[0].name))
    participant = options.participant or _subject(paths[0])
    arrays = {(kind := path.stem.rpartition("_")[2]): _load(path, kind) for path in paths}
    start = options.clock(participant) + (10 * action + trial) * MINUTE
    # Both files start and end together, though their nominal rates disagree; the inertial sensor's is trusted.
    end = start + (
        len(arrays["inertial"]) * SECOND // 50 if "inertial" in arrays else len(arrays["skeleton"]) * SECOND // 30
    )
    if (motion := arrays.get("inertial")) is not None:
        channels = {ACCELERATION: motion[:, :3] * signals.GRAVITY, ANGULAR_VELOCITY: np.radians(motion[:, 3:])}
        # For six actions the sensor is on the thigh. Calling it a phone there would give their labels away.
        yield Clip(participant, MOTION, "watch", start, end, channels)
    if "skeleton" in arrays:
        yield Clip(participant, SKELETON, "camera", start, end, {JOINTS: arrays["skeleton"]})
    yield Annotation(participant, ACTIVITY, aligned("utd-mhad", str(action), paths[0]), start, end, str(paths[0]))


MAPPER = Mapper("utd-mhad", _files, _read, subject=_subject)
