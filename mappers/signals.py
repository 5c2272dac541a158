"""Sensor values to signals: SI units, one sign convention, and checks that the numbers can be what they claim."""

import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from situgraph.kg.errors import InputError
from situgraph.kg.samples import Channel
from situgraph.kg.times import Instants
from situgraph.kg.windows import ACCELERATION, ANGULAR_VELOCITY, FIXES, MAGNETIC_FIELD, MOTION, POSITION
from situgraph.mappers.records import Signal
from situgraph.mappers.table import Table

log = logging.getLogger(__name__)

GRAVITY = 9.80665
_FACTORS = {
    ACCELERATION: {"m/s2": 1.0, "g": GRAVITY, "mg": GRAVITY / 1000},
    ANGULAR_VELOCITY: {"rad/s": 1.0, "deg/s": np.pi / 180, "dps": np.pi / 180},
    MAGNETIC_FIELD: {"ut": 1.0, "nt": 1e-3, "gauss": 100.0},
}
_SPELLINGS = str.maketrans({"²": "2", "^": "", " ": "", "µ": "u", "μ": "u", "°": "deg"})
_ACCURACIES = ("accuracy", "accuracy_m", "horizontal_accuracy", "horizontalaccuracy")
# A few samples can have any size; a second or two of them cannot.
_ENOUGH_TO_JUDGE = 100


def spelling(unit: str) -> str:
    return unit.translate(_SPELLINGS).lower()


def factor(channel: Channel, unit: str | None, where: object) -> float:
    """What to multiply values in this unit by."""
    factors = _FACTORS[channel]
    if unit is None:
        return 1.0
    if (key := spelling(unit)) not in factors:
        raise InputError(f"{where}: {unit!r} is not a known unit. Use one of {', '.join(factors)}.")
    return factors[key]


def axes(table: Table, names: Sequence[str], scale: float | Sequence[float] = 1.0) -> NDArray[np.float32]:
    """Columns side by side. A row may leave them all empty, when it belongs to another sensor."""
    values = np.empty((len(table), len(names)), dtype=np.float32)
    scales = np.broadcast_to(scale, len(names))

    def fill(position: int) -> NDArray[np.bool_]:
        column = table.numbers(names[position], optional=True)
        table.refuse(np.abs(column) > 1e9, "no sensor reads that. Correct or remove the row", names[position])
        np.multiply(column, scales[position], out=values[:, position], casting="same_kind")
        return np.isnan(column)

    with ThreadPoolExecutor(2) as pool:
        # Threads cost more than a short table takes.
        empty = list((pool.map if len(table) > 50_000 else map)(fill, range(len(names))))
    present = ~np.logical_and.reduce(empty)
    for name, missing in zip(names, empty, strict=True):
        table.refuse(missing & present, f"{name} is empty. The file may be cut off; complete or remove the row")
    return values


def motion(
    participant: str, device: str, channel: Channel, instants: Instants, values: NDArray[np.float32], where: object
) -> Signal:
    """A motion signal from values in SI units. Rows of NaN are left out."""
    if (absent := np.isnan(values[:, 0])).any():
        instants, values = instants[~absent], values[~absent]
    if len(values) >= _ENOUGH_TO_JUDGE:
        sizes = np.linalg.norm(values[:: max(1, len(values) // 10_000)], axis=1)
        typical = np.median(sizes)
        if channel is ACCELERATION and not 0.45 * GRAVITY < typical < 4 * GRAVITY:
            raise InputError(
                f"{where}: the acceleration is typically {typical:.3g} m/s², where gravity alone gives 9.81. "
                "Declare its unit with --acc-unit (m/s2, g or mg), and export it with gravity included."
            )
        if channel is ANGULAR_VELOCITY and (peak := np.quantile(sizes, 0.98)) > 20:
            raise InputError(
                f"{where}: the gyroscope often exceeds {peak:.0f} rad/s, faster than people turn. "
                "If it is in degrees, give --gyro-unit deg/s."
            )
    return Signal(participant, MOTION, channel, instants, values, device)


def fixes(table: Table) -> NDArray[np.float64]:
    """A table's latitude, longitude and accuracy, which is 0 where it is unknown."""
    name = next((name for name in _ACCURACIES if name in table), None)
    if name and (unit := table.header.units.get(name, "m")).lower() not in ("m", "meters", "metres"):
        raise InputError(f"{table.path}: {name} is in {unit!r}. Give it in metres.")
    accuracy = table.numbers(name, optional=True) if name else np.zeros(len(table))
    return np.column_stack([*(table.numbers(axis, optional=True) for axis in ("latitude", "longitude")), accuracy])


def position(participant: str, instants: Instants, fixes: NDArray[np.float64], origin: Callable[[int], str]) -> Signal:
    """A position signal from rows of latitude, longitude and accuracy. `origin` says where a row stands."""
    fixes[:, 2] = np.nan_to_num(fixes[:, 2])
    # Loggers write nothing or 0,0 when they have no fix, and iOS writes a negative accuracy.
    absent = np.isnan(fixes[:, :2]).all(axis=1) | (fixes[:, :2] == 0).all(axis=1) | (fixes[:, 2] < 0)
    wrong = ~((np.abs(fixes[:, 0]) <= 90) & (np.abs(fixes[:, 1]) <= 180)) & ~absent
    if wrong.any():
        row = int(wrong.argmax())
        raise InputError(
            f"{origin(row)}: latitude {fixes[row, 0]} and longitude {fixes[row, 1]} are not on Earth. "
            "Give both in decimal degrees, and check whether they are swapped."
        )
    if absent.any():
        log.warning("%s: left out %d fixes that have no position.", origin(int(absent.argmax())), absent.sum())
    return Signal(participant, POSITION, FIXES, instants[~absent], fixes[~absent], "gps")
