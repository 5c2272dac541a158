"""A plain table of daily features: a row for each person and date, and a column for each number."""

from collections.abc import Iterator

import numpy as np

from situgraph.kg.errors import InputError
from situgraph.mappers import plain
from situgraph.mappers.longitudinal import FeatureDays, dates
from situgraph.mappers.records import Options, Record
from situgraph.mappers.table import Table


def _read(participant: str, table: Table, options: Options) -> Iterator[Record]:
    columns = sorted(set(table.header.names) - {"", "participant", "date"})
    if not columns:
        raise InputError(f"{table.path} has dates and nothing else. Add a column for each feature.")
    values = np.column_stack([table.numbers(name, optional=True) for name in columns])
    for name, column in zip(columns, values.T, strict=True):
        table.refuse(np.abs(column) > 1e15, "that has over 15 digits. Correct it, or empty the cell", name)
    days, first, same = np.unique(dates(table, "date", options), return_index=True, return_inverse=True)
    differs = ~np.asarray(np.isclose(values, values[first][same], rtol=0, atol=0, equal_nan=True).all(axis=1))
    table.refuse(differs, f"an earlier row of {participant} has other values for that day. Keep one", "date")
    yield FeatureDays(participant, days, tuple(columns), values[first].astype(np.float32))


# A date and some numbers could be anything, so the file's name has to tell.
MAPPER = plain.mapper("daily", ("date",), _read, lambda path: "daily" in path.stem.lower())
