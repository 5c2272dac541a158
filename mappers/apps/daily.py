"""A plain table of daily features: a row for each person and date, and a column for each number."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from situgraph.kg.errors import InputError
from situgraph.mappers import plain
from situgraph.mappers.longitudinal import FeatureDays, dates
from situgraph.mappers.records import Mapper, Options, Record
from situgraph.mappers.table import SUFFIXES, Table, has_columns

log = logging.getLogger(__name__)

_NUMBER = re.compile(r"\W*\d")


def _read(paths: Sequence[Path], options: Options) -> Iterable[Record]:
    table = Table.read(paths[0], ("date",))
    names = sorted(set(table.header.names) - {"", "participant", "date"})
    # One cell that starts like a number makes a feature, and any other text in that column an error.
    words = [name for name in names if table.given(name).any() and not any(map(_NUMBER.match, table.texts(name)))]
    if not (columns := [name for name in names if name not in words]):
        raise InputError(f"{table.path} has no column of numbers. Add one for each feature.")
    if words:
        log.warning("%s: not read, since they hold no numbers: %s.", table.path, ", ".join(words))
    return plain.mapper("daily", ("date",), partial(_days, columns)).read(paths, options)


def _days(columns: Sequence[str], participant: str, table: Table, options: Options) -> Iterator[Record]:
    values = np.column_stack([table.numbers(name, optional=True) for name in columns])
    for name, column in zip(columns, values.T, strict=True):
        table.refuse(np.abs(column) > 1e15, "that has over 15 digits. Correct it, or empty the cell", name)
    days, first, same = np.unique(dates(table, "date", options), return_index=True, return_inverse=True)
    differs = ~np.asarray(np.isclose(values, values[first][same], rtol=0, atol=0, equal_nan=True).all(axis=1))
    table.refuse(differs, f"an earlier row of {participant} has other values for that day. Keep one", "date")
    yield FeatureDays(participant, days, tuple(columns), values[first].astype(np.float32))


def _files(path: Path) -> list[Path]:
    # A date and some numbers could be anything, so the file's name has to tell.
    return [path] if "daily" in path.stem.lower() and has_columns(path, ("date",)) else []


MAPPER = Mapper("daily", _files, _read, SUFFIXES)
