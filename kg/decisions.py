"""Recognizers' decisions in the graph, each a SOSA observation."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from situgraph.kg import times
from situgraph.kg.change import Change
from situgraph.kg.ontology import Category
from situgraph.kg.store import Graph
from situgraph.kg.terms import SG, decimal, node, person, sg, text
from situgraph.kg.times import Span

DECISION = "<http://www.w3.org/ns/sosa/Observation>"
LEAST_CHANCE = 0.001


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


def alternatives(labels: Sequence[str], probabilities: NDArray[Any], chosen: NDArray[np.intp]) -> list[str]:
    """For each row, the labels other than the chosen one that have any chance, as text to store."""
    names = [label.replace(f"<{SG}", "sg:", 1)[:-1] if label.startswith(f"<{SG}") else label for label in labels]
    rows, columns = np.nonzero((probabilities >= LEAST_CHANCE) & (np.arange(len(labels)) != chosen[:, None]))
    found: list[list[str]] = [[] for _ in chosen]
    for row, column, chance in zip(rows.tolist(), columns.tolist(), probabilities[rows, columns].tolist(), strict=True):
        found[row].append(f"{names[column]} {chance:.3f}")
    return [" ".join(parts) for parts in found]


def with_alternatives(decisions: pd.DataFrame) -> pd.DataFrame:
    """One row for each label that a decision gives a chance. `chosen` marks the decision's own label."""
    words = [(row, text.split()) for row, text in enumerate(decisions.alternatives.tolist()) if isinstance(text, str)]
    others = decisions.iloc[[row for row, own in words for _ in own[::2]]].assign(
        label=[sg(name[3:]) if name.startswith("sg:") else name for _, own in words for name in own[::2]],
        confidence=[float(chance) for _, own in words for chance in own[1::2]],
        chosen=False,
    )
    return pd.concat([decisions.assign(chosen=True), others], ignore_index=True)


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
    if "alternatives" in decisions:
        more = [f" ; sg:alternatives {text(others)}" if others else "" for others in decisions.alternatives.tolist()]
        decisions = decisions.assign(evidence=decisions.evidence + more)
    columns = (decisions[name].tolist() for name in ("label", "confidence", "evidence"))
    intervals = times.intervals(participant, decisions.start, decisions.end, "sg:decisionHour")
    return {
        iri: f"{common} ; sosa:hasResult {label} ; sg:confidence {decimal(confidence)} ; {interval} ; {evidence}"
        for iri, label, confidence, evidence, interval in zip(iris, *columns, intervals, strict=True)
    }
