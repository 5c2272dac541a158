"""Recognizers' decisions in the graph, each a SOSA observation."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from situgraph.kg import times
from situgraph.kg.change import Change
from situgraph.kg.ontology import Category
from situgraph.kg.store import Graph
from situgraph.kg.terms import SG, decimal, node, person, sg, text
from situgraph.kg.times import Instants, Span

DECISION = "<http://www.w3.org/ns/sosa/Observation>"
LEAST_CHANCE = 0.001


class Decisions(NamedTuple):
    """Columns, with a row for each decision. Live, a frame would cost more than all the work on it."""

    decision: NDArray[np.object_]
    recognizer: NDArray[np.object_]
    label: NDArray[np.object_]
    confidence: NDArray[np.float64]
    start: Instants
    end: Instants
    alternatives: NDArray[np.object_]

    def where(self, rows: NDArray[Any]) -> "Decisions":
        return Decisions._make(np.asarray(column)[rows] for column in self)


def recognizer_node(name: str) -> str:
    return node("recognizer", name)


def declare_recognizer(change: Change, name: str, category: Category, **more: str) -> str:
    """Make sure that the graph knows a recognizer. `more` sets properties of the `sg:` namespace."""
    iri = recognizer_node(name)
    facts = {"rdf:type": "sg:Recognizer", "rdfs:label": text(name), "sg:category": category.iri}
    if more or change.graph.value(iri, "sg:category") != category.iri:
        change.amend(iri, facts | {f"sg:{key}": term for key, term in more.items()})
    change.mention(iri)
    return iri


def read(graph: Graph, participant: str, span: Span, only: str | None = None) -> Decisions:
    """The decisions that overlap a span: all, or `only` those of the recognizer with this name."""
    wanted, stem = only and recognizer_node(only), node("recognizer")[:-1]
    rows = [
        (iri, recognizer, start, end)
        for iri, steps in graph.named_within(node("decision", participant), participant, span, "sg:decisionHour")
        if wanted in (None, recognizer := f"{stem}/{steps[0]}>")
        and (start := int(steps[1])) < span[1]
        and (end := start + int(steps[2])) > span[0]
    ]
    iris, recognizers, starts, ends = np.array(rows, dtype=object).reshape(-1, 4).T
    labels, confidences, others = (
        np.array(one, dtype=object)
        for one in graph.columns(iris.tolist(), "sosa:hasResult", "sg:confidence", "sg:alternatives")
    )
    starts, ends = starts.astype(np.int64), ends.astype(np.int64)
    return Decisions(iris, recognizers, labels, confidences.astype(float), starts, ends, others).where(
        labels.astype(bool)
    )


def alternatives(labels: Sequence[str], probabilities: NDArray[Any], chosen: NDArray[np.intp]) -> list[str]:
    """For each row, the labels other than the chosen one that have any chance, as text to store."""
    names = [label.replace(f"<{SG}", "sg:", 1)[:-1] if label.startswith(f"<{SG}") else label for label in labels]
    rows, columns = np.nonzero((probabilities >= LEAST_CHANCE) & (np.arange(len(labels)) != chosen[:, None]))
    found: list[list[str]] = [[] for _ in chosen]
    for row, column, chance in zip(rows.tolist(), columns.tolist(), probabilities[rows, columns].tolist(), strict=True):
        found[row].append(f"{names[column]} {chance:.3f}")
    return [" ".join(parts) for parts in found]


def chances(decisions: Decisions | pd.DataFrame) -> tuple[NDArray[np.intp], list[str], list[float]]:
    """Each label that a decision gives a chance: the decision's row, the label and the chance.

    The decisions' own labels come first, in their order, and then the alternatives.
    """
    words = [(row, text.split()) for row, text in enumerate(decisions.alternatives.tolist()) if isinstance(text, str)]
    return (
        np.array([*range(len(decisions.label)), *(row for row, own in words for _ in own[::2])], dtype=np.intp),
        decisions.label.tolist() + [sg(one[3:]) if one[:3] == "sg:" else one for _, own in words for one in own[::2]],
        decisions.confidence.tolist() + [float(chance) for _, own in words for chance in own[1::2]],
    )


def nodes(participant: str, recognizer: str, spans: Iterable[Span]) -> list[str]:
    stem = node("decision", participant, recognizer)[:-1]
    return [f"{stem}/{start}/{end - start}>" for start, end in spans]


def describe(change: Change, participant: str, recognizer: str, columns: Mapping[str, Sequence[Any]]) -> dict[str, str]:
    """Descriptions from `start`, `end`, `label`, `confidence`, `evidence`, which is more Turtle, and `alternatives`."""
    common = (
        f"a sosa:Observation ; sosa:hasFeatureOfInterest {person(participant)} ; "
        f"sosa:madeBySensor {recognizer_node(recognizer)}"
    )
    change.mention(person(participant), recognizer_node(recognizer), *columns["label"])
    iris = nodes(participant, recognizer, zip(columns["start"], columns["end"], strict=True))
    more = [f" ; sg:alternatives {text(one)}" if one else "" for one in columns.get("alternatives", [""] * len(iris))]
    intervals = times.intervals(participant, columns["start"], columns["end"], "sg:decisionHour")
    return {
        iri: f"{common} ; sosa:hasResult {label} ; sg:confidence {decimal(confidence)} ; {interval} ; {evidence}{rest}"
        for iri, label, confidence, evidence, interval, rest in zip(
            iris, columns["label"], columns["confidence"], columns["evidence"], intervals, more, strict=True
        )
    }
