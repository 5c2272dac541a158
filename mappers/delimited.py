"""From a delimited text file to its header and its cells, with the checks that tell a cut-off file."""

import csv
import gzip
import logging
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.csv
from numpy.typing import NDArray

from situgraph.kg.errors import InputError

log = logging.getLogger(__name__)

# Sensor tables shrink about tenfold.
MOST_EXPANSION = 200
_DELIMITERS = ",;\t|"
_TITLE_LINES = 30
_UNIT = re.compile(r"(.+?)\s*[(\[](.+)[)\]]")
_OTHER_NAMES = {
    "time": ("timestamp", "datetime", "tracked_at"),
    "latitude": ("lat",),
    "longitude": ("lon", "lng", "long"),
}
# In a shorter table, a last number with fewer decimals than the others is probably typed so.
_ENOUGH_TO_COMPARE = 10


def column_name(title: str) -> str:
    return re.sub(r"[\s-]+", "_", title.strip().lower())


def most_expanded(archive: Path) -> int:
    """The number of bytes past which an archive is refused."""
    return MOST_EXPANSION * archive.stat().st_size + 2**26


@dataclass(frozen=True)
class Header:
    line: int
    delimiter: str
    names: list[str]  # In lower case, with underscores and without units.
    units: dict[str, str]

    @classmethod
    def find(cls, path: Path, wanted: Sequence[str]) -> Self | None:
        """The early line that has most of the wanted columns, since a title may stand above the header."""
        candidates = [
            cls._parse(number, line, delimiter)._renamed(wanted)
            for number, line in enumerate(_first_lines(path), 1)
            for delimiter in _DELIMITERS
            if line.strip() and (delimiter in line or delimiter == ",")
        ]
        # A title such as "Participant,all" can match as much as the header does, but it is narrower.
        return max(candidates, key=lambda one: one._rank(wanted), default=None)

    @classmethod
    def _parse(cls, number: int, line: str, delimiter: str) -> Self:
        names, units = [], {}
        for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)):
            titled = _UNIT.fullmatch(cell.strip()) if len(cell) < 200 else None
            names.append(column_name(titled[1] if titled else cell))
            if titled:
                units[names[-1]] = titled[2]
        return cls(number, delimiter, names, units)

    def _renamed(self, wanted: Sequence[str]) -> Self:
        """With `lat` as latitude and `Radius (m)` as radius_m, where those are wanted and missing."""
        new = {}
        for name in set(wanted) - set(self.names):
            others = [one for one in _OTHER_NAMES.get(name, ()) if one in self.names]
            others += [one for one, unit in self.units.items() if f"{one}_{unit.lower()}" == name]
            if len(others) == 1:
                new[others[0]] = name
        units = {new.get(name, name): unit for name, unit in self.units.items()}
        return replace(self, names=[new.get(name, name) for name in self.names], units=units)

    def _rank(self, wanted: Sequence[str]) -> tuple[int, ...]:
        count = self.count(wanted)
        return count, sum(map(bool, self.names)) * bool(count), -self.line, len(self.names)

    def count(self, wanted: Sequence[str]) -> int:
        return len(set(wanted) & set(self.names))


