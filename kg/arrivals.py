"""The record of what inference still has to look at. It is written in the same transaction as the data."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from situgraph.kg import times
from situgraph.kg.change import Change
from situgraph.kg.store import Graph
from situgraph.kg.terms import local_name, node, person, text
from situgraph.kg.times import DAY, Span


class Arrival(NamedTuple):
    node: str
    kind: str
    span: Span


# Takes note that a participant's data of a kind have changed in some spans.
Announce = Callable[[Change, str, str, Iterable[Span]], object]


def announce(change: Change, participant: str, kind: str, spans: Iterable[Span], stem: str = "arrival") -> list[str]:
    """Note that data of a kind have changed in these spans. Returns the nodes that say so."""
    owner, spans, nodes = person(participant), times.coalesce(spans), []
    for span in times.coalesce(spans, bridge=DAY):
        start, end = times.literals(span)
        nodes.append(node(stem, participant, local_name(kind), *span))
        change.put(
            nodes[-1],
            f"a sg:Arrival ; sg:participant {owner} ; sg:kind {kind} ; sg:hasStartTime {start} ; sg:hasEndTime {end}",
        )
    days = sorted({day for start, end in spans for day in range(start // DAY * DAY, end, DAY)})
    for day, start in zip(days, times.literals(days), strict=True):
        change.put(
            node("day", participant, local_name(kind), day // DAY),
            f"a sg:DataDay ; sg:dayOf {owner} ; sg:kind {kind} ; sg:hasStartTime {start}",
        )
    change.mention(owner)
    return nodes


def waiting(graph: Graph) -> dict[str, list[Arrival]]:
    """Each participant's arrivals."""
    found: dict[str, list[Arrival]] = {}
    for one in graph.select("internal/arrivals").itertuples():
        if one.arrival not in graph.streaming:
            found.setdefault(one.participant, []).append(Arrival(one.arrival, one.kind, (one.start, one.end)))
    return found


def occupied(graph: Graph, participant: str) -> dict[str, list[Span]]:
    """For each kind of data that a participant has, the whole days that hold it."""
    rows, days = graph.rows("internal/days", person=person(participant)), dict[str, list[Span]]()
    for (kind, _), start in zip(rows, times.parse([start for _, start in rows]).tolist(), strict=True):
        days.setdefault(kind, []).append((start, start + DAY))
    return {kind: times.coalesce(own) for kind, own in days.items()}


def hours_with_windows(graph: Graph, participant: str, kind: str) -> list[Span]:
    """Spans that hold all of a participant's windows of a kind."""
    hours = (hour for days in occupied(graph, participant).get(kind, []) for hour in times.hours(participant, *days))
    return times.coalesce(times.hour_span(hour) for hour in hours if graph.is_linked("sg:windowHour", hour))


class Checkpoints:
    """For each stage of one participant's inference, the model, map or definitions that it last ran with."""

    def __init__(self, graph: Graph, participant: str) -> None:
        self.graph = graph
        self.participant = participant
        self._reached: dict[str, str] = {}

    def basis(self, stage: str) -> object:
        return self.graph.value(node("checkpoint", self.participant, stage), "sg:basis")

    def outdated(self, stage: str, basis: str) -> bool:
        """Whether the stage must run over all of the participant's data."""
        iri = node("checkpoint", self.participant, stage)
        if self.basis(stage) == basis:
            return False
        # If this run is cut short, the results rest on neither basis.
        change = Change(self.graph)
        change.drop([iri])
        change.commit()
        self._reached[iri] = f"sg:stage {text(stage)} ; sg:basis {text(basis)}"
        return True

    def settle(self, arrivals: Iterable[str]) -> None:
        """Record that all stages have run, and that these arrivals are dealt with."""
        if not ((arrivals := list(arrivals)) or self._reached):
            return
        change = Change(self.graph)
        change.drop(arrivals)
        owner = person(self.participant)
        for iri, facts in self._reached.items():
            change.put(iri, f"a sg:Checkpoint ; sg:participant {owner} ; {facts}")
        change.mention(owner)
        change.commit()
