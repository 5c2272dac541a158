"""What tells rooms apart, as a plain table: `time`, then `bssid` and `rssi`, or `mag_*` and `acc_*`, or all."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from situgraph.kg.errors import InputError
from situgraph.kg.terms import digest
from situgraph.kg.times import Instants
from situgraph.kg.windows import ACCELERATION, ACCESS_POINTS, FINGERPRINT, MAGNETIC_FIELD
from situgraph.mappers import clock, plain, signals
from situgraph.mappers.records import Options, Record, Signal
from situgraph.mappers.table import Table, has_columns

_WIFI = ("bssid", "rssi")


def codes(names: Sequence[str]) -> NDArray[np.float32]:
    """24 bits for each access point. Public maps turn its address into a position, so that is not stored."""
    known = {name: int(digest(re.sub(r"[:.-]", "", name.lower()))[:6], 16) for name in set(names)}
    return np.array([known[name] for name in names], dtype=np.float32)


def scans(participant: str, instants: Instants, points: NDArray[np.float32], dbm: NDArray[np.float64]) -> Signal:
    return Signal(participant, FINGERPRINT, ACCESS_POINTS, instants, np.column_stack([points, dbm]), "phone")


def _read(participant: str, table: Table, options: Options) -> Iterator[Record]:
    has_wifi = all(name in table for name in _WIFI)
    if not (has_wifi or "mag_x" in table):
        raise InputError(
            f"{table.path} needs the columns bssid and rssi, or mag_x, mag_y and mag_z. Add or rename them."
        )
    instants = clock.instants(table, "time", options, participant, elapsed=True)
    if has_wifi:
        heard = table.given("bssid") | table.given("rssi")
        rows = table.where(heard)
        rows.filled("bssid")
        dbm = rows.numbers("rssi")
        rows.refuse((dbm > 0) | (dbm < -130), "a strength lies from -130 to 0. Give it in dBm", "rssi")
        yield scans(participant, instants[heard], codes(rows.texts("bssid")), dbm)
    sign = -1 if options.acc_sign == "apple" else 1
    for sensor, channel, unit, scale in (
        ("mag", MAGNETIC_FIELD, None, 1),
        ("acc", ACCELERATION, options.acc_unit, sign),
    ):
        names = [f"{sensor}_{axis}" for axis in "xyz"]
        if missing := [name for name in names if name not in table]:
            if len(missing) < len(names):
                raise InputError(f"{table.path} has no column {missing[0]}. A sensor needs all of {', '.join(names)}.")
            continue
        scales = [scale * signals.factor(channel, table.header.units.get(name, unit), table.path) for name in names]
        values = signals.axes(table, names, scales)
        yield replace(signals.motion(participant, "phone", channel, instants, values, table.path), modality=FINGERPRINT)


def _has_wifi(path: Path) -> bool:
    """A table of positions stays one, though it names the access points that were heard there."""
    return has_columns(path, _WIFI) and not has_columns(path, plain.COLUMNS["gps"])


MAPPER = plain.mapper("fingerprints", ("time",), _read, _has_wifi)
