"""Reading a delimited text table as people really save it, with line numbers for every complaint."""

import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NoReturn, Self, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from situgraph.kg.errors import InputError
from situgraph.mappers import delimited
from situgraph.mappers.delimited import Header as Header

SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx")
BLOCK_BYTES = 1 << 24
# How R, pandas and spreadsheets write a missing value.
NOT_AVAILABLE = ("", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null")
_MISSING = pa.array([*NOT_AVAILABLE, "None", "-"])
_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
_GROUPED = r"^-?[1-9]\d{0,2}([%s]\d{3})+$"
_DECIMAL = re.compile(r"(?!-?[1-9]\d{0,2}[.,]\d{3}$)-?\d+([.,])\d+([eE][+-]?\d+)?")

T = TypeVar("T")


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
    marks: str = ""  # The decimal marks of those early cells in which they cannot mark thousands.
    # For a file that is read in blocks: whether others came before, and what those have settled for which rows.
    continued: bool = False
    group: tuple[str, ...] = ()
    settled: dict[tuple[str, ...], Any] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path, required: Sequence[str]) -> Self:
        (table,) = cls._load(path, cls._header(path, required), math.inf)
        return table

    @classmethod
    def headless(cls, path: Path, names: Sequence[str], delimiter: str) -> Self:
        (table,) = cls._load(path, Header(0, delimiter, list(names), {}), math.inf)
        return table

    @classmethod
    def blocks(cls, path: Path, required: Sequence[str], together: str) -> Iterator[Self]:
        """A table of any length, a part at a time. Neighbours with the same cell under `together` are not parted."""
        tables = cls._load(path, cls._header(path, required), BLOCK_BYTES)
        table = next(tables)
        for following in tables:
            column = table.cells[together]
            others = np.flatnonzero(np.asarray(pc.not_equal(column, following.cells[together][0])))
            cut = int(others[-1]) + 1 if len(others) else len(table)
            yield replace(table, cells=table.cells[:cut], lines=table.lines[:cut])
            cells, lines = [table.cells[cut:], following.cells], [table.lines[cut:], following.lines]
            table = replace(following, cells=pa.concat_tables(cells), lines=np.concatenate(lines))
        yield table

    @staticmethod
    def _header(path: Path, required: Sequence[str]) -> Header:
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
        return header

    @classmethod
    def _load(cls, path: Path, header: Header, block_bytes: float) -> Iterator[Self]:
        first: Self | None = None
        for cells, lines in delimited.blocks(path, header, block_bytes):
            if first is None:
                early = (cell.strip() for column in cells.columns for cell in column[:20].to_pylist())
                marks = {number[1] for number in map(_DECIMAL.fullmatch, early) if number}
                table = cls(path, header, cells, lines, "".join(marks))
            else:
                table = replace(first, cells=cells, lines=lines, continued=True)
            if len(table := table._without_blanks()):
                first = first or replace(table, cells=cells.schema.empty_table(), lines=lines[:1].copy())
                yield table
        if first is None:
            raise InputError(f"{path} has no rows of data. Check the export that made it.")

    def _without_blanks(self) -> Self:
        blank = np.ones(len(self), dtype=bool)
        for column in self.cells.columns:
            blank &= np.asarray(pc.equal(pc.utf8_trim_whitespace(column), ""))
            if not blank.any():
                break
        table = self.where(~blank)
        for name in self.cells.column_names:
            if name.startswith("?") and int(name[1:]) >= len(self.header.names):
                table.refuse(np.asarray(pc.not_equal(table._trimmed(name), "")), "it has more cells than the "
                             "header. Put quotes around a cell that holds the delimiter")  # fmt: skip
        return table

    def __len__(self) -> int:
        return len(self.lines)

    def __contains__(self, name: str) -> bool:
        return name in self.cells.column_names

    def where(self, keep: NDArray[np.bool_]) -> Self:
        return self if keep.all() else replace(self, cells=self.cells.filter(keep), lines=self.lines[keep])

    def as_first(self, question: str, answer: T) -> T:
        """The answer of the file's first block that had rows of this group."""
        return self.settled.setdefault((*self.group, question), answer)

    @property
    def place(self) -> str:
        return f"{self.path}, from row {self.lines[0]}" if self.continued else str(self.path)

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
        self.filled(name)
        encoded = self.cells[name].dictionary_encode().combine_chunks()
        values = [_text(value) for value in encoded.dictionary.to_pylist()]
        numbers = {value: number for number, value in enumerate(dict.fromkeys(values))}
        codes = np.array([numbers[value] for value in values], dtype=np.int32)[np.asarray(encoded.indices)]
        for value, number in numbers.items():
            yield value, replace(self.where(codes == number), group=(*self.group, value))

    def given(self, name: str) -> NDArray[np.bool_]:
        """Which rows have a value in the column."""
        return ~np.asarray(pc.is_in(self._trimmed(name), _MISSING))

    def filled(self, name: str) -> pa.ChunkedArray:
        column = self._trimmed(name)
        self.refuse(np.asarray(pc.equal(column, "")), f"{name} is empty. Fill it in, or remove the row")
        return column

    def texts(self, name: str) -> list[str]:
        return [_text(cell) for cell in self.cells[name].to_pylist()]

    def numbers(self, name: str, *, optional: bool = False) -> NDArray[np.float64]:
        """A column's numbers. Only an `optional` one may have empty cells, which become NaN."""
        if self.marks == ",":
            grouped = _true(pc.match_substring_regex(self._trimmed(name), _GROUPED % "."))
            self.refuse(grouped, "other cells have decimal commas, so its point may mark thousands. Remove it", name)
        try:
            values = np.asarray(self.cells[name].cast(pa.float64()))
        except pa.ArrowInvalid:
            values = np.asarray(self._tidied(name).cast(pa.float64()))
        self.refuse(np.isinf(values), "that is not a finite number. Correct or remove the row", name)
        if not optional:
            self.refuse(np.isnan(values), "a number is needed. Fill it in, or remove the row", name)
        return values

    @property
    def has_decimal_commas(self) -> bool:
        return "," in self.marks or (not self.marks and self.header.delimiter == ";")

    def _tidied(self, name: str) -> pa.ChunkedArray:
        column = pc.replace_substring(self._trimmed(name), "\N{MINUS SIGN}", "-")
        column = pc.if_else(pc.is_in(column, _MISSING), None, column)
        commas = _true(pc.match_substring(column, ","))
        if commas.any():
            grouped = _true(pc.match_substring_regex(column, _GROUPED % ","))
            points = _true(pc.match_substring(column, "."))
            if points.any() or (not self.has_decimal_commas and (grouped == commas).all()):
                self.refuse(commas, "its comma may mark decimals or thousands. Write a plain number", name)
            column = pc.replace_substring(column, ",", ".")
        wrong = _true(pc.invert(pc.match_substring_regex(column, _NUMBER)))
        self.refuse(wrong, "that is not a plain number. Correct or remove the row", name)
        return column

    def _trimmed(self, name: str) -> pa.ChunkedArray:
        return pc.utf8_trim_whitespace(self.cells[name])


def _true(flags: pa.ChunkedArray) -> NDArray[np.bool_]:
    return np.asarray(flags.fill_null(False))


def _text(cell: str) -> str:
    """Quotes after a space are left over by the parser, and macOS writes an accent apart from its letter."""
    quoted = re.fullmatch(r' +"([^"]*)" *', cell)
    return unicodedata.normalize("NFC", (quoted[1] if quoted else cell).strip())
