"""Frames as text for a terminal, a spreadsheet or a program."""

import json
import re

import pandas as pd

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_LONGEST_CELL = 120


def render(frame: pd.DataFrame, format: str) -> str:
    if format == "json":
        return json.dumps(frame.astype(object).where(frame.notna(), None).to_dict("records"), ensure_ascii=False)
    if format == "csv":
        return str(_inert(frame).to_csv(index=False, lineterminator="\n")).removesuffix("\n")
    columns = [
        [_printable(name), *("" if pd.isna(cell) else _printable(cell) for cell in frame[name])] for name in frame
    ]
    widths = [max(map(len, column)) for column in columns]
    return "\n".join(
        "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()
        for row in zip(*columns, strict=True)
    )


def _inert(frame: pd.DataFrame) -> pd.DataFrame:
    """A spreadsheet would run a text that starts like a formula; an apostrophe keeps it text."""
    frame = frame.copy()
    for name in frame.select_dtypes(["str", "object"]):
        cells = frame[name].astype("str")
        formula = cells.str.match(r"[=+\-@\t\r]") & ~cells.str.fullmatch(r"[+-]?\d+(\.\d+)?")
        frame[name] = cells.mask(formula, "'" + cells)
    return frame


def _printable(cell: object) -> str:
    shown = f"{cell:.10g}" if isinstance(cell, float) else str(cell)
    shown = shown if len(shown) <= _LONGEST_CELL else shown[: _LONGEST_CELL - 3] + "..."
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], shown)
