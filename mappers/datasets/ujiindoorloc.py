"""UJIIndoorLoc (Torres-Sospedra et al., 2014): Wi-Fi scans in the numbered rooms of three buildings."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

import numpy as np

from situgraph.kg.errors import InputError
from situgraph.kg.ontology import LOCATION
from situgraph.kg.windows import FINGERPRINT
from situgraph.mappers.apps import fingerprints
from situgraph.mappers.records import Annotation, DatasetLabel, Mapper, Options, Record
from situgraph.mappers.table import Table, has_columns

_POINTS = [f"wap{number:03}" for number in range(1, 521)]
_ROOM = ("buildingid", "floor", "spaceid")
_UNHEARD = 100
_LABEL = "<https://w3id.org/situgraph/labels/ujiindoorloc#Building{}Floor{}Room{}>"


def _files(path: Path) -> list[Path]:
    """The table of validation is not read, since it names neither people nor rooms."""
    tables = [path.with_name(name) for name in ("trainingData.csv", "validationData.csv")]
    if path not in tables or not tables[0].is_file() or not has_columns(path, (_POINTS[0], *_ROOM)):
        return []
    return [table for table in tables if table.is_file()]


def _read(paths: Sequence[Path], options: Options) -> Iterator[Record]:
    if options.participant:
        raise InputError(f"{paths[0]} is of several people, so --participant cannot name them. Leave it out.")
    table = Table.read(paths[0], (*_POINTS, *_ROOM, "userid", "timestamp"))
    dbm, points = np.column_stack([table.numbers(name) for name in _POINTS]), fingerprints.codes(_POINTS)
    rooms = np.column_stack([table.numbers(name) for name in _ROOM]).astype(int).tolist()
    users, order = table.numbers("userid"), np.argsort(table.numbers("timestamp"), kind="stable")
    for user in np.unique(users):
        participant, rows = f"uji-{user:02.0f}", order[users[order] == user]
        # Many scans share a second. Each gets a window of its own, so that it is scored alone.
        first = options.clock(participant) // FINGERPRINT.length
        edges = (first + np.arange(len(rows) + 1)) * FINGERPRINT.length
        scan, point = np.nonzero(dbm[rows] != _UNHEARD)
        yield fingerprints.scans(participant, edges[scan], points[point], dbm[rows[scan], point])
        for room, visit in groupby(enumerate(rows.tolist()), lambda one: rooms[one[1]]):
            numbers = [number for number, _ in visit]
            label = DatasetLabel(_LABEL.format(*room), LOCATION.iri, auxiliary=False)
            span = int(edges[numbers[0]]), int(edges[numbers[-1] + 1])
            yield Annotation(participant, LOCATION, label, *span, table.origin(rows[numbers[0]]))


MAPPER = Mapper("ujiindoorloc", _files, _read)
