"""A depth camera's skeletons as a plain table: `time`, then x, y and z in metres for each of 20 joints, y up."""

from collections.abc import Iterator

import numpy as np

from situgraph.kg.errors import InputError
from situgraph.kg.windows import JOINT_NAMES, JOINTS, SKELETON
from situgraph.mappers import clock, plain, signals
from situgraph.mappers.records import Options, Record, Signal
from situgraph.mappers.table import Table

_COLUMNS = [f"{joint}_{axis}" for joint in JOINT_NAMES for axis in "xyz"]


def _read(participant: str, table: Table, options: Options) -> Iterator[Record]:
    instants = clock.instants(table, "time", options, participant, elapsed=True)
    joints = signals.axes(table, _COLUMNS)
    # Cameras write nothing, or zeros, while they see nobody.
    seen = np.nan_to_num(joints).any(axis=1)
    if seen.any():
        poses = joints[seen].reshape(-1, len(JOINT_NAMES), 3)
        size = np.median(np.linalg.norm(np.ptp(poses, axis=1), axis=1))
        if not 0.3 < size < 4:
            raise InputError(f"{table.path}: the body is typically {size:.3g} across. Give the joints in metres.")
    yield Signal(participant, SKELETON, JOINTS, instants[seen], joints[seen], "camera")


MAPPER = plain.mapper("skeleton", ["time", *_COLUMNS], _read)
