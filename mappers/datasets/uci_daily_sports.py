"""UCI Daily and Sports Activities (Altun et al., 2010): five strapped-on units at 25 Hz, in files of 5 s."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from situgraph.kg.errors import InputError
from situgraph.kg.ontology import ACTIVITY
from situgraph.kg.times import MINUTE, SECOND, coalesce
from situgraph.kg.windows import ACCELERATION, ANGULAR_VELOCITY
from situgraph.mappers import signals
from situgraph.mappers.datasets.alignment import aligned
from situgraph.mappers.records import Annotation, Mapper, Options, Record
from situgraph.mappers.table import Table

_SEGMENT = re.compile(r"a\d\d/p\d/s\d\d\.txt")
_STEP = SECOND // 25
_ROWS = 125
_COLUMNS = [f"column {number}" for number in range(1, 46)]
# The torso stands for the phone and the right arm for the watch. The magnetometers have no physical unit.
_FIRST_COLUMNS = {
    ("phone", ACCELERATION): 0,
    ("phone", ANGULAR_VELOCITY): 3,
    ("watch", ACCELERATION): 9,
    ("watch", ANGULAR_VELOCITY): 12,
}


def _files(path: Path) -> list[Path]:
    if not _SEGMENT.fullmatch("/".join(path.absolute().parts[-3:])):
        return []
    return sorted(path.parent.glob("s[0-9][0-9].txt"))


def _subject(path: Path) -> str:
    return f"daily-sports-{path.absolute().parent.name.removeprefix('p')}"


def _segment(path: Path) -> Table:
    table = Table.headless(path, _COLUMNS, ",")
    if len(table) != _ROWS:
        raise InputError(f"{path} has {len(table)} rows where {_ROWS} are expected. It may be cut off; copy it again.")
    return table


def _read(paths: Sequence[Path], options: Options) -> Iterator[Record]:
    participant = options.participant or _subject(paths[0])
    code = paths[0].absolute().parts[-3]
    label = aligned("uci-daily-sports", code, paths[0])
    # The activities have no clock, and are laid out ten minutes apart.
    block = options.clock(participant) + (int(code[1:]) - 1) * 10 * MINUTE
    starts = [block + (int(path.stem[1:]) - 1) * _ROWS * _STEP for path in paths]
    instants = np.concatenate([start + np.arange(_ROWS) * _STEP for start in starts])
    values = np.concatenate([signals.axes(_segment(path), _COLUMNS[:15]) for path in paths])
    for (device, channel), first in _FIRST_COLUMNS.items():
        yield signals.motion(participant, device, channel, instants, values[:, first : first + 3], paths[0].parent)
    for start, end in coalesce((start, start + _ROWS * _STEP) for start in starts):
        yield Annotation(participant, ACTIVITY, label, start, end, str(paths[0].parent))


MAPPER = Mapper("uci-daily-sports", _files, _read, subject=_subject)
