"""The recordings of a data set, each of at most a minute, with their features."""

import logging
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self
from urllib.parse import unquote

import numpy as np
import pandas as pd

from situgraph.kg.errors import ModelError
from situgraph.kg.store import Graph
from situgraph.kg.terms import local_name, node
from situgraph.kg.times import MINUTE
from situgraph.kg.windows import MOTION, Windows
from situgraph.mappers.summaries import FEATURES, SENSORS, unpacked
from situgraph.recognizers.attributes.inference import Block
from situgraph.recognizers.attributes.statistics import statistics
from situgraph.recognizers.examples import Examples
from situgraph.recognizers.inertial.recognizer import InertialActivity

log = logging.getLogger(__name__)

# More recordings of the same people change the figures little, and cost time. What limits an audit is its people.
MOST_RECORDINGS = 1_200
_LEAST_EACH = 4
_WINDOWS_EACH = MINUTE // MOTION.length
_PAUSE = 2 * MOTION.length


@dataclass(frozen=True)
class Recordings:
    """`table` has `participant`, `stretch`, which recordings with no pause between them share, and `described`: the
    `sg:Recording` that holds their attributes, if there is one.
    """

    table: pd.DataFrame
    statistics: pd.DataFrame  # The published features.
    movement: Block | None = None  # The mean of the activity recognizer's features, where there are samples.

    def __len__(self) -> int:
        return len(self.table)

    @property
    def blocks(self) -> list[Block]:
        return [self.statistics.to_numpy(), *([] if self.movement is None else [self.movement])]


