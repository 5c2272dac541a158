"""The records of a study that runs for weeks: survey scores, daily features, and lists of returning people."""

import json
import logging
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from pybase64 import b64decode

from situgraph.kg import times
from situgraph.kg.change import Change
from situgraph.kg.store import Graph
from situgraph.kg.terms import binary, digest, node, person, text
from situgraph.mappers import clock
from situgraph.mappers.records import Options, Statements
from situgraph.mappers.table import Table

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Responses(Statements):
    """One person's scores on one instrument, at distinct instants."""

    participant: str
    instrument: str
    instants: times.Instants
    scores: NDArray[np.float64]
    zone: str
    origin: str

    def describe(self, change: Change, source: str) -> Mapping[str, int]:
        nodes = [node("response", self.participant, self.instrument, instant) for instant in self.instants.tolist()]
        stored = change.graph.values(nodes, "sg:score")
        scores = [np.format_float_positional(score, precision=12, trim="-") for score in self.scores]
        for iri, start, score, old in zip(nodes, times.literals(self.instants, self.zone), scores, stored, strict=True):
            if old is not None and float(old) != float(score):
                log.warning("%s: %s of %s at %s was %s, and is now %s.", self.origin, self.instrument,
                            self.participant, start.split('"')[1], old, score)  # fmt: skip
            change.replace(
                [iri] if old is not None else [],
                {
                    iri: f"a sg:Response ; sg:participant {person(self.participant)} ; sg:hasStartTime {start} ; "
                    f"sg:instrument {text(self.instrument)} ; sg:score {score} ; {change.derived_from(iri, source)}"
                },
            )
            change.origins[iri] = self.origin
        return {"responses": len(nodes)}


@dataclass(frozen=True)
class FeatureDays(Statements):
    """One person's features on distinct local days. They join those that earlier files gave for the same days."""

    participant: str
    days: NDArray[np.int64]  # Since 1970.
    columns: tuple[str, ...]
    values: NDArray[np.float32]
    whole_record: bool = False

    def describe(self, change: Change, source: str) -> Mapping[str, int]:
        dates = np.datetime_as_string(self.days.astype("M8[D]")).tolist()
        kind = "whole-record-features" if self.whole_record else "features"
        nodes = [node(kind, self.participant, date) for date in dates]
        altered = 0
        for iri, date, values, stored in zip(
            nodes, dates, self.values, change.graph.values(nodes, "sg:layout"), strict=True
        ):
            columns = self.columns
            if stored:
                old = unpacked(change.graph.value(iri, "sg:featureValues"))
                columns, values, count = _joined(layout_columns(change.graph, stored), old, columns, values)
                altered += count
            layout, about = _layout(columns, self.whole_record)
            change.put(layout, about)
            change.mention(layout)
            packed = binary(zlib.compress(np.where(np.isnan(values), np.nan, values).astype("<f4").tobytes(), 1))
            change.replace(
                [iri] if stored else [],
                {
                    iri: f"a sg:FeatureDay ; sg:participant {person(self.participant)} ; sg:layout {layout} ; "
                    f'sg:featureDate "{date}"^^xsd:date ; '
                    f"sg:featureValues {packed} ; {change.derived_from(iri, source)}"
                },
            )
        if altered:
            log.warning(
                "%d daily values of %s differ from the stored ones, and replace them.", altered, self.participant
            )
        return {} if self.whole_record else {"days": len(nodes)}


@dataclass(frozen=True)
class ReturnListing(Statements):
    participant: str
    instrument: str
    pool_of: str

    def describe(self, change: Change, source: str) -> Mapping[str, int]:
        change.put(
            node("returning", self.participant, self.instrument, self.pool_of),
            f"a sg:ReturnListing ; sg:participant {person(self.participant)} ; "
            f"sg:instrument {text(self.instrument)} ; sg:poolOf {text(self.pool_of)}",
        )
        return {"listings": 1}


def dates(table: Table, name: str, options: Options) -> NDArray[np.int64]:
    """A column of calendar dates, as days since 1970."""
    instants = clock.instants(table, name, replace(options, timezone="UTC"), "")
    table.refuse(instants % times.DAY != 0, "that is a time, and a date is needed. Write it like 2024-05-06", name)
    return instants // times.DAY


def unpacked(literal: str) -> NDArray[np.float32]:
    return np.frombuffer(zlib.decompress(b64decode(literal)), "<f4")


def layout_columns(graph: Graph, layout: str) -> tuple[str, ...]:
    return _parsed(graph.value(layout, "sg:columns"))


@lru_cache(maxsize=16)
def _parsed(columns: str) -> tuple[str, ...]:
    return tuple(json.loads(columns))


@lru_cache(maxsize=16)
def _layout(columns: tuple[str, ...], whole_record: bool) -> tuple[str, str]:
    names = json.dumps(columns, ensure_ascii=False)
    about = f"a sg:FeatureLayout ; sg:columns {text(names)} ; sg:wholeRecord {str(whole_record).lower()}"
    return node("layout", digest(about)), about


def _joined(
    old_columns: tuple[str, ...], old: NDArray[np.float32], columns: tuple[str, ...], new: NDArray[np.float32]
) -> tuple[tuple[str, ...], NDArray[np.float32], int]:
    """The columns and values of both, and how many old values the new ones alter. An empty cell erases nothing."""
    united, positions = _united(old_columns, columns)
    values = np.full(len(united), np.nan, np.float32)
    values[: len(old)] = old
    before = values[positions]
    values[positions] = np.where(np.isnan(new), before, new)
    return united, values, int((np.abs(before - new) > 0).sum())


@lru_cache(maxsize=16)
def _united(old: Sequence[str], new: Sequence[str]) -> tuple[tuple[str, ...], NDArray[np.intp]]:
    positions = {name: position for position, name in enumerate(dict.fromkeys([*old, *new]))}
    return tuple(positions), np.array([positions[name] for name in new], np.intp)
