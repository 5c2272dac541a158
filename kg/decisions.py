"""Recognizers' decisions in the graph, each a SOSA observation."""

from collections.abc import Iterable

import pandas as pd

from situgraph.kg import times
from situgraph.kg.change import Change
from situgraph.kg.ontology import Category
from situgraph.kg.store import Graph
from situgraph.kg.terms import decimal, node, person, text
from situgraph.kg.times import Span

DECISION = "<http://www.w3.org/ns/sosa/Observation>"


def recognizer_node(name: str) -> str:
    return node("recognizer", name)


def declare_recognizer(change: Change, name: str, category: Category, **more: str) -> str:
    """Make sure that the graph knows a recognizer. `more` sets properties of the `sg:` namespace."""
    iri = recognizer_node(name)
    facts = {"rdf:type": "sg:Recognizer", "rdfs:label": text(name), "sg:category": category.iri}
    change.amend(iri, facts | {f"sg:{key}": term for key, term in more.items()})
    change.mention(iri)
    return iri


def read(graph: Graph, participant: str, span: Span) -> pd.DataFrame:
    """The decisions that overlap a span."""
    table = graph.select("internal/decisions", hour=times.hours(participant, *span))
    return table[(table.start < span[1]) & (table.end > span[0])].astype({"confidence": float})


def nodes(participant: str, recognizer: str, spans: Iterable[Span]) -> list[str]:
    stem = node("decision", participant, recognizer)[:-1]
    return [f"{stem}/{start}/{end - start}>" for start, end in spans]


def describe(change: Change, participant: str, recognizer: str, decisions: pd.DataFrame) -> dict[str, str]:
    """Descriptions for a frame of `start`, `end`, `label`, `confidence` and `evidence`, which is more Turtle."""
    common = (
        f"a sosa:Observation ; sosa:hasFeatureOfInterest {person(participant)} ; "
        f"sosa:madeBySensor {recognizer_node(recognizer)}"
    )
    change.mention(person(participant), recognizer_node(recognizer), *decisions.label.unique())
    iris = nodes(participant, recognizer, zip(decisions.start.tolist(), decisions.end.tolist(), strict=True))
    columns = (decisions[name].tolist() for name in ("label", "confidence", "evidence"))
    intervals = times.intervals(participant, decisions.start, decisions.end, "sg:decisionHour")
    return {
        iri: f"{common} ; sosa:hasResult {label} ; sg:confidence {decimal(confidence)} ; {interval} ; {evidence}"
        for iri, label, confidence, evidence, interval in zip(iris, *columns, intervals, strict=True)
    }
