"""The GPS files of StudentLife (Wang et al., 2014): ten weeks of fixes, about twenty minutes apart."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from situgraph.mappers import plain
from situgraph.mappers.records import Mapper, Options, Record
from situgraph.mappers.table import Header, Table

_NAME = re.compile(r"gps_u\d\d\.csv")


def _files(path: Path) -> list[Path]:
    # Anyone's own table might have such a name, but hardly these columns.
    header = Header.find(path, ("provider", "travelstate")) if _NAME.fullmatch(path.name) else None
    return [path] if header and "travelstate" in header.names else []


def _subject(path: Path) -> str:
    return path.stem.removeprefix("gps_")


def _read(paths: Sequence[Path], options: Options) -> Iterator[Record]:
    table = Table.read(paths[0], ("time", "latitude", "longitude", "accuracy"))
    return plain.gps(options.participant or _subject(paths[0]), table, options)


MAPPER = Mapper("studentlife", _files, _read, subject=_subject, timezone="America/New_York")
