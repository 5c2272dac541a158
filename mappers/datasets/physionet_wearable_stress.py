"""The stress sessions of Hongn et al. (PhysioNet, 2025): Empatica E4, with a button pressed between the stages."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from situgraph.kg.errors import InputError
from situgraph.kg.times import SECOND
from situgraph.mappers import clock
from situgraph.mappers.apps import empatica, export
from situgraph.mappers.datasets.stress import stage
from situgraph.mappers.records import Mapper, Options, Record
from situgraph.mappers.table import Table

# By the first letter of a name, what lies between each press and the next: 1 a task, 0 rest, and - neither.
_STAGES = {"S": "0-10101-1-1-", "f": "-101-101"}
# The authors' notes: f07's dock covered all but the electrodes, and S02's files repeat, with beats out of place.
_INVALID = {"f07": ("HR.csv", "IBI.csv", "TEMP.csv"), "S02": ("IBI.csv",)}
_REPEATS_AFTER = {"S02": 1548 * SECOND}


def _files(path: Path) -> list[Path]:
    folder = path.absolute().parent
    fits = folder.parent.name == "STRESS" and re.fullmatch(r"[Sf]\d\d(_[ab])?", folder.name)
    return empatica.files(path) if fits else []


def _subject(path: Path) -> str:
    return f"wearable-stress-{path.absolute().parent.name[:3]}"


def _read(paths: Sequence[Path], options: Options) -> Iterator[Record]:
    participant, name = options.participant or _subject(paths[0]), _subject(paths[0])[-3:]
    valid = [path for path in paths if path.name not in _INVALID.get(name, ())]
    signals = list(empatica.signals(valid, participant, options))
    for one in signals:
        kept = one.instants < signals[0].instants[0] + _REPEATS_AFTER.get(name, clock.LATEST)
        yield replace(one, instants=one.instants[kept], values=one.values[kept])
    # Where a session is in two parts, the first has no presses.
    for path in (path for path in paths if path.name == "tags.csv" and not export.is_blank(path)):
        table = Table.headless(path, ("time",), ",")
        presses, stages = clock.instants(table, "time", replace(options, timezone="UTC"), "").tolist(), _STAGES[name[0]]
        if len(presses) != len(stages) + 1:
            raise InputError(f"{path} has {len(presses)} times, and its protocol has {len(stages) + 1}. Copy it again.")
        for number, code in enumerate(stages):
            if code != "-":
                yield stage(participant, code, presses[number], presses[number + 1], options, path)


MAPPER = Mapper("physionet-wearable-stress", _files, _read, subject=_subject)
