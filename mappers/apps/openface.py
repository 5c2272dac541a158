"""OpenFace's action units, for each frame or averaged over clips. Only their means over 3 s or a clip are kept."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from situgraph.kg.errors import InputError
from situgraph.kg.times import MINUTE, SECOND
from situgraph.kg.windows import ACTION_UNIT_NAMES, ACTION_UNITS, FACE
from situgraph.mappers import clock, plain
from situgraph.mappers.records import Clip, Mapper, Options, Person, Record
from situgraph.mappers.table import Table, has_columns

log = logging.getLogger(__name__)

COLUMNS = [name.lower() for name in ACTION_UNIT_NAMES]
_LEAST_CONFIDENCE = 0.75
_LEAST_SEEN = SECOND


def action_units(table: Table) -> NDArray[np.float32]:
    columns = [table.numbers(name) for name in COLUMNS]
    for name, values in zip(COLUMNS, columns, strict=True):
        most = 5 if name.endswith("_r") else 1
        table.refuse((values < 0) | (values > most), f"OpenFace gives 0 to {most} here. Use its own values", name)
    return np.column_stack(columns).astype(np.float32)


def clip(participant: str, start: int, end: int, means: NDArray[np.float32]) -> Clip:
    return Clip(participant, FACE, "camera", start, end, {ACTION_UNITS: means[None]})


def _clips(participant: str, table: Table, options: Options) -> Iterator[Record]:
    starts, ends = (clock.instants(table, name, options, participant) for name in ("start", "end"))
    table.refuse(ends <= starts, "that is not after the start. Check whether start and end are swapped", "end")
    table.refuse(ends - starts > MINUTE, "a clip lasts at most a minute. Give its frames instead", "end")
    units = action_units(table)
    repeated = pd.DataFrame(units).assign(start=starts, end=ends).duplicated().to_numpy()
    table.refuse(pd.Index(starts).duplicated() & ~repeated, "another clip starts then too. Keep one", "start")
    for row in np.flatnonzero(~repeated).tolist():
        yield clip(participant, int(starts[row]), int(ends[row]), units[row])


def _frames(participant: str, table: Table, options: Options) -> Iterator[Record]:
    instants = clock.instants(table, "time", options, participant, elapsed=True)
    first, seen = int(instants.min()), np.ones(len(table), dtype=bool)
    for name, least in (("success", 1), ("confidence", _LEAST_CONFIDENCE)):
        if name in table:
            seen &= table.numbers(name) >= least
    table, instants = table.where(seen), instants[seen]
    if "face_id" in table and len(np.unique(table.numbers("face_id"))) > 1:
        raise InputError(f"{table.path} has several faces in face_id. Keep only the participant's rows.")
    frames = pd.DataFrame(action_units(table), index=instants)
    frames = frames[~frames.index.duplicated()].sort_index()
    elapsed = frames.index.to_series() - first
    times, means = elapsed.groupby(elapsed // FACE.length), frames.groupby(elapsed // FACE.length).mean()
    means = means[times.max() - times.min() >= _LEAST_SEEN]
    for number, values in zip(means.index.tolist(), means.to_numpy(), strict=True):
        yield clip(participant, first + number * FACE.length, first + (number + 1) * FACE.length, values)
    if means.empty:
        log.warning("%s shows no face for a whole second. If its rows are clips, give them start and end.", table.path)
        yield Person(participant)


_BY_CLIP = plain.mapper("openface", ("start", "end", *COLUMNS), _clips)
_BY_FRAME = plain.mapper("openface", ("time", *COLUMNS), _frames)


def _read(paths: Sequence[Path], options: Options) -> Iterator[Record]:
    yield from (_BY_CLIP if has_columns(paths[0], ("start", "end")) else _BY_FRAME).read(paths, options)


MAPPER = Mapper("openface", lambda path: [path] if has_columns(path, COLUMNS[:2]) else [], _read, _BY_FRAME.suffixes)
