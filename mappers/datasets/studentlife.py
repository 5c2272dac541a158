"""StudentLife (Wang et al., 2014): ten weeks of fixes, about twenty minutes apart, and two questionnaires."""

import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from situgraph.mappers import plain
from situgraph.mappers.longitudinal import Responses
from situgraph.mappers.records import Mapper, Options, Record
from situgraph.mappers.table import Header, Table

log = logging.getLogger(__name__)

_NAME = re.compile(r"gps_u\d\d\.csv")
_ZONE = "America/New_York"
# The files have no dates. These are the day before the sensing began, and its last day.
_ASKED = {"pre": "2013-03-26", "post": "2013-06-01"}


@dataclass(frozen=True)
class _Scale:
    instrument: str
    items: int
    answers: tuple[str, ...]  # From no points upwards.
    reversed_items: tuple[int, ...] = ()


_SCALES = {
    "PHQ-9.csv": _Scale("PHQ-9", 9, ("not at all", "several days", "more than half the days", "nearly every day")),
    "PerceivedStressScale.csv": _Scale(
        "PSS-10", 10, ("never", "almost never", "sometime", "fairly often", "very often"), (4, 5, 7, 8)
    ),
}


def _files(path: Path) -> list[Path]:
    # Anyone's own table might have such a name, but hardly these columns.
    if scale := _SCALES.get(path.name):
        header = Header.find(path, ("uid", "type"))
        return [path] if header and header.names[:2] == ["uid", "type"] and len(header.names) > scale.items else []
    header = Header.find(path, ("provider", "travelstate")) if _NAME.fullmatch(path.name) else None
    return [path] if header and "travelstate" in header.names else []


def _subject(path: Path) -> str | None:
    return None if path.name in _SCALES else path.stem.removeprefix("gps_")


def _read(paths: Sequence[Path], options: Options) -> Iterator[Record]:
    if (subject := _subject(paths[0])) is None:
        return _answers(Table.read(paths[0], ("uid", "type")), _SCALES[paths[0].name])
    table = Table.read(paths[0], ("time", "latitude", "longitude", "accuracy"))
    return plain.gps(options.participant or subject, table, options)


def _answers(table: Table, scale: _Scale) -> Iterator[Record]:
    totals = np.zeros(len(table))
    for item, name in enumerate(table.header.names[2 : 2 + scale.items], 1):
        worth = {answer: points for points, answer in enumerate(scale.answers)}
        points = np.array([worth.get(cell.lower(), np.nan) for cell in table.texts(name)])
        table.refuse(np.isnan(points) & table.given(name), f"write one of {', '.join(scale.answers)}", name)
        totals += len(scale.answers) - 1 - points if item in scale.reversed_items else points
    kinds = table.texts("type")
    table.refuse(~np.isin(kinds, list(_ASKED)), "write pre or post", "type")
    log.info(
        "%s has no dates, so pre is dated %s and post %s. %d forms with an unanswered item are not scored.",
        table.path.name, *_ASKED.values(), np.isnan(totals).sum(),
    )  # fmt: skip
    for row, (uid, kind) in enumerate(zip(table.texts("uid"), kinds, strict=True)):
        if not np.isnan(totals[row]):
            instant = pd.DatetimeIndex([_ASKED[kind]], tz=_ZONE).as_unit("us").asi8
            yield Responses(uid, scale.instrument, instant, totals[[row]], _ZONE, table.origin(row))


MAPPER = Mapper("studentlife", _files, _read, subject=_subject, timezone=_ZONE)
