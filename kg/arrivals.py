"""The record of what inference still has to look at. It is written in the same transaction as the data."""

from collections.abc import Iterable

from situgraph.kg import times
from situgraph.kg.change import Change
from situgraph.kg.store import Graph
from situgraph.kg.terms import local_name, node, person, text
from situgraph.kg.times import DAY, Span


def announce(change: Change, participant: str, kind: str, spans: Iterable[Span]) -> None:
    """Note that data of a kind have changed in these spans."""
    owner, spans = person(participant), times.coalesce(spans)
    for span in times.coalesce(spans, bridge=DAY):
        start, end = times.literals(span)
        change.put(
            node("arrival", participant, local_name(kind), *span),
            f"a sg:Arrival ; sg:participant {owner} ; sg:kind {kind} ; sg:hasStartTime {start} ; sg:hasEndTime {end}",
        )
    days = sorted({day for start, end in spans for day in range(start // DAY * DAY, end, DAY)})
    for day, start in zip(days, times.literals(days), strict=True):
        change.put(
            node("day", participant, local_name(kind), day // DAY),
            f"a sg:DataDay ; sg:dayOf {owner} ; sg:kind {kind} ; sg:hasStartTime {start}",
        )
    change.mention(owner)


def occupied(graph: Graph, participant: str) -> dict[str, list[Span]]:
    """For each kind of data that a participant has, the whole days that hold it."""
    days = graph.select("internal/days", person=person(participant))
    return {kind: times.coalesce((day, day + DAY) for day in own.start.tolist()) for kind, own in days.groupby("kind")}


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
        change = Change(self.graph)
        change.drop(arrivals)
        owner = person(self.participant)
        for iri, facts in self._reached.items():
            change.put(iri, f"a sg:Checkpoint ; sg:participant {owner} ; {facts}")
        change.mention(owner)
        change.commit()
