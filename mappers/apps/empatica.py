"""An Empatica E4 export: a folder with a file for each sensor, which begins with its start and its rate."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from situgraph.kg.times import SECOND
from situgraph.mappers import clock
from situgraph.mappers.apps import export, physiology
from situgraph.mappers.records import Mapper, Options, Record, Signal
from situgraph.mappers.table import Table

_READ = ("EDA.csv", "HR.csv", "IBI.csv", "TEMP.csv")
_UNREAD = ("ACC.csv", "BVP.csv", "info.txt")


def files(path: Path) -> list[Path]:
    def belongs(file: Path) -> bool:
        return file.name in (*_READ, *_UNREAD) or file.match("tags*.csv")

    if not (belongs(path) and (first := path.with_name(_READ[0])).is_file()):
        return []
    with first.open("rb") as file:
        # A table of the user's own that has this name begins with a header.
        if file.read(20).lstrip(b"\xef\xbb\xbf")[:1].isalpha():
            return []
    return [first, *sorted(file for file in path.parent.iterdir() if belongs(file) and file != first)]


def _start(table: Table, name: str, options: Options) -> int:
    """The time in the first row. The E4 keeps UTC, wherever it is worn."""
    first = table.where(np.arange(len(table)) == 0)
    return int(clock.instants(first, name, replace(options, timezone="UTC", time_unit=None), "")[0])


def signals(paths: Sequence[Path], participant: str, options: Options) -> Iterator[Signal]:
    for path in paths:
        if path.name not in _READ or (path.name != _READ[0] and export.is_blank(path)):
            continue
        name = path.stem.lower()
        table = Table.headless(path, ("time", name) if name == "ibi" else (name,), ",")
        start, row = _start(table, table.cells.column_names[0], options), np.arange(len(table))
        if name == "ibi":
            seconds, values = (table.where(row > 0).numbers(column) for column in ("time", name))
        else:
            numbers = table.where(row > 0).numbers(name)
            if not len(numbers) or not 0.01 <= numbers[0] <= 1000:
                table.fail(min(1, len(table) - 1), "the second row of an E4 file is its rate. Copy the file again")
            seconds, values = np.arange(len(numbers) - 1) / numbers[0], numbers[1:]
        yield physiology.signal(participant, name, start + np.rint(seconds * SECOND).astype(np.int64), values, path)


def _read(paths: Sequence[Path], options: Options) -> Iterator[Record]:
    return signals(paths, options.sole_participant(paths[0]), options)


MAPPER = Mapper("empatica-e4", files, _read, (".csv",))
