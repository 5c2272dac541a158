"""The plain tables that any user can write."""

import logging
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np

from situgraph.kg.errors import InputError
from situgraph.kg.ontology import CATEGORIES, LOCATION, LOW_LEVEL, Category, category_named
from situgraph.kg.times import DAY, checked_zone
from situgraph.kg.windows import ACCELERATION, ANGULAR_VELOCITY, MAGNETIC_FIELD
from situgraph.mappers import clock, signals
from situgraph.mappers.records import Annotation, Mapper, Options, Person, Place, Record, Report
from situgraph.mappers.table import NOT_AVAILABLE, SUFFIXES, Table, has_columns

log = logging.getLogger(__name__)

# Each hour of an interval is indexed, and one this long is a typing error in the year.
_LONGEST_INTERVAL = 400 * DAY
_INTERVAL_COLUMNS = ("category", "label", "start", "end")
_OTHER_IDENTIFIERS = ("participant_id", "subject", "subject_id", "user", "user_id")
_DEVICES = ("phone", "watch")
# What people write under a table, or what remains of a second header.
_NOT_A_NAME = re.compile(r"((sub|grand )?totals?|sum|average|mean|median|count|gesamt|summe|participant)\W*", re.I)
_MOTION_COLUMNS = [f"{sensor}_{axis}" for sensor in ("acc", "gyro", "mag") for axis in "xyz"]

T = TypeVar("T")
Reader = Callable[[str, Table, Options], Iterator[Record]]


def _inertial(participant: str, table: Table, options: Options) -> Iterator[Record]:
    axes = [name for name in table.header.names if re.search("[_.][xyz]$", name) and name not in _MOTION_COLUMNS]
    if axes and not table.continued:
        log.warning("%s: not read: %s. Sensors are named acc, gyro and mag.", table.path, ", ".join(axes))
    streams = list(table.groups("device")) if "device" in table and table.given("device").any() else [("", table)]
    devices = {name.lower() for name, _ in streams} | {table.as_first("device", streams[0][0].lower())}
    for name, rows in streams:
        named = name.lower() if name.lower() in _DEVICES else None
        if len(devices) > 1 and not (named and table.as_first("device", "") in _DEVICES):
            rows.fail(0, "several devices would be blended. Write phone or watch, or split the file", "device")
        if named and options.device not in (None, named):
            rows.fail(0, f"--device says {options.device}. Leave that option out", "device")
        yield from _stream(participant, named or options.device or "phone", rows, options)


def _stream(participant: str, device: str, table: Table, options: Options) -> Iterator[Record]:
    instants = clock.spread(clock.instants(table, "time", options, participant, elapsed=True), table.place)
    sensors = (
        ("acc", ACCELERATION, options.acc_unit, -1 if options.acc_sign == "apple" else 1),
        ("gyro", ANGULAR_VELOCITY, options.gyro_unit, 1),
        ("mag", MAGNETIC_FIELD, None, 1),
    )
    for sensor, channel, unit, sign in sensors:
        names = [f"{sensor}_{axis}" for axis in "xyz"]
        if not any(name in table for name in names):
            continue
        if missing := [name for name in names if name not in table]:
            raise InputError(f"{table.path} has no column {missing[0]}. A sensor needs all of {', '.join(names)}.")
        scales = [sign * signals.factor(channel, table.header.units.get(name, unit), table.path) for name in names]
        values = signals.axes(table, names, scales)
        yield signals.motion(participant, device, channel, instants, values, table.place)


def gps(participant: str, table: Table, options: Options) -> Iterator[Record]:
    timed = table.given("time")
    if timed.any() and not timed.all():
        log.warning("%s: left out %d fixes that have no time.", table.origin(int(timed.argmin())), (~timed).sum())
        table = table.where(timed)
    instants = clock.instants(table, "time", options, participant, elapsed=True)
    yield signals.position(participant, instants, signals.fixes(table), table.origin)


def _places(participant: str, table: Table, options: Options) -> Iterator[Record]:
    named = table.given("label")
    if not named.all():
        log.info("%s: skipped %d places that have no label.", table.origin(int(named.argmin())), (~named).sum())
        table = table.where(named)
    latitudes, longitudes, radii = (table.numbers(name).tolist() for name in ("latitude", "longitude", "radius_m"))
    for row, name in enumerate(table.texts("label")):
        label = _at(table, row, options.ontology.label, LOCATION, name)
        yield Place(participant, label, latitudes[row], longitudes[row], radii[row], table.origin(row))


def _participants(participant: str, table: Table, options: Options) -> Iterator[Record]:
    if _NOT_A_NAME.fullmatch(participant):
        table.fail(0, f"{participant!r} looks like a sum or a heading. Remove the row, or rename the person")
    names = [name for name in table.header.names if name and name != "participant"]
    attributes: dict[str, str] = {}
    for name in names:
        for row, cell in enumerate(table.texts(name)):
            value = attribute(cell, table)
            if value not in NOT_AVAILABLE and attributes.setdefault(name, value) != value:
                table.fail(row, f"an earlier row gives {participant} another {name}. Keep one of them", name)
    zone = attributes.pop("timezone", None) or attributes.pop("time_zone", None)
    yield Person(participant, attributes, zone and _at(table, 0, checked_zone, zone))


