"""From a person's stored decisions to their low-level episodes, in batch and live."""

import numpy as np

from situgraph.kg import decisions, times
from situgraph.kg.ontology import LOW_LEVEL, Category, Ontology
from situgraph.kg.terms import local_name
from situgraph.kg.timeline import Episode
from situgraph.kg.times import Span
from situgraph.mappers.triples import REPORTED
from situgraph.recognizers.unifier import SLOT, unify

# Change it when the same decisions would give other episodes, so that stored contexts are made again.
VERSION = 1


def affected(span: Span) -> Span:
    """Where episodes may change when decisions change in a span."""
    return times.widen(span, SLOT)


def episodes(ontology: Ontology, participant: str, span: Span) -> dict[Category, list[Episode]]:
    """What lies within a span, whose ends are on the grid of slots. It does not depend on where the span is cut."""
    graph = ontology.graph
    found = decisions.read(graph, participant, span)
    recognizers = sorted(set(found.recognizer.tolist()))
    categories = dict(zip(recognizers, graph.values(recognizers, "sg:category"), strict=True))
    models = dict(zip(recognizers, graph.values(recognizers, "sg:currentModel"), strict=True))
    weights = {recognizer: float(graph.value(model, "sg:weight")) for recognizer, model in models.items() if model}
    reported = {one for one in recognizers if local_name(one).startswith(REPORTED)}
    kinds = np.array([categories[one] for one in found.recognizer.tolist()], dtype=object)
    return {
        # A label outside the ontology may win the vote, and then there is no context.
        category: [
            episode._replace(label=label)
            for episode in unify(found.where(kinds == category.iri), span, weights, reported)
            if (label := ontology.read_as(episode.label))
        ]
        for category in LOW_LEVEL
        if category.iri in categories.values()
    }
