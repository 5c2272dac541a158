"""An Excel workbook as the CSV that its sheet stands for, row for row, so that it is read as any other table."""

import csv
import io
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from datetime import datetime, time
from functools import lru_cache
from pathlib import Path
from typing import Any

from situgraph.kg.errors import InputError

# Cells are read one by one, so a workbook is for the small tables.
MOST_CELLS = 2_000_000
MOST_BYTES = 2**27


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() == ".xlsx"


def as_csv(path: Path) -> str:
    """A formula gives the value that was saved with it. Nothing is computed or run."""
    if path.stat().st_size > MOST_BYTES:
        raise _too_large(path)
    return _converted(path, path.read_bytes())


@lru_cache(maxsize=1)  # Each format in turn looks at the header.
def _converted(path: Path, content: bytes) -> str:
    import openpyxl

    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
                raise _too_large(path)
        with warnings.catch_warnings(action="ignore"):  # They are about styles and the like.
            book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True, keep_links=False)
            visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            sheets = {sheet.title: rows for sheet in visible if any(rows := list(_rows(path, sheet)))}
    except (zipfile.BadZipFile, zlib.error, EOFError, LookupError, ValueError, TypeError, SyntaxError) as error:
        cause = str(error.__cause__ or error)[:200]
        raise InputError(f"{path} cannot be read as a workbook: {cause}. Save it again, or as CSV UTF-8.") from None
    if len(sheets) > 1:
        raise InputError(f"{path} has the sheets {', '.join(sheets)[:200]}. Save each as a file of its own.")
    rows = next(iter(sheets.values()), [])
    width = max(map(len, rows), default=0)
    if width * len(rows) > MOST_CELLS:
        raise _too_large(path)
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(row + [""] * (width - len(row)) for row in rows)
    return text.getvalue()


def _rows(path: Path, sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # Some programs state too small a size, which would cut the table.
    count = 0
    for row in sheet.iter_rows():
        if (count := count + len(row) + 1) > MOST_CELLS:
            raise _too_large(path)
        cells = [_text(cell) for cell in row]
        while cells and not cells[-1]:
            cells.pop()
        yield cells


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime):
        return (value.date() if value.time() == time() else value).isoformat()
    if type(value) is int and re.fullmatch("0+", cell.number_format or ""):
        return str(value).zfill(len(cell.number_format))  # A code that is shown as 007.
    if type(value) is float:
        return f"{value:.15g}" if abs(value) < 1e15 else f"{value:.0f}"  # As many digits as Excel shows.
    return "" if value is None else str(value)


def _too_large(path: Path) -> InputError:
    return InputError(f"{path} holds over {MOST_CELLS:,} cells or {MOST_BYTES >> 20} MiB. Save it as CSV UTF-8.")