@contextmanager
def _readable(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as CSV UTF-8.") from None
    except (EOFError, gzip.BadGzipFile, zlib.error, csv.Error) as error:
        raise InputError(f"{path} cannot be read: {error}. It may be cut off; copy it again.") from None


def _first_lines(path: Path) -> list[str]:
    opener = gzip.open if path.suffix == ".gz" else open
    with _readable(path), opener(path, "rt", encoding="utf-8-sig") as file:
        return list(islice(iter(lambda: file.readline(100_000), ""), _TITLE_LINES))


def _unzipped(path: Path) -> pa.Buffer:
    with _readable(path), gzip.open(path) as file:
        content = file.read(most_expanded(path))
        if file.read(1):
            raise InputError(f"{path} expands over {MOST_EXPANSION} times. If you trust it, unpack it first.")
    return pa.py_buffer(content)


def cells(path: Path, header: Header) -> tuple[pa.Table, NDArray[np.int64]]:
    """The rows under the header as text, and the number of each. A column with no name is `?` and its position."""
    body = [line for line in _first_lines(path)[header.line :] if line.strip(header.delimiter + " \t\n")]
    with _readable(path):
        first = next(csv.reader(body, delimiter=header.delimiter), [])
    named = max((position for position, name in enumerate(header.names, 1) if name), default=0)
    # Rows may end in a delimiter that the header lacks, or the other way round.
    padded = [*header.names, *[""] * len(first)][: max(named, len(first))]
    names = [name or f"?{position}" for position, name in enumerate(padded)]
    if not first:
        raise InputError(f"{path} has no rows of data. Check the export that made it.")
    table, skipped = _parsed(path, header, names)
    lines = np.arange(header.line + 1, header.line + 1 + len(table) + len(skipped))
    if skipped:
        lines = lines[~np.isin(lines, skipped)]
    # A gzip file has a checksum to show that it is whole.
    if path.suffix != ".gz" and len(table):
        _refuse_cut_cell(path, header.delimiter, table.columns[-1][-1000:].to_pylist(), int(lines[-1]))
    return table, lines


def _parsed(path: Path, header: Header, names: list[str]) -> tuple[pa.Table, list[int]]:
    """The table, and the numbers of the blank rows that it lacks."""
    source = _unzipped(path) if path.suffix == ".gz" else path
    # Unless the parser is told to mind quotes, which is slower, a stray one silently swallows the rest of its block.
    quoted = path.suffix == ".gz" or _has_quotes(path, header)
    blank: list[int] = []
    ragged: list[pyarrow.csv.InvalidRow] = []

    def note(row: pyarrow.csv.InvalidRow) -> str:
        if row.text.strip(header.delimiter + " \t"):
            ragged.append(row)
            return "error"
        blank.append(row.number)
        return "skip"

    def parse(threads: bool) -> pa.Table:
        return pyarrow.csv.read_csv(
            source,
            pyarrow.csv.ReadOptions(use_threads=threads, block_size=1 << 22, skip_rows=header.line, column_names=names),
            pyarrow.csv.ParseOptions(
                delimiter=header.delimiter,
                ignore_empty_lines=False,
                newlines_in_values=quoted,
                invalid_row_handler=None if threads else note,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )

    with suppress(pa.ArrowInvalid):
        return parse(threads=True), []
    # Only a single thread knows which row it is on.
    try:
        return parse(threads=False), blank
    except pa.ArrowInvalid as error:
        if not ragged and "straddl" in str(error):
            raise InputError(f"{path} has a cell of several megabytes. Look for a quote that never closes.") from None
        if not ragged:
            raise InputError(f"{path} cannot be read as a UTF-8 table: {error}. Save it as CSV UTF-8.") from None
    row = ragged[0]
    cure = (
        "The file may be cut off; export it again, or complete or remove this row"
        if row.actual_columns < row.expected_columns
        else "Put quotes around a cell that holds the delimiter"
    )
    raise InputError(
        f"{path}, row {row.number}: it has {row.actual_columns} cells where {row.expected_columns} are expected. "
        f"{cure}."
    )


def _has_quotes(path: Path, header: Header) -> bool:
    early = _first_lines(path)
    with path.open("rb") as file:
        file.seek(sum(map(len, early)))
        blocks = iter(lambda: file.read(1 << 18), b"")
        return any('"' in line for line in early[header.line :]) or any(b'"' in block for block in blocks)


def _refuse_cut_cell(path: Path, delimiter: str, column: list[str], line: int) -> None:
    """A file that is cut inside its very last cell has all its columns, and 9.81 has become 9."""
    *above, last = column
    opened = ('"' + last.replace('"', '""')).encode().rstrip()
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - len(opened) - 200))
        tail = file.read()
    if tail.rstrip().endswith((delimiter.encode() + opened, b"\n" + opened)):
        raise InputError(
            f"{path}, row {line}: a quote opens before {last[:40]!r} and never closes. "
            "The file may be cut off; export it again, or close the quote."
        )
    if not re.search(rb"[\d.]\Z", tail):
        return
    own, others = _shape(last), [_shape(cell) for cell in above if cell.strip()]
    longer = [other != own and other.startswith(own) for other in others]
    if longer and all(longer) and (len(others) >= _ENOUGH_TO_COMPARE or own.startswith("-00-")):
        raise InputError(
            f"{path}, row {line}: the file stops at {last[:40]!r}, which is shorter than the cells above it. "
            "It may be cut off; export it again, or if this row is complete, add a line break after it."
        )
    if any(longer) or not others or (not own and any(len(cell.strip()) > len(last.strip()) for cell in above)):
        log.warning("%s, row %d: no line break follows %r. Check that the file is not cut off.", path, line, last[:40])


def _shape(cell: str) -> str:
    """How a number or a time is written after its leading digits: `.000` for -12.345."""
    rest = re.sub(r"^[+-]?\d+", "", cell.strip())
    return re.sub(r"\d", "0", re.sub(r"[eE][+-]?\d+$", "e", rest))
