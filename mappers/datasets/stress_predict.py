"""Stress-Predict (Iqbal et al., 2022): an hour of Empatica E4 for each person, with three tasks and rests between."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from situgraph.kg.times import SECOND, coalesce
from situgraph.mappers import clock
from situgraph.mappers.apps import empatica
from situgraph.mappers.datasets.stress import stage
from situgraph.mappers.records import Mapper, Options, Record
from situgraph.mappers.table import Table

_LABELS = Path("Processed_data", "Improved_All_Combined_hr_rsp_binary.csv")


def _files(path: Path) -> list[Path]:
    folder = path.absolute().parent
    if not (re.fullmatch(r"S\d\d", folder.name) and (labels := folder.parent.parent / _LABELS).is_file()):
        return []
    return [*found, labels] if (found := empatica.files(path)) else []


def _subject(path: Path) -> str:
    return f"stress-predict-{path.absolute().parent.name[1:]}"


def _read(paths: Sequence[Path], options: Options) -> Iterator[Record]:
    """The labels come from the authors' table. The button presses lie minutes from some changes."""
    participant = options.participant or _subject(paths[0])
    yield from empatica.signals(paths, participant, options)
    table = Table.read(paths[-1], ("participant", "time", "label"))
    table = table.where(table.numbers("participant") == int(_subject(paths[0])[-2:]))
    if len(table):
        starts, codes = clock.instants(table, "time", options, participant), np.array(table.texts("label"))
        for code in np.unique(codes).tolist():
            for span in coalesce((start, start + SECOND) for start in starts[codes == code].tolist()):
                yield stage(participant, code, *span, options, table.path)


MAPPER = Mapper("stress-predict", _files, _read, subject=_subject, timezone="Europe/Dublin")
