"""CSV exports of phyphox. The app gives acceleration with Android's sign on iOS too, so no sign is changed."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from situgraph.kg.errors import InputError
from situgraph.kg.samples import Channel
from situgraph.kg.times import SECOND, Instants
from situgraph.kg.windows import ACCELERATION, ANGULAR_VELOCITY, FIXES, MAGNETIC_FIELD
from situgraph.mappers import clock, signals
from situgraph.mappers.apps import export
from situgraph.mappers.records import Mapper, Options, Record
from situgraph.mappers.table import Header, Table

log = logging.getLogger(__name__)

# A column is "Acceleration x (m/s^2)" or just "X (m/s^2)", by experiment and platform. Its unit tells the sensor.
_PREFIXES = ("", "acceleration_", "linear_acceleration_", "gravity_", "gyroscope_", "rotation_", "magnetic_field_")
_CHANNELS = {"m/s2": ACCELERATION, "rad/s": ANGULAR_VELOCITY, "ut": MAGNETIC_FIELD}
_EVENT_COLUMNS = ("event", "experiment_time", "system_time")


def _header(path: Path) -> Header | None:
    header = Header.find(path, ("time",))
    return header if header and header.units.get("time", "").lower() == "s" else None


def _sensor(header: Header) -> tuple[Channel, list[str]] | None:
    if header.units.get("latitude") == "°" and "horizontal_accuracy" in header.names:
        return FIXES, ["latitude", "longitude", "horizontal_accuracy"]
    for prefix in _PREFIXES:
        if channel := _CHANNELS.get(signals.spelling(header.units.get(f"{prefix}x", ""))):
            return channel, [prefix + axis for axis in "xyz"]
    return None


def _belongs(path: Path) -> bool:
    """A user's own table may lie among those of an export."""
    header = _header(path)
    return header is not None and (_sensor(header) is not None or not header.count(("acc_x", "latitude", "lat")))


def _files(path: Path) -> list[Path]:
    if path.suffix.lower() != ".csv":
        return []
    folder = path.absolute().parent.parent if path.absolute().parent.name == "meta" else path.absolute().parent
    meta = [one for name in ("time.csv", "device.csv") if (one := folder / "meta" / name).is_file()]
    if not meta:
        return [path] if (header := _header(path)) and _sensor(header) else []
    tables = [one for one in export.tables(folder) if _belongs(one)]
    return tables + meta if tables and path.absolute() in tables + meta else []


def _starts(path: Path, options: Options, participant: str) -> tuple[Instants, Instants, int | None]:
    """The experiment time and the Unix time of each start, and the experiment time of the pause that ends it all."""
    events = Table.read(path, _EVENT_COLUMNS)
    kinds = np.char.upper(events.texts("event"))
    events.refuse(~np.isin(kinds, ("START", "PAUSE")), "that is neither START nor PAUSE. Export it again", "event")
    started = kinds == "START"
    if not started.any():
        events.fail(0, "the experiment never starts. Export it again")
    elapsed = np.rint(events.numbers("experiment_time") * SECOND).astype(np.int64)
    events.refuse(np.diff(elapsed, prepend=0) < -SECOND // 100, "time runs backwards. Export it again")
    unix = clock.instants(events, "system_time", Options(options.ontology), participant)
    if options.start:
        log.warning("%s has a clock of its own, so --start does not apply to it.", path)
    return elapsed[started], unix[started], None if started[-1] else int(elapsed[-1])


def _instants(table: Table, starts: tuple[Instants, Instants, int | None]) -> Instants:
    """Experiment time stands still during a pause, so each sample counts from the latest start before it."""
    experiment, unix, end = starts
    seconds = table.numbers("time")
    table.refuse(
        np.abs(seconds) > (1e8 if end is None else end / SECOND + 5),
        "that is after the last pause in meta/time.csv, which may be cut off. Export the experiment again",
        "time",
    )
    elapsed = np.rint(seconds * SECOND).astype(np.int64)
    run = np.maximum(np.searchsorted(experiment, elapsed, side="right") - 1, 0)
    return np.asarray(unix[run] + elapsed - experiment[run])


def _undated(table: Table, options: Options, participant: str) -> Instants:
    seconds = table.numbers("time")
    if seconds[0] * SECOND >= clock.EARLIEST:
        return clock.instants(table, "time", options, participant)
    if not options.start:
        raise InputError(f"{table.path} has no meta/time.csv beside it to date it. Give the whole export, or --start.")
    # All sensors count from the start of the experiment, not from their own first row.
    delay = table.as_first("delay", round(float(seconds.min()) * SECOND))
    return clock.instants(table, "time", options, participant, elapsed=True) + delay


def _read(paths: Sequence[Path], options: Options) -> Iterator[Record]:
    participant = options.sole_participant(paths[0])
    meta = {path.name: path for path in paths[1:] if path.parent.name == "meta"}
    starts = _starts(meta["time.csv"], options, participant) if "time.csv" in meta else None
    found: set[Channel] = set()
    unread, linear = [], None
    for path in (path for path in paths if path not in meta.values()):
        header = _header(path)
        channel, names = (header and _sensor(header)) or (None, [""])
        title = f"{path.stem} {names[0]}".lower()
        partial = channel is ACCELERATION and ("linear" in title or "gravity" in title)
        linear = path if partial else linear
        # Indoors, a location table has its header and nothing more.
        if channel is None or channel in found or partial or (channel is FIXES and export.is_blank(path)):
            unread.append(path)
            continue
        found.add(channel)
        for table in Table.blocks(path, ("time", *names), "time"):
            instants = _instants(table, starts) if starts else _undated(table, options, participant)
            if channel is FIXES:
                yield signals.position(participant, instants, signals.fixes(table), table.origin)
            else:
                device, values = options.device or "phone", signals.axes(table, names)
                yield signals.motion(participant, device, channel, instants, values, table.place)
    export.account(found, unread, linear, "Record with the sensor 'Acceleration with g'")


MAPPER = Mapper("phyphox", _files, _read, (".csv",))
