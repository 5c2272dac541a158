"""`gps-location`: each person's fixes against their own map."""

from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd

from situgraph.kg import decisions, times
from situgraph.kg.change import Change
from situgraph.kg.ontology import LOCATION
from situgraph.kg.samples import TICKS
from situgraph.kg.store import Graph
from situgraph.kg.terms import digest, node
from situgraph.kg.times import HOUR, Span
from situgraph.kg.windows import FIXES, POSITION, Windows
from situgraph.recognizers.base import COLUMNS, Recognizer, evidence
from situgraph.recognizers.gps import presence

_CIRCLE = ["latitude", "longitude", "radius"]
# A decision looks back over the previous hour's fixes and their warm-up, and ahead to the next fix.
_BEFORE, _AFTER = 3 * HOUR, HOUR


class GpsLocation(Recognizer):
    name = "gps-location"
    category = LOCATION
    modality = POSITION
    cure = "Ingest a places table that gives their Home, Office and so on."

    def __init__(self, graph: Graph) -> None:
        super().__init__(graph)
        self._models: dict[str, str] = {}

    @cached_property
    def _maps(self) -> dict[str, pd.DataFrame]:
        return dict(list(self.graph.select("internal/places").groupby("participant")))

    def model_node(self, participant: str) -> str | None:
        """A person's model is their map."""
        if participant in self._maps and participant not in self._models:
            places = self._maps[participant]
            iri = self._models[participant] = node("model", self.name, digest(*places.place, *places.radius))
            change = Change(self.graph)
            change.put(iri, 'a sg:Model ; sg:recipe "personal-map"')
            decisions.declare_recognizer(change, self.name, self.category)
            change.commit()
        return self._models.get(participant)

    def affected(self, span: Span) -> Span:
        return times.widen((span[0] - _AFTER, span[1] + _BEFORE), HOUR)

    def needed(self, span: Span) -> Span:
        return span[0] - _BEFORE, span[1] + _AFTER

    def decide(self, participant: str, windows: Windows, span: Span) -> pd.DataFrame:
        """One decision for each stay in a place, cut at full hours so that late data replace little."""
        places = self._maps[participant]
        circles = places[_CIRCLE].to_numpy(dtype=float)
        track = presence.Track.of(windows.instants(FIXES), windows.samples(FIXES).values)
        usable = presence.usable(track, circles)
        track, window = track.where(usable), windows.samples(FIXES).keys[usable] // TICKS
        if not usable.any():
            return pd.DataFrame(columns=COLUMNS)
        states = presence.locate(track, circles)
        ends = presence.holds_until(track.instants, states)
        confidence = np.zeros(len(states))
        confidence[states >= 0] = presence.confidence(track.where(states >= 0), circles[states[states >= 0]])

        # A fix holds for less than an hour, so it falls into at most two.
        hour = (track.instants // HOUR + 1) * HOUR
        fix = np.repeat(np.arange(len(states)), 2)
        starts = np.column_stack([track.instants, hour]).ravel()
        stops = np.column_stack([np.minimum(ends, hour), ends]).ravel()
        keep = (starts < stops) & (starts >= span[0]) & (starts < span[1]) & (states[fix] != presence.NOWHERE)
        fix, starts, stops = fix[keep], starts[keep], stops[keep]
        breaks = (np.diff(states[fix]) != 0) | (starts[1:] != stops[:-1]) | (starts[1:] % HOUR == 0)
        edges = [0, *(np.flatnonzero(breaks) + 1).tolist(), len(fix)] if len(fix) else []

        iris, model = windows.table.window.to_numpy(), self._models[participant]
        labels, nodes = places.label.tolist(), places.place.tolist()
        return pd.DataFrame(
            [
                (
                    starts[a],
                    stops[b - 1],
                    labels[states[fix[a]]],
                    confidence[fix[a:b]].mean(),
                    evidence(model, [*dict.fromkeys(iris[window[fix[a:b]]]), nodes[states[fix[a]]]]),
                )
                for a, b in pairwise(edges)
            ],
            columns=COLUMNS,
        )
