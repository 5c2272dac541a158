"""Reading a delimited text table as people really save it, with line numbers for every complaint."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import NoReturn, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from situgraph.kg.errors import InputError

SUFFIXES = (".csv", ".tsv", ".txt")
_DELIMITERS = ",;\t|"
_TITLE_LINES = 30
_MISSING = pa.array(["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "None", "-"])
_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_UNIT = re.compile(r"(.+?)\s*[(\[](.+)[)\]]")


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
            cls._parse(number, line, delimiter)
            for number, line in enumerate(_first_lines(path), 1)
            for delimiter in _DELIMITERS
            if line.strip()
        ]
        return max(candidates, key=lambda one: (one.count(wanted), -one.line, len(one.names)), default=None)

    @classmethod
    def _parse(cls, number: int, line: str, delimiter: str) -> Self:
        names, units = [], {}
        for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)):
            titled = _UNIT.fullmatch(cell.strip())
            names.append(re.sub(r"[\s-]+", "_", (titled[1] if titled else cell).strip().lower()))
            if titled:
                units[names[-1]] = titled[2]
        return cls(number, delimiter, names, units)

    def count(self, wanted: Sequence[str]) -> int:
        return len(set(wanted) & set(self.names))


def has_columns(path: Path, wanted: Sequence[str]) -> bool:
    header = Header.find(path, wanted) if path.suffix.lower() in SUFFIXES else None
    return header is not None and header.count(wanted) == len(wanted)


@dataclass(frozen=True)
class Table:
    """Cells as text, converted column by column on request."""

    path: Path
    header: Header
    cells: pa.Table
    lines: NDArray[np.int64]  # The row of each record, counted as a spreadsheet does.

    @classmethod
    def read(cls, path: Path, required: Sequence[str]) -> Self:
        header = Header.find(path, required)
        if header is None:
            raise InputError(f"{path} is empty. Check the export that made it.")
        if missing := [name for name in required if name not in header.names]:
            raise InputError(
                f"{path}, row {header.line}: there is no column {', '.join(missing)}. The header has "
                f"{', '.join(header.names)[:200]!r}; this format needs {', '.join(required)}. "
                "Add or rename the column."
            )
        if twice := sorted({name for name in header.names if name and header.names.count(name) > 1}):
            raise InputError(f"{path}, row {header.line}: the column {twice[0]} appears twice. Remove one.")
        return cls._load(path, header)

    @classmethod
    def headless(cls, path: Path, names: Sequence[str], delimiter: str) -> Self:
        return cls._load(path, Header(0, delimiter, list(names), {}))

    @classmethod
    def _load(cls, path: Path, header: Header) -> Self:
        cells = _cells(path, header)
        table = cls(path, header, cells, np.arange(len(cells)) + header.line + 1)
        blank = np.ones(len(cells), dtype=bool)
        for column in cells.columns:
            if blank.any():
                blank &= np.asarray(pc.equal(pc.utf8_trim_whitespace(column), ""))
        table = table.where(~blank)
        if not len(table):
            raise InputError(f"{path} has no rows of data. Check the export that made it.")
        for name in cells.column_names:
            if name.startswith("?") and int(name[1:]) >= len(header.names):
                table.refuse(np.asarray(pc.not_equal(table._trimmed(name), "")), "it has more cells than the "
                             "header. Put quotes around a cell that holds the delimiter")  # fmt: skip
        return table

    def __len__(self) -> int:
        return len(self.lines)

    def __contains__(self, name: str) -> bool:
        return name in self.cells.column_names

    def where(self, keep: NDArray[np.bool_]) -> Self:
        return self if keep.all() else replace(self, cells=self.cells.filter(keep), lines=self.lines[keep])

    def origin(self, row: int) -> str:
        return f"{self.path}, row {self.lines[row]}"

    def fail(self, row: int, problem: str, column: str | None = None) -> NoReturn:
        found = f"{column} is {self.cells[column][row].as_py()[:60]!r}: " if column else ""
        raise InputError(f"{self.origin(row)}: {found}{problem}.")

    def refuse(self, wrong: NDArray[np.bool_], problem: str, column: str | None = None) -> None:
        if wrong.any():
            self.fail(int(wrong.argmax()), problem, column)

    def groups(self, name: str) -> Iterator[tuple[str, Self]]:
        """The rows of each value in a column that may have no empty cell."""
        encoded = self.filled(name).dictionary_encode().combine_chunks()
        codes = np.asarray(encoded.indices)
        for code, value in enumerate(encoded.dictionary.to_pylist()):
            yield value, self.where(codes == code)

    def filled(self, name: str) -> pa.ChunkedArray:
        column = self._trimmed(name)
        self.refuse(np.asarray(pc.equal(column, "")), f"{name} is empty. Fill it in, or remove the row")
        return column

    def texts(self, name: str) -> list[str]:
        return list(self._trimmed(name).to_pylist())

    def numbers(self, name: str, *, optional: bool = False) -> NDArray[np.float64]:
        """A column's numbers. Only an `optional` one may have empty cells, which become NaN."""
        try:
            values = np.asarray(self.cells[name].cast(pa.float64()))
        except pa.ArrowInvalid:
            values = np.asarray(self._tidied(name).cast(pa.float64()))
        self.refuse(np.isinf(values), "that is not a finite number. Correct or remove the row", name)
        if not optional:
            self.refuse(np.isnan(values), "a number is needed. Fill it in, or remove the row", name)
        return values

    def _tidied(self, name: str) -> pa.ChunkedArray:
        column = pc.replace_substring(self._trimmed(name), "\N{MINUS SIGN}", "-")
        column = pc.if_else(pc.is_in(column, _MISSING), None, column)
        commas = _true(pc.match_substring(column, ","))
        if commas.any():
            grouped = _true(pc.match_substring_regex(column, r"^-?[1-9]\d{0,2}(,\d{3})+$"))
            points = _true(pc.match_substring(column, "."))
            if points.any() or (self.header.delimiter != ";" and (grouped == commas).all()):
                self.refuse(commas, "its comma may mark decimals or thousands. Write a plain number", name)
            column = pc.replace_substring(column, ",", ".")
        wrong = _true(pc.invert(pc.match_substring_regex(column, _NUMBER)))
        self.refuse(wrong, "that is not a plain number. Correct or remove the row", name)
        return column

    def _trimmed(self, name: str) -> pa.ChunkedArray:
        return pc.utf8_trim_whitespace(self.cells[name])


