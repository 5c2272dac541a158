"""From a person's stored decisions to their low-level episodes, in batch and live."""

from functools import partial
from itertools import groupby
from typing import NamedTuple

import numpy as np

from situgraph.kg import arrivals, decisions, timeline, times
from situgraph.kg.change import Change
from situgraph.kg.ontology import ACTIVITY, LOCATION, LOW_LEVEL, Category, Ontology
from situgraph.kg.store import Graph
from situgraph.kg.terms import local_name, node
from situgraph.kg.timeline import Episode
from situgraph.kg.times import HOUR, Span
from situgraph.mappers.triples import REPORTED
from situgraph.recognizers import registry
from situgraph.recognizers.cleaning import HORIZON, cleaned
from situgraph.recognizers.fusion import reconciled
from situgraph.recognizers.plausibility import Classify, Plausibility
from situgraph.recognizers.unifier import SLOT, elect, tally

# Change it when the same decisions would give other episodes, so that stored contexts are made again.
_VERSION = 2
_SETTINGS = node("settings")


class Correction(NamedTuple):
    """Of the activity. `UNKNOWN` stands for no label."""

    start: int
    end: int
    before: str
    after: str
    by_place: bool  # Whether the neighbouring decisions alone would not have led to it.


def set_cleaning(graph: Graph, wanted: bool) -> None:
    change = Change(graph)
    if wanted:
        change.drop([_SETTINGS])
    else:
        change.put(_SETTINGS, "sg:uncleaned true")
    change.commit()


class Labeller:
    """It keeps the models' weights and the reasoner's answers, so make another when either changes."""

    def __init__(self, ontology: Ontology, classify: Classify) -> None:
        self.ontology, self.graph = ontology, ontology.graph
        self.cleans = self.graph.value(_SETTINGS, "sg:uncleaned") is None
        self.basis = f"{_VERSION} {'cleaned' if self.cleans else 'uncleaned'}"
        self._plausibility = Plausibility(ontology, classify)
        self._categories: dict[str, str] = {}
        self._weights: dict[str, float] = {}
        self._known: dict[str, set[str]] = {}
        self._reported: set[str] = set()

    def affected(self, participant: str, span: Span) -> Span:
        """Where episodes may change when decisions change in a span; also where those lie that its episodes need."""
        start, end = times.widen(span, SLOT)
        # Where the person has no windows, all contexts were reported, and none is cleaned.
        hours = {hour for edge in (start, end) for hour in times.hours(participant, edge - HOUR, edge + HORIZON)}
        if self.cleans and any(self.graph.is_linked("sg:windowHour", hour) for hour in hours):
            return start - HORIZON, end + HORIZON
        return start, end

    def uses_definitions(self, participant: str) -> bool:
        """Whether the participant may have a recognized activity in a known place."""
        kinds = arrivals.occupied(self.graph, participant)
        sensed = {one.category for one in registry.known().values() if one.modality.kind in kinds}
        return self.cleans and ACTIVITY in sensed and (LOCATION in sensed or decisions.DECISION in kinds)

    def episodes(
        self, participant: str, span: Span, *, by_neighbours: bool = True, by_place: bool = True
    ) -> dict[Category, list[Episode]]:
        """What lies within a span, whose ends are on the grid of slots. It does not depend on where the span is cut."""
        around = self.affected(participant, span)
        found = decisions.read(self.graph, participant, around)
        for recognizer in set(found.recognizer.tolist()) - self._categories.keys():
            self._meet(recognizer)
        kinds = np.array([self._categories[one] for one in found.recognizer.tolist()], dtype=object)
        result: dict[Category, list[Episode]] = {}
        # The activity comes last, since the place bears on it.
        for category in (one for one in reversed(LOW_LEVEL) if one.iri in kinds):
            own = found.where(kinds == category.iri)
            reconcile = partial(reconciled, category=category, ontology=self.ontology, known=self._known)
            if category == ACTIVITY and self.cleans and by_neighbours and set(own.recognizer.tolist()) - self._reported:
                places = result.get(LOCATION)
                suits = partial(self._plausibility.suits, places) if places and by_place else None
                made = cleaned(own, span, self._weights, self._reported, suits, reconcile)
            else:
                made = elect(reconcile(tally(own, self._reported)), around, self._weights)
            # A label outside the ontology may win the vote, and then there is no context.
            result[category] = [
                one._replace(label=label) for one in made if (label := self.ontology.read_as(one.label))
            ]
        return {category: timeline.within(own, span) for category, own in result.items()}

    def corrections(self, participant: str, span: Span) -> list[Correction]:
        """What self-cleaning changes within a span."""
        variants = [
            timeline.within(self.episodes(participant, times.widen(span, SLOT), **options).get(ACTIVITY, []), span)
            for options in ({"by_neighbours": False}, {"by_place": False}, {})
        ]
        edges = np.unique([*span, *(edge for own in variants for one in own for edge in one[:2])])
        before, smoothed, after = (timeline.label_at(own, edges[:-1]) for own in variants)
        found = []
        for (old, new), group in groupby(range(len(before)), lambda cell: (before[cell], after[cell])):
            cells = list(group)
            if old != new:
                start, end = edges[[cells[0], cells[-1] + 1]].tolist()
                found.append(Correction(start, end, old, new, bool((smoothed[cells] != new).any())))
        return found

    def _meet(self, recognizer: str) -> None:
        self._categories[recognizer] = self.graph.value(recognizer, "sg:category")
        if model := self.graph.value(recognizer, "sg:currentModel"):
            self._weights[recognizer] = float(self.graph.value(model, "sg:weight"))
            self._known[recognizer] = set(self.graph.targets(model, "sg:learnedLabel"))
        if local_name(recognizer).startswith(REPORTED):
            self._reported.add(recognizer)