@dataclass(frozen=True)
class Motion:
    """The full windows of one device. Their table also has `recording`, `stretch` and `described`."""

    windows: Windows

    @classmethod
    def by_device(cls, graph: Graph, dataset: str, most: int = MOST_RECORDINGS) -> dict[str, Self]:
        """Of a large data set, each person's recordings are taken evenly from their whole time."""
        table = graph.select("audit/windows", dataset=node("dataset", dataset))
        spans = graph.select("audit/spans")
        found = {}
        for device, own in table[table.coverage == "1"].groupby("device"):
            if len(cut := _cut(own, spans)):
                recordings = cut.drop_duplicates("recording")
                each = max(_LEAST_EACH, most // recordings.participant.nunique())
                taken = recordings.recording.iloc[evenly(recordings.participant, each)]
                if len(taken) < len(recordings):
                    message = "Of the %d %s recordings of %s, %d are used, spread evenly over each person's time."
                    log.info(message, len(recordings), device, dataset, len(taken))
                found[device] = cls(Windows(graph, cut[cut.recording.isin(taken)]))
        return found

    @cached_property
    def examples(self) -> Examples:
        """One for each window."""
        recognizer = InertialActivity(self.windows.graph)
        return recognizer.examples(self.windows, recognizer.recipe())

    def activities(self, dataset: str) -> pd.Series:
        """Each window's annotated activity, or NaN."""
        try:
            annotated = InertialActivity(self.windows.graph).annotated([dataset]).table
        except ModelError:
            annotated = pd.DataFrame(columns=["window", "label"])
        return self.windows.table.window.map(dict(zip(annotated.window, annotated.label, strict=True)))

    @cached_property
    def wholes(self) -> Recordings:
        return self._described(self.windows.table.recording.to_numpy())

    @cached_property
    def parts(self) -> np.ndarray:
        """For each window, twice its recording's number, plus one in the later half."""
        numbers = self.windows.table.recording
        later = numbers.groupby(numbers).cumcount() >= numbers.groupby(numbers).transform("size") / 2
        return np.asarray(2 * numbers + later)

    @cached_property
    def halves(self) -> Recordings:
        """Each recording cut in two. The table also has `later`."""
        halves = self._described(self.parts)
        return replace(halves, table=halves.table.assign(later=np.unique(self.parts) % 2 == 1))

    def _described(self, numbers: np.ndarray) -> Recordings:
        firsts = np.flatnonzero(np.diff(numbers, prepend=-1))
        edges = np.append(firsts, len(numbers))
        columns = []
        for channel in SENSORS.values():
            samples = self.windows.samples(channel)
            columns.append([statistics(own) for own in np.split(samples.values, samples.edges[firsts[1:]])])
        # The richest set of sensors that at least half of the windows have.
        view = next(one for one in self.examples.views.values() if 2 * len(one.rows) >= len(numbers))
        features = pd.DataFrame(view.features(view.rows), dtype=float)
        movement = features.groupby(np.searchsorted(edges, view.rows, side="right") - 1).mean()
        table = self.windows.table.iloc[firsts][["participant", "stretch", "described"]].reset_index(drop=True)
        whole = _completed(movement.reindex(table.index), least=0)
        return Recordings(table, _completed(pd.DataFrame(np.hstack(columns), columns=FEATURES)), whole.to_numpy())


def load(graph: Graph, dataset: str, most: int = MOST_RECORDINGS) -> tuple[dict[str, Recordings], dict[str, Motion]]:
    """By device, the recordings to audit, and the samples. Stored statistics take the place of a person's samples."""
    motions = Motion.by_device(graph, dataset, most)
    found = {device: motion.wholes for device, motion in motions.items()}
    stored = graph.select("audit/summaries", dataset=node("dataset", dataset))
    if len(stored):
        tables = [stored[["participant", "described"]].assign(stretch=-1 - stored.index)]
        features = [pd.DataFrame(unpacked(stored.statistics), columns=FEATURES)]
        if phone := found.get("phone"):
            others = ~phone.table.participant.isin(stored.participant)
            tables.append(phone.table[others])
            features.append(phone.statistics[others])
        found["phone"] = Recordings(
            pd.concat(tables, ignore_index=True), _completed(pd.concat(features, ignore_index=True))
        )
    return found, motions


def attributes(graph: Graph, nodes: pd.Series) -> pd.DataFrame:
    """A column for each attribute that any of these people or recordings has, and a row for each of them."""
    facts = graph.select("audit/attributes", node=nodes.dropna().unique().tolist())
    table = facts.drop_duplicates(["node", "property"]).pivot(index="node", columns="property", values="value")
    table = table.rename(columns=lambda iri: unquote(local_name(iri))).rename_axis(columns=None)
    return table.reindex(nodes.to_numpy()).reset_index(drop=True)


def evenly(people: pd.Series, each: int) -> np.ndarray:
    """The positions of at most `each` rows of each person."""
    own = people.groupby(people.to_numpy(), sort=False).indices.values()
    return np.sort(
        np.concatenate([rows[np.linspace(0, len(rows) - 1, min(each, len(rows)), dtype=int)] for rows in own])
    )


def on_grid(table: pd.DataFrame) -> pd.Series:
    """Which windows are cells of the grid. The others are clips."""
    return (table.end - table.start == MOTION.length) & (table.start % MOTION.length == 0)


def _cut(table: pd.DataFrame, spans: pd.DataFrame) -> pd.DataFrame:
    """Number the stretches and their minutes. A clip is a recording of its own; a lone window is too short for one."""
    table = table.drop_duplicates(["participant", "start"]).sort_values("start")
    table = pd.merge_asof(table, spans.sort_values("start"), on="start", by="participant", suffixes=("", "_span"))
    table["described"] = table.described.where(table.end <= table.end_span)
    table = table.drop(columns="end_span").sort_values(["participant", "start"], ignore_index=True)
    setting = table[["participant", "described"]].fillna("")
    begins = (setting != setting.shift()).any(axis=1) | (table.start - table.end.shift() > _PAUSE)
    table["stretch"], clip = begins.cumsum(), ~on_grid(table)
    minute = table.groupby("stretch").cumcount() % _WINDOWS_EACH == 0
    table["recording"] = (minute | clip | clip.shift(fill_value=False)).cumsum()
    return table[clip | table.recording.duplicated(keep=False)]


def _completed(features: pd.DataFrame, least: float = 0.1) -> pd.DataFrame:
    """Without the sensors that few recordings have. Where one of the others is missing, its medians stand in."""
    kept = features.loc[:, features.notna().mean() > least]
    return kept.fillna(kept.median()) if kept.isna().any(axis=None) else kept