def _true(flags: pa.ChunkedArray) -> NDArray[np.bool_]:
    return np.asarray(flags.fill_null(False))


def _first_lines(path: Path) -> list[str]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            return list(islice(iter(lambda: file.readline(100_000), ""), _TITLE_LINES))
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as CSV UTF-8.") from None


def _cells(path: Path, header: Header) -> pa.Table:
    """All rows under the header. Blank ones are kept, so that a row's position gives its number."""
    body = [line for line in _first_lines(path)[header.line :] if line.strip()]
    first = next(csv.reader(body, delimiter=header.delimiter), [])
    named = max(position for position, name in enumerate(header.names, 1) if name)
    # Rows may end in a delimiter that the header lacks, or the other way round.
    padded = [*header.names, *[""] * len(first)][: max(named, len(first))]
    names = [name or f"?{position}" for position, name in enumerate(padded)]
    if not first:
        return pa.table({name: pa.array([], pa.string()) for name in names})
    ragged = []

    def note(row: pyarrow.csv.InvalidRow) -> str:
        ragged.append(row)
        return "error"

    def parse(threads: bool) -> pa.Table:
        return pyarrow.csv.read_csv(
            path,
            pyarrow.csv.ReadOptions(use_threads=threads, block_size=1 << 22, skip_rows=header.line, column_names=names),
            pyarrow.csv.ParseOptions(delimiter=header.delimiter, ignore_empty_lines=False, invalid_row_handler=note),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )

    try:
        return parse(threads=True)
    except pa.ArrowInvalid as error:
        if not ragged:
            raise InputError(f"{path} cannot be read as a UTF-8 table: {error}. Save it as CSV UTF-8.") from None
    # Only a single thread knows which row it is on.
    with suppress(pa.ArrowInvalid):
        parse(threads=False)
    row = ragged[-1]
    raise InputError(
        f"{path}, row {row.number}: it has {row.actual_columns} cells where {row.expected_columns} are expected. "
        "The file may be cut off; export it again, or complete or remove this row."
    )
