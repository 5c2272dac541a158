"""A part of the graph, by participant, time and kind, that stands by itself and tells nothing of anyone else."""

from collections.abc import Iterator, Sequence
from datetime import date, datetime

import pyoxigraph as ox

from situgraph.kg import calendar, times
from situgraph.kg.errors import InputError
from situgraph.kg.ownership import SHARED_FILE, owned, owners
from situgraph.kg.store import Graph, term
from situgraph.kg.terms import PREFIXES, local_name, person
from situgraph.kg.times import DAY, SECOND, Span

KINDS = {
    "contexts": ("sg:Activity", "sg:Location", "sg:Emotion", "sg:HighLevelContext", "sg:LocalDay"),
    "windows": ("sg:Window",),
    "decisions": ("sosa:Observation",),
    "annotations": ("sg:Annotation",),
    "places": ("sg:Place", "sg:DiscoveredPlace", "sg:Stay"),
    "responses": ("sg:Response",),
    "features": ("sg:FeatureDay",),
    "participants": ("sg:User",),
}
# An evaluation or an audit is about many people, and the state of inference holds only for the whole store.
_NEVER = (
    *("mls:Run", "mls:ModelEvaluation", "sg:Fold", "sg:Prediction", "sg:Finding"),
    *("sg:Checkpoint", "sg:Arrival", "sg:Notification", "sg:Cursor"),
)
# What a model has learned comes from everyone that it was trained on.
_WITHHELD = {term(one) for one in ("sg:parameters", "sg:currentModel")}
_ALWAYS = (-(1 << 62), 1 << 62)
_TYPE, _LABEL = term("rdf:type"), term("rdfs:label")


class Selection:
    def __init__(
        self, graph: Graph, participants: Sequence[str], since: str | None, until: str | None, kinds: Sequence[str]
    ) -> None:
        self.graph = graph
        zones = {name: zone for name, zone, _ in graph.rows("internal/participants")}
        self._others = {person(name) for name in zones.keys() - set(participants or zones)}
        self._never = self._classes(_NEVER)
        # Samples and coordinates come only when asked for, never because something else links to them.
        self._evidence = self._classes(KINDS["windows"] + KINDS["decisions"] + KINDS["places"])
        wanted = self._classes([one for kind in kinds for one in self._kind(kind)])
        self._attributes = not kinds or term("sg:User") in wanted
        self._chosen = {person(name) for name in participants or (zones if self._attributes else ())}
        for name in participants or zones:
            span = _edge("since", since, zones[name], 0), _edge("until", until, zones[name], 1)
            if span[0] >= span[1]:
                raise InputError(f"until ({until}) is not after since ({since}). Swap them.")
            self._choose(person(name), zones[name], span, wanted)

    def quads(self) -> Iterator[ox.Quad]:
        """The chosen nodes, and what they link to as far as that is needed and may be shown."""
        waiting, shown = sorted(self._chosen, reverse=True), dict.fromkeys(self._chosen, True)
        while waiting:
            subject = waiting.pop()
            facts = [quad for quad in self.graph.facts(subject) if type(quad.graph_name) is ox.DefaultGraph]
            shared = any(str(quad.object) in self._others for quad in facts)
            for quad in facts:
                if quad.predicate in _WITHHELD:
                    continue
                if not self._attributes and quad.predicate.value.startswith(PREFIXES["attribute"]):
                    continue
                if type(quad.object) is not ox.Literal:
                    if (target := str(quad.object)) not in shown:
                        shown[target] = self._follows(target)
                        waiting += [target] * shown[target]
                    if not shown[target]:
                        continue
                elif shared and quad.predicate == _LABEL:
                    quad = ox.Quad(quad.subject, _LABEL, ox.Literal(SHARED_FILE))
                yield quad

    def _choose(self, owner: str, zone: str, span: Span, wanted: set[object]) -> None:
        days, present = [], set()
        for one in owned(self.graph, owner):
            classes = self._types(one)
            if term("sg:DataDay") in classes:
                days.append(one)
            elif (
                (not wanted or classes & wanted)
                and not classes & self._never
                and term("sg:Source") not in classes  # It comes with what was read from it.
                and self._overlaps(one, zone, span, 1)
                and (not self._others or owners(self.graph, one).isdisjoint(self._others))
            ):
                self._chosen.add(one)
                present |= classes
        # They tell inference where to look, in a store that ingests the selection.
        self._chosen.update(
            day
            for day in days
            if term(self.graph.value(day, "sg:kind")) in present and self._overlaps(day, zone, span, DAY)
        )

    def _follows(self, target: str) -> bool:
        classes = self._types(target)
        if target in self._others or classes & self._never or classes & self._evidence:
            return False
        return not classes or term("sg:Source") in classes or owners(self.graph, target).isdisjoint(self._others)

    def _overlaps(self, node: str, zone: str, span: Span, least: int) -> bool:
        """What has no time, such as a place, holds always."""
        if span == _ALWAYS:
            return True
        if first := self.graph.value(node, "sg:hasStartTime"):
            start, end = times.parse([first, self.graph.value(node, "sg:hasEndTime") or first]).tolist()
        elif day := self.graph.value(node, "sg:date") or self.graph.value(node, "sg:featureDate"):
            start, end = calendar.bounds(zone, date.fromisoformat(day))
        else:
            return True
        return bool(start < span[1] and max(end, start + least) > span[0])

    def _types(self, node: str) -> set[object]:
        return {quad.object for quad in self.graph.store.quads_for_pattern(term(node), _TYPE, None, ox.DefaultGraph())}

    def _classes(self, names: Sequence[str]) -> set[object]:
        """With their subclasses."""
        found, waiting = set[object](), list(names)
        while waiting:
            if term(name := waiting.pop()) not in found:
                found.add(term(name))
                waiting += self.graph.subjects("rdfs:subClassOf", name)
        return found

    def _kind(self, name: str) -> Sequence[str]:
        classes = [one for one in self.graph.subjects("rdf:type", "owl:Class") if local_name(one) == name]
        if found := KINDS.get(name) or [one for one in classes if term(one) not in self._never]:
            return found
        raise InputError(f"{name!r} is not a kind. Use one of {', '.join(KINDS)}, or a class such as Sleeping.")


def _edge(option: str, value: str | None, zone: str, side: int) -> int:
    """A date stands for the start or the end of that local day."""
    if value is None:
        return _ALWAYS[side]
    try:
        if len(value) == len("2024-05-06"):
            return calendar.bounds(zone, date.fromisoformat(value))[side]
        if (moment := datetime.fromisoformat(value)).tzinfo:
            return round(moment.timestamp() * SECOND)
    except (ValueError, OverflowError):
        pass
    raise InputError(f"{option} cannot be {value!r}. Write it like 2024-05-06 or 2024-05-06T09:00:00+02:00.")
