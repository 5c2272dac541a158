"""From a delimited text file to its header and its cells, with the checks that tell a cut-off file."""

import csv
import gzip
import io
import logging
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.csv
from numpy.typing import NDArray

from situgraph.kg.errors import InputError
from situgraph.mappers import workbook
from situgraph.mappers.archives import MOST_EXPANSION, most_expanded

log = logging.getLogger(__name__)

_DELIMITERS = ",;\t|"
_TITLE_LINES = 30
# No cell is longer than this. The parser reads some dozens of these ahead.
_BATCH_BYTES = 1 << 21
_UNIT = re.compile(r"(.+?)\s*[(\[](.+)[)\]]")
_WORD = re.compile(r"(?<![\d.])[^\W\d]")
_OTHER_NAMES = {
    "time": ("timestamp", "datetime", "tracked_at"),
    "latitude": ("lat",),
    "longitude": ("lon", "lng", "long"),
}
# In a shorter table, a last number with fewer decimals than the others is probably typed so.
_ENOUGH_TO_COMPARE = 10


def column_name(title: str) -> str:
    return re.sub(r"[\s-]+", "_", title.strip().lower())


@dataclass(frozen=True)
class Header:
    line: int
    delimiter: str
    names: list[str]  # In lower case, with underscores and without units.
    units: dict[str, str]

    @classmethod
    def find(cls, path: Path, wanted: Sequence[str]) -> Self | None:
        """The early line that has most of the wanted columns, since a title may stand above the header."""
        candidates = [one._renamed(wanted) for one in cls._candidates(tuple(_first_lines(path)))]
        # A title such as "Participant,all" can match as much as the header does, but it is narrower.
        return max(candidates, key=lambda one: one._rank(wanted), default=None)

    @classmethod
    @lru_cache(maxsize=8)  # One format after the other asks about the same file.
    def _candidates(cls, lines: tuple[str, ...]) -> list[Self]:
        found = [
            cls._parse(number, line, delimiter)
            for number, line in enumerate(lines, 1)
            for delimiter in _DELIMITERS
            if line.strip() and (delimiter in line or delimiter == ",")
        ]
        # The first line stands for the header if none has a wanted name. A row of numbers and times has none.
        return [one for one in found if one.line == found[0].line or _WORD.search(lines[one.line - 1])]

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
        if not new:
            return self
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
    if workbook.is_workbook(path):
        return list(islice(io.StringIO(workbook.as_csv(path), newline=None), _TITLE_LINES))
    opener = gzip.open if path.suffix == ".gz" else open
    with _readable(path), opener(path, "rt", encoding="utf-8-sig") as file:
        return list(islice(iter(lambda: file.readline(100_000), ""), _TITLE_LINES))


def _source(path: Path) -> Path | pa.Buffer:
    if workbook.is_workbook(path):
        return pa.py_buffer(workbook.as_csv(path).encode())
    if path.suffix != ".gz":
        return path
    with _readable(path), gzip.open(path) as file:
        content = file.read(most_expanded(path))
        if file.read(1):
            raise InputError(f"{path} expands over {MOST_EXPANSION} times. If you trust it, unpack it first.")
    return pa.py_buffer(content)


def blocks(path: Path, header: Header, block_bytes: float) -> Iterator[tuple[pa.Table, NDArray[np.int64]]]:
    """The rows under the header as text, and the number of each. A column with no name is `?` and its position.

    Unless it is the only one, each block holds at least `block_bytes`.
    """
    body = [line for line in _first_lines(path)[header.line :] if line.strip(header.delimiter + " \t\n")]
    with _readable(path):
        first = next(csv.reader(body, delimiter=header.delimiter), [])
    named = max((position for position, name in enumerate(header.names, 1) if name), default=0)
    # Rows may end in a delimiter that the header lacks, or the other way round.
    padded = [*header.names, *[""] * len(first)][: max(named, len(first))]
    names = [name or f"?{position}" for position, name in enumerate(padded)]
    if not first:
        raise InputError(f"{path} has no rows of data. Check the export that made it.")
    source, line, skipped = _source(path), header.line, list[int]()

    def numbered(batches: list[pa.RecordBatch]) -> tuple[pa.Table, NDArray[np.int64]]:
        nonlocal line
        table = pa.Table.from_batches(batches, pa.schema(dict.fromkeys(names, pa.string())))
        later = [number for number in skipped if number > line]
        lines = np.arange(line + 1, line + 1 + len(table) + len(later))
        lines = lines[~np.isin(lines, later)][: len(table)]
        line = int(lines.max(initial=line))
        return table, lines

    full: list[pa.RecordBatch] = []
    filling: list[pa.RecordBatch] = []
    size = 0
    for batch in _batches(path, source, header, names, skipped):
        filling.append(batch)
        if (size := size + batch.nbytes) >= block_bytes:
            if full:
                yield numbered(full)
            full, filling, size = filling, [], 0
    table, lines = numbered(full + filling)
    # What was unpacked has a checksum to show that it is whole.
    if source is path and len(table):
        _refuse_cut_cell(path, header.delimiter, table.columns[-1][-1000:].to_pylist(), int(lines[-1]))
    yield table, lines


def _batches(
    path: Path, source: Path | pa.Buffer, header: Header, names: list[str], skipped: list[int]
) -> Iterator[pa.RecordBatch]:
    """The rows, without blank ones that lack cells. The numbers of those go to `skipped`."""
    ragged: list[pyarrow.csv.InvalidRow] = []

    def note(row: pyarrow.csv.InvalidRow) -> str:
        if row.text.strip(header.delimiter + " \t"):
            ragged.append(row)
            return "error"
        skipped.append(row.number)
        return "skip"

    # Unless the parser is told to mind quotes, which is slower, a stray one silently swallows the rest of its batch.
    quoted = source is not path or _has_quotes(path, header)
    try:
        with pyarrow.csv.open_csv(
            source,
            # Only a single thread knows which row it is on.
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=_BATCH_BYTES, skip_rows=header.line, column_names=names
            ),
            pyarrow.csv.ParseOptions(
                delimiter=header.delimiter,
                ignore_empty_lines=False,
                newlines_in_values=quoted,
                invalid_row_handler=note,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        ) as reader:
            yield from reader
        return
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
