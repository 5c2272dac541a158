"""People's daily features in one matrix: those that were ingested, and those that their contexts give."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from situgraph.kg.errors import InputError
from situgraph.kg.store import Graph
from situgraph.kg.terms import person
from situgraph.longitudinal.context_features import context_features
from situgraph.mappers.longitudinal import layout_columns, unpacked

# A key is a person's number times this, plus a day since 1970. No date is half as many days from then.
PERSON_STEP = 1 << 32


@dataclass(frozen=True)
class Days:
    keys: NDArray[np.int64]  # In ascending order.
    columns: list[str]
    values: NDArray[np.float32]  # With one more row, of NaN, which stands for any day that is missing.
    digest: str  # Of all features, whichever were read.


class DailyFeatures:
    """Knows the columns at once, and unpacks only those that are then asked for."""

    def __init__(self, graph: Graph, participants: Sequence[str], *, whole_record: bool = False) -> None:
        self.graph = graph
        layouts = graph.subjects("sg:columns")
        kinds = {one: graph.value(one, "sg:wholeRecord") == "true" for one in layouts}
        self._stored = [
            (number * PERSON_STEP + int(np.datetime64(date).astype(np.int64)), day, layout)
            for number, name in enumerate(participants)
            for day, date, layout in graph.rows("internal/feature-days", person=person(name))
            if whole_record or not kinds[layout]
        ]
        self._layouts = {one: layout_columns(graph, one) for one in {layout for _, _, layout in self._stored}}
        self._derived = context_features(graph, participants)
        self.precomputed = {name for one, names in self._layouts.items() if kinds[one] for name in names}
        ingested = {name for one, names in self._layouts.items() if not kinds[one] for name in names}
        if both := ingested & set(self._derived):
            raise InputError(f"The ingested feature {min(both)} is also derived from contexts. Rename that column.")
        self.columns = sorted(ingested | set(self._derived))

    def read(self, columns: Sequence[str]) -> Days:
        index = self._derived.index
        derived_keys = index.get_level_values(0).to_numpy(np.int64) * PERSON_STEP + index.get_level_values(1)
        stored_keys = np.array([key for key, _, _ in self._stored], np.int64)
        keys = np.union1d(stored_keys, derived_keys).astype(np.int64)
        values = np.full((len(keys) + 1, len(columns)), np.nan, np.float32)
        wanted = pd.Index(columns)
        state = hashlib.sha256(keys.tobytes() + self._derived.to_csv().encode())
        targets = {layout: wanted.get_indexer(list(names)) for layout, names in self._layouts.items()}
        moves = {layout: (np.flatnonzero(found >= 0), found[found >= 0]) for layout, found in targets.items()}
        for row, (_, day, layout) in zip(np.searchsorted(keys, stored_keys), self._stored, strict=True):
            literal = self.graph.value(day, "sg:featureValues")
            state.update((layout + literal).encode())
            source, target = moves[layout]
            if len(source):
                values[row, target] = unpacked(literal)[source]
        for name in wanted.intersection(self._derived.columns):
            values[np.searchsorted(keys, derived_keys), wanted.get_loc(name)] = self._derived[name]
        return Days(keys, list(columns), values, state.hexdigest())


def frame(graph: Graph, participants: Sequence[str]) -> pd.DataFrame:
    features = DailyFeatures(graph, participants)
    days = features.read(features.columns)
    number = (days.keys + PERSON_STEP // 2) // PERSON_STEP
    dates = np.datetime_as_string((days.keys - number * PERSON_STEP).astype("M8[D]"))
    keys = pd.DataFrame({"participant": np.array(participants, str)[number], "date": dates})
    return pd.concat([keys, pd.DataFrame(days.values[:-1], columns=days.columns)], axis=1)
