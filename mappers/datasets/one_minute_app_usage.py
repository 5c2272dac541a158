"""One-minute app usage (Ali et al.): a phone in the hand, as raw files or as a table of their statistics."""

import logging
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from situgraph.kg.times import SECOND
from situgraph.kg.windows import ACCELERATION, ANGULAR_VELOCITY, MAGNETIC_FIELD
from situgraph.mappers import clock, signals
from situgraph.mappers.records import Mapper, Options, Person, Record
from situgraph.mappers.summaries import FEATURES, Summary
from situgraph.mappers.table import Table, has_columns

log = logging.getLogger(__name__)

_SENSORS = {"Accelerometer": ACCELERATION, "Gyroscope": ANGULAR_VELOCITY, "Magnetic": MAGNETIC_FIELD}
_NAME = re.compile(rf"(User_(\d+)_Gender_(.+)_Hand_(.+)_Application_(.+)_Age_(.+))_\(({'|'.join(_SENSORS)})\)\.csv")
_LABELS = ("user_number", "gender", "hand", "application", "age")
# A file name cannot hold < or >.
_OPEN_BANDS = {"_20": "<20", "_35": ">35"}
_PAUSE = 2 * SECOND


def _files(path: Path) -> list[Path]:
    if not (name := _NAME.fullmatch(path.name)):
        return [path] if has_columns(path, ("group", *_LABELS, FEATURES[0])) else []
    folder = path.absolute().parent
    twins = [place / f"{name[1]}_({one}).csv" for one in _SENSORS for place in (folder.parent / one, folder)]
    return [twin for twin in dict.fromkeys(twins) if twin.is_file()]


def _read(paths: Sequence[Path], options: Options) -> Iterator[Record]:
    if name := _NAME.fullmatch(paths[0].name):
        yield from _raw(paths, (*name.groups()[1:5], _OPEN_BANDS.get(name[6], name[6])), options)
        return
    table = Table.read(paths[0], ("group", *_LABELS, *FEATURES))
    for group, rows in table.groups("group"):
        if options.participant:
            rows.fail(0, "the table says whose each row is, so --participant cannot. Leave it out", "group")
        features, labels = np.column_stack([rows.numbers(name) for name in FEATURES]), _labels(rows)
        for row, (number, gender, hand, app, age) in enumerate(labels):
            if (gender, age) != (labels[0][1], labels[0][4]):
                rows.fail(row, "an earlier row gives that person another gender or age. Correct one", "group")
            if any(number == earlier[0] for earlier in labels[:row]):
                rows.fail(row, "that person already has such a recording. Remove one", "user_number")
            participant = f"one-minute-{group}"
            yield _person(participant, gender, age)
            yield Summary(participant, number, _use(hand, app), rows.origin(row), statistics=features[row])


def _raw(paths: Sequence[Path], labels: tuple[str, ...], options: Options) -> Iterator[Record]:
    number, gender, hand, app, age = labels
    tables = {
        _SENSORS[path.stem.rpartition("(")[2].removesuffix(")")]: Table.headless(path, ("time", *"xyz"), ",")
        for path in paths
    }
    clocks = {channel: clock.instants(table, "time", options, "") for channel, table in tables.items()}
    samples = {channel: np.column_stack([table.numbers(axis) for axis in "xyz"]) for channel, table in tables.items()}
    first = next(iter(clocks.values()))
    participant = options.participant or f"one-minute-{_group(paths[0], labels, int(first[0]))}"
    for channel, values in samples.items():
        # Each file gets a row whenever any sensor fires, and zeros until its own first has.
        news = np.append(True, (values[1:] != values[:-1]).any(axis=1)) & values.any(axis=1)
        instants, readings = clocks[channel][news], values[news].astype(np.float32)
        yield signals.motion(participant, "phone", channel, instants, readings, tables[channel].path)
    # A file repeats the earlier files of its run. Its labels describe the last minute, its features the whole.
    last = first[np.append(True, np.diff(first) > _PAUSE)][-1]
    yield _person(participant, gender, age)
    yield Summary(participant, number, _use(hand, app), str(paths[0]), (int(last), int(first[-1])), samples=samples)


def _group(path: Path, labels: tuple[str, ...], start: int) -> str:
    """The number in a file's name changes with each recording, so it does not tell who the person is."""
    derived = path.absolute().parent.parent.parent / "derived"
    for index in sorted(derived.glob("*.csv")):
        if has_columns(index, ("group", *_LABELS)):
            table = Table.read(index, ("group", *_LABELS))
            if group := dict(zip(_labels(table), table.texts("group"), strict=True)).get(labels):
                return group
    log.warning("No table in %s has the group of %s, so files that start together count as one person.", derived, path)
    return f"run-{start // SECOND}"


def _labels(table: Table) -> list[tuple[str, ...]]:
    for name in _LABELS:
        table.filled(name)
    return list(zip(*map(table.texts, _LABELS), strict=True))


def _person(participant: str, gender: str, age: str) -> Person:
    return Person(participant, {"gender": gender.lower(), "age": age})


def _use(hand: str, app: str) -> dict[str, str]:
    return {"hand": hand.partition(" ")[0].lower(), "app": app}


MAPPER = Mapper("one-minute-app-usage", _files, _read)
