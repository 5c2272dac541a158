"""A plain table of what was true during each recording, such as the hand or the app, for the audit to test."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from situgraph.mappers import clock, plain
from situgraph.mappers.records import Options, Record
from situgraph.mappers.summaries import Summary
from situgraph.mappers.table import NOT_AVAILABLE, Table, has_columns

_SPAN = ("start", "end")


def _read(participant: str, table: Table, options: Options) -> Iterator[Record]:
    starts, ends = (clock.instants(table, name, options, participant) for name in _SPAN)
    order = np.argsort(starts, kind="stable")
    if (overlaps := starts[order[1:]] < ends[order[:-1]]).any():
        table.fail(int(order[1:][overlaps][0]), "it begins within another recording. Correct or remove one", "start")
    names = [name for name in table.header.names if name not in ("", "participant", *_SPAN)]
    columns = {name: [plain.attribute(cell, table) for cell in table.texts(name)] for name in names}
    for row, span in enumerate(zip(starts.tolist(), ends.tolist(), strict=True)):
        attributes = {name: cells[row] for name, cells in columns.items() if cells[row] not in NOT_AVAILABLE}
        yield Summary(participant, str(span[0]), attributes, table.origin(row), span)


def _tells(path: Path) -> bool:
    return "recordings" in path.stem.lower() and not has_columns(path, ("category", "label"))


MAPPER = plain.mapper("recordings", _SPAN, _read, _tells)
