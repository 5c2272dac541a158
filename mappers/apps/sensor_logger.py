"""CSV exports of Sensor Logger. Units and signs follow UNITS.md and COORDINATES.md of awesome-sensor-logger."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from situgraph.kg.errors import InputError
from situgraph.kg.times import SECOND, Instants, checked_zone
from situgraph.kg.windows import ACCELERATION, ANGULAR_VELOCITY, MAGNETIC_FIELD
from situgraph.mappers import clock, signals
from situgraph.mappers.apps import export
from situgraph.mappers.records import Mapper, Options, Person, Record, Signal
from situgraph.mappers.spool import Spool
from situgraph.mappers.table import Header, Table, has_columns

log = logging.getLogger(__name__)

_GRAVITY, _USER, _ROTATION = (
    [sensor + axis for axis in "xyz"] for sensor in ("gravity", "acceleration", "rotationrate")
)
_PLAIN = {
    "gyroscope": (ANGULAR_VELOCITY, None),
    "magnetometer": (MAGNETIC_FIELD, None),
    "watchmagnetometer": (MAGNETIC_FIELD, "watch"),
}


def _is_metadata(path: Path) -> bool:
    return path.stem.lower() == "metadata" and has_columns(path, ("device_name", "recording_time"))


def _belongs(path: Path) -> bool:
    if not path.stat().st_size:
        # The app leaves an empty file for a sensor that had nothing to say, such as Annotation.csv.
        metadata = path.with_name("Metadata.csv")
        return path.stem[0].isupper() and metadata.is_file() and _is_metadata(metadata)
    header = Header.find(path, ("time", "seconds_elapsed"))
    own = header is not None and "seconds_elapsed" in header.names and not header.count(("acc_x", "participant"))
    return own or _is_metadata(path)


def _files(path: Path) -> list[Path]:
    if path.suffix.lower() != ".csv" or not _belongs(path):
        return []
    return [one for one in export.tables(path.parent) if _belongs(one)]


class _Gravity(Spool[tuple[Instants, NDArray[np.float32]]]):
    """A table of gravity, kept on disk in blocks until the acceleration that it belongs to is read."""

    def __init__(self) -> None:
        super().__init__()
        self._blocks: list[tuple[int, int, int]] = []  # The first and last instant of each, and its position.

    def add(self, instants: Instants, values: NDArray[np.float32]) -> None:
        self._blocks.append((instants.min(), instants.max(), self.put((instants, values))))

    def around(self, instants: Instants) -> tuple[Instants, NDArray[np.float32]]:
        """At least the samples among these instants, and the nearest on either side."""
        start, end = instants.min(), instants.max()
        start = max((last for _, last, _ in self._blocks if last <= start), default=start)
        end = min((first for first, _, _ in self._blocks if first >= end), default=end)
        near = [self.get(position) for first, last, position in self._blocks if last >= start and first <= end]
        return np.concatenate([known for known, _ in near]), np.concatenate([values for _, values in near])


@dataclass
class _Export:
    participant: str
    options: Options
    unread: dict[str, Path]  # By name, in lower case.
    metadata: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if path := self.unread.pop("metadata", None):
            table = Table.read(path, ("device_name",))
            self.metadata = {name: table.texts(name)[0] for name in table.cells.column_names}

    def has(self, name: str) -> bool:
        return name in self.unread and not export.is_blank(self.unread[name])

    def take(self, name: str, columns: Sequence[str] = "xyz") -> Iterator[tuple[Instants, Table]]:
        for table in Table.blocks(self.unread.pop(name), ("time", *columns), "time"):
            yield clock.instants(table, "time", self.options, self.participant), table

    def apple_sign(self, where: Path) -> bool:
        if platform := self.metadata.get("platform"):
            return platform.lower() == "ios" and self.metadata.get("standardisation", "").lower() != "true"
        if self.options.acc_sign != "apple":
            log.warning(
                "%s: no Metadata.csv names the platform, so it is read with Android's sign. "
                "For an iPhone without 'Standardise Units & Frames', give --acc-sign apple.",
                where,
            )
        return self.options.acc_sign == "apple"

    def acceleration(self) -> Iterator[tuple[Instants, NDArray[np.float32], str]]:
        if self.has("totalacceleration"):  # Only Android writes it.
            for instants, table in self.take("totalacceleration"):
                yield instants, signals.axes(table, "xyz"), table.place
        elif self.has("accelerometer") and self.has("gravity"):
            sign, where = -1 if self.apple_sign(self.unread["accelerometer"]) else 1, self.unread["gravity"]
            with _Gravity() as gravity:
                for instants, table in self.take("gravity"):
                    gravity.add(instants, signals.axes(table, "xyz"))
                for instants, table in self.take("accelerometer"):
                    total = signals.axes(table, "xyz") + gravity_at(instants, *gravity.around(instants), where)
                    yield instants, sign * total, table.place
        elif self.has("accelerometeruncalibrated"):
            scale = -signals.GRAVITY if self.apple_sign(self.unread["accelerometeruncalibrated"]) else 1.0
            for instants, table in self.take("accelerometeruncalibrated"):
                yield instants, signals.axes(table, "xyz", scale), table.place

    def wrist(self, name: str) -> Iterator[Signal]:
        for instants, table in self.take(name, _GRAVITY + _USER + _ROTATION):
            total = wrist_acceleration(signals.axes(table, _GRAVITY), signals.axes(table, _USER))
            for channel, values in ((ACCELERATION, total), (ANGULAR_VELOCITY, signals.axes(table, _ROTATION))):
                yield signals.motion(self.participant, "watch", channel, instants, values, table.place)

    def sensors(self) -> Iterator[Signal]:
        phone = self.options.device or "phone"
        for acceleration in self.acceleration():
            yield signals.motion(self.participant, phone, ACCELERATION, *acceleration)
        for name in list(filter(self.has, self.unread)):
            if name in _PLAIN:
                channel, device = _PLAIN[name]
                for instants, table in self.take(name):
                    values = signals.axes(table, "xyz")
                    yield signals.motion(self.participant, device or phone, channel, instants, values, table.place)
            elif "wristmotion" in name:
                yield from self.wrist(name)
            elif name.endswith("location") or has_columns(self.unread[name], ("latitude", "longitude")):
                for instants, table in self.take(name, ("latitude", "longitude")):
                    yield signals.position(self.participant, instants, signals.fixes(table), table.origin)


def wrist_acceleration(gravity: NDArray[np.float32], user: NDArray[np.float32]) -> NDArray[np.float32]:
    """Standardising changes unit and sign together, so the length of gravity tells both."""
    scale = -signals.GRAVITY if np.nanmedian(np.linalg.norm(gravity, axis=1)) < 3 else 1.0
    return (gravity + user) * np.float32(scale)


def gravity_at(wanted: Instants, instants: Instants, values: NDArray[np.float32], where: object) -> NDArray[np.float32]:
    """Android samples gravity on a clock of its own. Far from any of its samples, it is NaN."""
    order = np.argsort(instants)
    known, values = instants[order], values[order]
    gravity = np.column_stack([np.interp(wanted, known, axis) for axis in values.T]).astype(np.float32)
    after = np.minimum(np.searchsorted(known, wanted), len(known) - 1)
    far = np.minimum(abs(known[after] - wanted), abs(known[np.maximum(after - 1, 0)] - wanted)) > SECOND
    if far.any():
        log.warning("%s has no gravity for %d samples of acceleration, which are left out.", where, far.sum())
    gravity[far] = np.nan
    return gravity


def _read(paths: Sequence[Path], options: Options) -> Iterator[Record]:
    participant = options.sole_participant(paths[0])
    files = _Export(participant, options, {path.stem.lower(): path for path in paths})
    found = set()
    for signal in files.sensors():
        found.add(signal.channel)
        yield signal
    unread = list(files.unread.values()) if found or files.unread else paths
    export.account(found, unread, files.unread.get("accelerometer"), "Record with the sensor Gravity switched on")
    # The zone that the user gave wins: this recording may be from a journey.
    if (zone := files.metadata.get("recording_timezone")) and not options.zone(participant):
        try:
            yield Person(participant, timezone=checked_zone(zone))
        except InputError as error:
            log.warning("%s: %s Give it with --timezone.", paths[0].with_name("Metadata.csv"), error)


MAPPER = Mapper("sensor-logger", _files, _read, (".csv",))
