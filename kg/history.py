"""What definitions make of the contexts that are already stored."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from situgraph.kg import times
from situgraph.kg.change import Change
from situgraph.kg.ontology import LOW_LEVEL, Ontology
from situgraph.kg.owl.definitions import Combination, Definitions
from situgraph.kg.reasoner import moments
from situgraph.kg.store import Graph
from situgraph.kg.terms import person, text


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


def changed(
    found: list[Moment], classify: Callable[[Iterable[Combination]], Mapping[Combination, str]]
) -> list[times.Span]:
    answers = classify({one.combination for one in found})
    return [(one.start, one.end) for one in found if answers[one.combination] != one.label]


def drop_old_answers(ontology: Ontology) -> None:
    """Once everyone's contexts are up to date, no context links to an answer under other definitions."""
    change = Change(ontology.graph)
    change.drop(iri for (iri,) in ontology.graph.rows("internal/old-combinations", current=text(ontology.version)))
    change.commit()
