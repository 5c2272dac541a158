"""What definitions make of the contexts that are already stored."""

from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

from situgraph.kg import times
from situgraph.kg.change import Change
from situgraph.kg.ontology import LOW_LEVEL, Ontology, added_shapes
from situgraph.kg.owl.definitions import Combination, Definitions
from situgraph.kg.reasoner import moments
from situgraph.kg.store import Graph
from situgraph.kg.terms import person, text
from situgraph.kg.timeline import PIECE, Episode, Timeline
from situgraph.kg.times import HOUR

_LOW = len(LOW_LEVEL)
_AT_ONCE = 20_000


class Moment(NamedTuple):
    """A stored high-level context, or as much of it as lies in one part of a day."""

    context: int  # When the context starts.
    start: int
    end: int
    label: str
    combination: Combination


def stored_combinations(ontology: Ontology) -> dict[str, Combination]:
    """The parts of each combination that contexts link to."""
    parts: dict[str, dict[object, str]] = {}
    for iri, label in ontology.graph.rows("internal/combination-parts"):
        parts.setdefault(iri, {})[ontology.any_category.get(label)] = label
    return {iri: tuple(own.get(kind) for kind in LOW_LEVEL) for iri, own in parts.items()}


def stored_moments(
    graph: Graph, definitions: Definitions, parts: Mapping[str, Combination], participant: str, zone: str
) -> list[Moment]:
    rows = graph.rows("internal/high-level-contexts", person=person(participant))
    starts, ends = (times.parse([row[column] for row in rows]).tolist() for column in (2, 3))
    return [
        Moment(start, first, last, label, combination)
        for (label, iri, *_), start, end in zip(rows, starts, ends, strict=True)
        for first, last, combination in moments(definitions, zone, start, end, parts[iri])
    ]


def bring_up_to_date(timeline: Timeline) -> int:
    """Classify a person's stored contexts by the definitions in force. Returns how many were worked on."""
    ontology = timeline.classifier.ontology
    parts = stored_combinations(ontology)
    found = sorted(stored_moments(ontology.graph, ontology.definitions, parts, timeline.participant, timeline.zone))
    answers = timeline.classifier.classify({one.combination for one in found})
    contexts = {one.context: Episode(one.context, one.end, one.label) for one in found}
    labels = {one.context: label for one in found if (label := answers[one.combination]) != one.label}
    # Where the clock now cuts a context, or need no longer, more changes than a class.
    recut = {
        context
        for first, second in pairwise(found)
        if first.end == second.start
        and first.combination[:_LOW] == second.combination[:_LOW]
        and (first.context == second.context) != (answers[first.combination] == answers[second.combination])
        for context in (first.context, second.context)
    }
    if added_shapes(ontology.graph):
        recut |= labels.keys()  # They may ask anything of a context.
    ordered = list(contexts.values())
    for first in range(0, len(ordered), _AT_ONCE):
        own = ordered[first : first + _AT_ONCE]
        timeline.relabel(
            own, {one.start: labels[one.start] for one in own if one.start in labels and one.start not in recut}
        )
    spans = times.coalesce((contexts[start][:2] for start in recut), HOUR)
    return len(labels.keys() - recut) + sum(map(timeline.reclassify, times.pieces(spans, PIECE)))


def drop_old_answers(ontology: Ontology) -> None:
    """Once everyone's contexts are up to date, no context links to an answer under other definitions."""
    change = Change(ontology.graph)
    change.drop(iri for (iri,) in ontology.graph.rows("internal/old-combinations", current=text(ontology.version)))
    change.commit()
