"""The self-reported labels of ExtraSensory (Vaizman et al., 2017). Its features are no signals, and are not read."""

import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np
import pyoxigraph as ox
from numpy.typing import NDArray

from situgraph import ontologies
from situgraph.kg.ontology import CATEGORIES
from situgraph.kg.store import Graph
from situgraph.kg.times import MINUTE, SECOND, coalesce
from situgraph.mappers import clock
from situgraph.mappers.delimited import column_name
from situgraph.mappers.records import Annotation, Mapper, Options, Record
from situgraph.mappers.table import Table

log = logging.getLogger(__name__)

_NAME = re.compile(r"[0-9A-F]{8}[-0-9A-F]*\.features_labels\.csv(\.gz)?")
_YIELDS_TO = "<https://w3id.org/situgraph/labels/extrasensory#yieldsTo>"
# Rows are about a minute apart. Up to this, none is missing between two of them.
_CONSECUTIVE = 90 * SECOND


@dataclass
class _Meaning:
    label: str
    yields_to: list[str]
    columns: list[str] = field(default_factory=list)


@cache
def _meanings() -> dict[str, _Meaning]:
    """Unlike the codes of other data sets, a column here may mean a label in several categories."""
    graph = Graph()
    graph.store.load(path=ontologies.FOLDER / "alignments" / "extrasensory.ttl", format=ox.RdfFormat.TURTLE)
    meanings: dict[str, _Meaning] = {}
    for code, own, counterpart, *_ in sorted(graph.rows("internal/alignment")):
        stronger = [str(quad.object) for quad in graph.facts(own, _YIELDS_TO)]
        meanings.setdefault(own, _Meaning(counterpart, stronger)).columns.append(column_name(f"label:{code}"))
    return meanings


def _subject(path: Path) -> str:
    return f"extrasensory-{path.name[:8]}"


def _reported(table: Table, columns: Sequence[str]) -> NDArray[np.bool_]:
    """Only a 1 says anything here: nan is unknown, and 0 does not tell what was true instead."""
    said = np.zeros(len(table), dtype=bool)
    for name in filter(table.__contains__, columns):
        values = table.numbers(name, optional=True)
        table.refuse(~np.isin(values, (0, 1)) & ~np.isnan(values), "a label is 1, 0 or nan. Copy the file again", name)
        said |= values == 1
    return said


def _read(paths: Sequence[Path], options: Options) -> Iterator[Record]:
    participant = options.participant or _subject(paths[0])
    table = Table.read(paths[0], ("timestamp", "label_source"))
    starts = clock.instants(table, "timestamp", options, participant)
    gaps = np.diff(starts, append=starts[-1] + MINUTE)
    table.refuse(np.roll(gaps, 1) <= 0, "that is not after the row above. Copy the file again", "timestamp")
    ends = starts + np.where(gaps <= _CONSECUTIVE, gaps, MINUTE)
    said = {own: _reported(table, meaning.columns) for own, meaning in _meanings().items()}
    unclear = np.zeros(len(table), dtype=bool)
    for category in CATEGORIES:
        held = {
            meaning.label: said[own] & ~np.any([said[other] for other in meaning.yields_to], axis=0)
            for own, meaning in _meanings().items()
            if options.ontology.categories.get(meaning.label) == category
        }
        contradicted = np.sum(list(held.values()), axis=0) > 1
        unclear |= contradicted
        for label, rows in held.items():
            rows = rows & ~contradicted
            for start, end in coalesce(zip(starts[rows].tolist(), ends[rows].tolist(), strict=True)):
                yield Annotation(
                    participant, category, label, start, end, table.origin(int(starts.searchsorted(start)))
                )
    if unclear.any():
        log.info("%s: %d minutes have rival labels in a category, and get none in it.", participant, unclear.sum())


MAPPER = Mapper(
    "extrasensory",
    lambda path: [path] if _NAME.fullmatch(path.name) else [],
    _read,
    subject=_subject,
    timezone="America/Los_Angeles",
)
