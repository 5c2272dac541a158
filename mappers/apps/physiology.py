"""A wristband's or chest strap's signals as a plain table: `time`, and any of `eda`, `hr`, `ibi` and `temp`."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from situgraph.kg.errors import InputError
from situgraph.kg.samples import Channel
from situgraph.kg.times import Instants
from situgraph.kg.windows import BEAT_INTERVALS, HEART_RATE, PHYSIOLOGY, SKIN_CONDUCTANCE, SKIN_TEMPERATURE
from situgraph.mappers import clock, plain, signals
from situgraph.mappers.records import Options, Record, Signal
from situgraph.mappers.table import Table, has_columns

log = logging.getLogger(__name__)


class _Sensor(NamedTuple):
    channel: Channel
    units: dict[str, float]  # The first is the one that is stored.
    lowest: float
    highest: float


_SENSORS = {
    "eda": _Sensor(SKIN_CONDUCTANCE, {"us": 1, "microsiemens": 1, "ns": 1e-3}, 0, 150),
    "hr": _Sensor(HEART_RATE, {"bpm": 1, "1/min": 1, "beats/min": 1}, 20, 260),
    "ibi": _Sensor(BEAT_INTERVALS, {"s": 1, "ms": 1e-3}, 0.2, 3),
    "temp": _Sensor(SKIN_TEMPERATURE, {"degc": 1, "c": 1}, 0, 50),
}


def signal(participant: str, name: str, instants: Instants, values: NDArray[np.float64], where: object) -> Signal:
    """Values in the stored unit. NaN is left out, and so is what no body gives, such as a heart rate of 0."""
    sensor = _SENSORS[name]
    given, possible = ~np.isnan(values), (values >= sensor.lowest) & (values <= sensor.highest)
    if (wrong := given & ~possible).any():
        limits = f"{sensor.lowest:g} to {sensor.highest:g} {next(iter(sensor.units))}"
        if 2 * np.count_nonzero(values[wrong]) > np.count_nonzero(values[given]):
            raise InputError(
                f"{where}: {name} is typically {np.median(values[wrong]):.4g}, where a body gives {limits}. "
                f"Convert it, or name its unit in the header, like {name} ({list(sensor.units)[-1]})."
            )
        log.warning("%s: left out %d values of %s that lie outside %s.", where, wrong.sum(), name, limits)
    return Signal(participant, PHYSIOLOGY, sensor.channel, instants[possible], values[possible, None], "wearable")


def _read(participant: str, table: Table, options: Options) -> Iterator[Record]:
    if not _has_sensor(table.path):
        raise InputError(f"{table.path} has no column eda, hr or ibi. Add or rename one.")
    instants = clock.instants(table, "time", options, participant, elapsed=True)
    for name in filter(table.__contains__, _SENSORS):
        units = _SENSORS[name].units
        unit = signals.spelling(table.header.units.get(name, next(iter(units))))
        if unit not in units:
            raise InputError(f"{table.path}: {name} is in {table.header.units[name]!r}. Give it in {', '.join(units)}.")
        values = table.numbers(name, optional=True) * units[unit]
        given = ~np.isnan(values)
        yield signal(participant, name, instants[given], values[given], table.path)


def _has_sensor(path: Path) -> bool:
    return any(has_columns(path, ("time", name)) for name in ("eda", "hr", "ibi"))


def _is_only_physiology(path: Path) -> bool:
    """A table of motion or positions stays one, though it has a heart rate too."""
    return _has_sensor(path) and not any(has_columns(path, plain.COLUMNS[name]) for name in ("inertial", "gps"))


MAPPER = plain.mapper("physiology", ("time",), _read, _is_only_physiology)
