"""`gps-location`: each person's fixes against their own map, and their travel between its places."""

from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd

from situgraph.kg import decisions, times
from situgraph.kg.change import Change
from situgraph.kg.ontology import LOCATION
from situgraph.kg.samples import TICKS
from situgraph.kg.store import Graph
from situgraph.kg.terms import digest, node, sg, text
from situgraph.kg.times import HOUR, Span
from situgraph.kg.windows import FIXES, POSITION, Windows
from situgraph.recognizers.base import COLUMNS, Recognizer, evidence
from situgraph.recognizers.gps import presence, travel

_CIRCLE = ["latitude", "longitude", "radius"]
# A decision looks back over the previous hour's fixes and their warm-up, and ahead to the next fix. Travel
# looks three steps either way, each of up to half an hour.
_BEFORE, _AFTER = presence.WARM_UP + 2 * HOUR, 3 * HOUR
_TRAVEL = {travel.OUTDOORS: sg("Outdoors"), travel.TRANSPORT: sg("Transport")}
# Speed is indirect evidence, so a recognizer that is sure of something else outvotes it.
_TRAVEL_CONFIDENCE = 0.8
_RECIPE = "personal-map-and-travel"


class GpsLocation(Recognizer):
    name = "gps-location"
    category = LOCATION
    modality = POSITION
    cure = "Ingest a places table that gives each person's Home, Office and so on, or run: situgraph places discover"

    def __init__(self, graph: Graph) -> None:
        super().__init__(graph)
        self._models: dict[str, str] = {}

    @cached_property
    def _places(self) -> pd.DataFrame:
        return self.graph.select("internal/places")

    def _map(self, participant: str) -> pd.DataFrame:
        return self._places[self._places.participant == participant]

    def model_node(self, participant: str) -> str | None:
        """A person's model is their map, which may be empty."""
        if participant not in self._models:
            content = digest(_RECIPE, *self._map(participant).to_numpy().ravel())
            iri = self._models[participant] = node("model", self.name, content)
            change = Change(self.graph)
            change.put(iri, f"a sg:Model ; sg:recipe {text(_RECIPE)}")
            decisions.declare_recognizer(change, self.name, self.category)
            change.commit()
        return self._models[participant]

    def affected(self, span: Span) -> Span:
        return times.widen((span[0] - _AFTER, span[1] + _BEFORE), HOUR)

    def needed(self, span: Span) -> Span:
        return span[0] - _BEFORE, span[1] + _AFTER

    def decide(self, participant: str, windows: Windows, span: Span) -> pd.DataFrame:
        """One decision for each visit or stretch of travel, cut at full hours so that late data replace little."""
        places = self._map(participant)
        circles = places[_CIRCLE].to_numpy(dtype=float)
        track = presence.Track.of(windows.instants(FIXES), windows.samples(FIXES).values)
        usable = presence.usable(track, circles)
        track, window = track.where(usable), windows.samples(FIXES).keys[usable] // TICKS
        if not usable.any():
            return pd.DataFrame(columns=COLUMNS)
        states = presence.locate(track, circles)
        ends = presence.holds_until(track.instants, states)
        states = travel.overlay(track, states)
        # Travel is only ever found between two fixes, so it holds through a tunnel.
        ends = np.where(states < presence.NOWHERE, np.roll(track.instants, -1), ends)
        begins, ends = presence.meet_halfway(track.instants, ends, states)
        confidence = np.full(len(states), _TRAVEL_CONFIDENCE)
        confidence[states >= 0] = presence.confidence(track.where(states >= 0), circles[states[states >= 0]])

        # A fix holds for less than an hour, so it falls into at most two.
        hour = (begins // HOUR + 1) * HOUR
        fix = np.repeat(np.arange(len(states)), 2)
        starts = np.column_stack([begins, hour]).ravel()
        stops = np.column_stack([np.minimum(ends, hour), ends]).ravel()
        keep = (starts < stops) & (starts >= span[0]) & (starts < span[1]) & (states[fix] != presence.NOWHERE)
        fix, starts, stops = fix[keep], starts[keep], stops[keep]
        breaks = (np.diff(states[fix]) != 0) | (starts[1:] != stops[:-1]) | (starts[1:] % HOUR == 0)
        edges = [0, *(np.flatnonzero(breaks) + 1).tolist(), len(fix)] if len(fix) else []

        iris, model = windows.table.window.to_numpy(), self._models[participant]
        labels = dict(enumerate(places.label)) | _TRAVEL
        nodes = {row: [place] for row, place in enumerate(places.place)}
        return pd.DataFrame(
            [
                (
                    starts[a],
                    stops[b - 1],
                    labels[states[fix[a]]],
                    confidence[fix[a:b]].mean(),
                    evidence(model, [*dict.fromkeys(iris[window[fix[a:b]]]), *nodes.get(states[fix[a]], [])]),
                )
                for a, b in pairwise(edges)
            ],
            columns=COLUMNS,
        )
