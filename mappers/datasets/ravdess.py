"""RAVDESS (Livingstone and Russo, 2018), as the action units that Luna-Jiménez et al. averaged over each clip."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from situgraph.kg.errors import InputError
from situgraph.kg.ontology import EMOTION
from situgraph.kg.terms import digest
from situgraph.kg.times import MINUTE
from situgraph.kg.windows import FACE
from situgraph.mappers.apps import openface
from situgraph.mappers.datasets.alignment import aligned
from situgraph.mappers.records import Annotation, Mapper, Options, Record
from situgraph.mappers.table import Table

_NAME = re.compile(r"\d\d-\d\d-(\d\d)-\d\d-\d\d-\d\d-(\d\d)")


def _read(paths: Sequence[Path], options: Options) -> Iterator[Record]:
    if options.participant:
        raise InputError(f"{paths[0]} is of several people, so --participant cannot name them. Leave it out.")
    table = Table.read(paths[0], ("name", *openface.COLUMNS))
    names, units, ends = table.texts("name"), openface.action_units(table), dict[str, int]()
    # The clips have no clock. They lie a minute apart and shuffled, so that what came before tells no label.
    for row in sorted(range(len(table)), key=lambda row: digest(names[row])):
        if not (parts := _NAME.fullmatch(names[row])):
            table.fail(row, "that is not the name of a RAVDESS clip. Copy the file again", "name")
        participant, origin = f"ravdess-{parts[2]}", table.origin(row)
        start = ends.get(participant, options.clock(participant))
        ends[participant] = start + MINUTE
        yield openface.clip(participant, start, start + FACE.length, units[row])
        yield Annotation(participant, EMOTION, aligned("ravdess", parts[1], origin), start, start + FACE.length, origin)


MAPPER = Mapper("ravdess-action-units", lambda path: [path] if path.name == "df_average_AUs_total.csv" else [], _read)