def attribute(cell: str, table: Table) -> str:
    """A cell as it was before a spreadsheet saved it."""
    if table.has_decimal_commas and re.fullmatch(r"-?\d+,\d+", cell):
        return cell.replace(",", ".")
    if re.fullmatch(r"-?\d\.\d+E[+-]\d\d", cell):
        return np.format_float_positional(float(cell), trim="-")
    return cell.lower() if cell.lower() in ("true", "false") else cell


def _intervals(
    participant: str, table: Table, options: Options, among: tuple[Category, ...]
) -> Iterator[tuple[str, Category, str, int, int, str]]:
    starts, ends = (clock.instants(table, name, options, participant) for name in ("start", "end"))
    table.refuse(ends - starts > _LONGEST_INTERVAL, "that is over 400 days after the start. Check the year", "end")
    known: dict[tuple[str, str], tuple[Category, str]] = {}
    for row, names in enumerate(zip(table.texts("category"), table.texts("label"), strict=True)):
        if names not in known:
            category = _at(table, row, category_named, names[0], among)
            known[names] = category, _at(table, row, options.ontology.label, category, names[1])
        yield participant, *known[names], int(starts[row]), int(ends[row]), table.origin(row)


def _annotations(participant: str, table: Table, options: Options) -> Iterator[Record]:
    return (Annotation(*interval) for interval in _intervals(participant, table, options, CATEGORIES))


def _contexts(participant: str, table: Table, options: Options) -> Iterator[Record]:
    names = table.texts("recognizer") if "recognizer" in table else [""] * len(table)
    confidences = table.numbers("confidence", optional=True) if "confidence" in table else np.ones(len(table))
    for row, interval in enumerate(_intervals(participant, table, options, LOW_LEVEL)):
        yield Report(*interval, names[row], 1.0 if np.isnan(confidences[row]) else float(confidences[row]))


def _at(table: Table, row: int, convert: Callable[..., T], *arguments: object) -> T:
    try:
        return convert(*arguments)
    except InputError as error:
        raise InputError(f"{table.origin(row)}: {error}") from None


def mapper(
    name: str,
    columns: Sequence[str],
    reader: Reader,
    tells: Callable[[Path], bool] | None = None,
    *,
    in_blocks: bool = False,
) -> Mapper:
    """A table format whose rows belong to its `participant` column, or else to `--participant`.

    With `in_blocks`, the reader is given a long table a part at a time.
    """

    def files(path: Path) -> list[Path]:
        return [path] if has_columns(path, columns) and (tells is None or tells(path)) else []

    def read(paths: Sequence[Path], options: Options) -> Iterator[Record]:
        for table in Table.blocks(paths[0], columns, "time") if in_blocks else [Table.read(paths[0], columns)]:
            yield from by_participant(table, options)

    def by_participant(table: Table, options: Options) -> Iterator[Record]:
        if "participant" not in table:
            if not options.participant:
                raise InputError(f"{table.path} has no column participant. Add it, or give --participant.")
            for name in filter(table.__contains__, _OTHER_IDENTIFIERS):
                people = table.cells[name].unique().to_pylist()
                if people != table.as_first(name, people[:1]):
                    raise InputError(f"{table.path} has several people in {name}. Name that column participant.")
            yield from reader(options.participant, table, options)
            return
        for participant, rows in table.groups("participant"):
            if options.participant not in (None, participant):
                rows.fail(0, f"--participant says {options.participant}. Leave that option out", "participant")
            yield from reader(participant, rows, options)

    return Mapper(name, files, read, SUFFIXES)


def _named(word: str, unlike: str = "?") -> Callable[[Path], bool]:
    """For tables that their columns do not tell apart."""
    return lambda path: word in path.stem.lower() and unlike not in path.stem.lower()


COLUMNS = {
    "inertial": ("time", "acc_x", "acc_y", "acc_z"),
    "gps": ("time", "latitude", "longitude"),
    "places": ("label", "latitude", "longitude", "radius_m"),
    "annotations or contexts": _INTERVAL_COLUMNS,
}
MAPPERS = [
    mapper("inertial", COLUMNS["inertial"], _inertial, in_blocks=True),
    mapper("gps", COLUMNS["gps"], gps, in_blocks=True),
    mapper("places", COLUMNS["places"], _places),
    mapper("annotations", _INTERVAL_COLUMNS, _annotations, _named("annotation", unlike="context")),
    mapper("contexts", _INTERVAL_COLUMNS, _contexts, _named("context", unlike="annotation")),
    mapper("participants", ("participant",), _participants, _named("participants")),
]
