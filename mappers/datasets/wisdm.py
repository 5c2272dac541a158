"""WISDM 2019 (Weiss et al.): a phone and a watch worn together, each with a clock of its own."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from situgraph.kg.ontology import ACTIVITY
from situgraph.kg.times import MINUTE, SECOND
from situgraph.kg.windows import ACCELERATION, ANGULAR_VELOCITY
from situgraph.mappers import signals
from situgraph.mappers.datasets.alignment import aligned
from situgraph.mappers.records import Annotation, Mapper, Options, Record
from situgraph.mappers.table import Table

_NAME = re.compile(r"data_(\d+)_(accel|gyro)_(phone|watch)\.txt")
_CHANNELS = {"accel": ACCELERATION, "gyro": ANGULAR_VELOCITY}
_BLOCK = 10 * MINUTE
_STEP = SECOND // 20


def _files(path: Path) -> list[Path]:
    if not (name := _NAME.fullmatch(path.name)):
        return []
    raw = path.absolute().parent.parent.parent
    streams = [
        folder / f"data_{name[1]}_{sensor}_{device}.txt"
        for device in ("phone", "watch")
        for sensor in _CHANNELS
        for folder in (raw / device / sensor, path.absolute().parent)
    ]
    return [stream for stream in dict.fromkeys(streams) if stream.is_file()]


def _subject(path: Path) -> str:
    return f"wisdm-{path.stem.split('_')[1]}"


def _blocks(path: Path) -> Iterator[tuple[str, Table]]:
    table = Table.headless(path, ("subject", "activity", "timestamp", "x", "y", "z"), ",")
    closed = np.asarray(pc.ends_with(table.filled("z"), ";"))
    table.refuse(~closed, "it lacks its closing semicolon. The file may be cut off; copy it again")
    cells = table.cells.set_column(5, "z", pc.utf8_rtrim(table.filled("z"), ";"))
    return replace(table, cells=cells).groups("activity")


def _read(paths: Sequence[Path], options: Options) -> Iterator[Record]:
    participant = options.participant or _subject(paths[0])
    blocks: dict[str, dict[str, dict[str, Table]]] = {}
    for path in paths:
        _, _, sensor, device = path.stem.split("_")
        for code, rows in _blocks(path):
            blocks.setdefault(code, {}).setdefault(device, {})[sensor] = rows
    for code, devices in blocks.items():
        origin = next(rows for sensors in devices.values() for rows in sensors.values()).origin(0)
        label = aligned("wisdm", code, origin)
        # The devices' clocks differ by days, so each activity gets a block in which both start together.
        start = end = options.clock(participant) + (ord(code) - ord("A") + 1) * _BLOCK
        for device, sensors in devices.items():
            clocks = {sensor: (rows.numbers("timestamp") // 1000).astype(np.int64) for sensor, rows in sensors.items()}
            all_running = max(clock.min() for clock in clocks.values())
            for sensor, rows in sensors.items():
                instants = start + clocks[sensor] - all_running
                rows.refuse(
                    abs(instants - start) > _BLOCK // 2, "that is far from the rest of its activity", "timestamp"
                )
                yield signals.motion(
                    participant, device, _CHANNELS[sensor], instants, signals.axes(rows, "xyz"), rows.path
                )
                end = max(end, -(-(int(instants.max()) + _STEP) // SECOND) * SECOND)
        yield Annotation(participant, ACTIVITY, label, start, end, origin)


MAPPER = Mapper("wisdm", _files, _read, subject=_subject)
