"""Scoring timelines against annotations, second by second: a recognizer that is not trained, or the whole pipeline."""

import logging
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from situgraph.evaluation.runs import Fold, Run
from situgraph.kg import timeline, times
from situgraph.kg.errors import ModelError
from situgraph.kg.ontology import ACTIVITY, CATEGORIES, HIGH_LEVEL, LOW_LEVEL, UNKNOWN, Category, Ontology
from situgraph.kg.reasoner import Classifier, moments
from situgraph.kg.store import Graph
from situgraph.kg.terms import person, text
from situgraph.kg.timeline import Episode, label_at
from situgraph.kg.times import SECOND, Instants, Span
from situgraph.recognizers.base import Recognizer
from situgraph.recognizers.router import decide
from situgraph.recognizers.unifier import SLOT, unify

log = logging.getLogger(__name__)

Timelines = dict[str, dict[Category, list[Episode]]]  # By participant.


def annotated(graph: Graph, datasets: Sequence[str]) -> Timelines:
    """The ground truth in the ontology's labels. Where annotations overlap, the later one holds."""
    table = graph.select("internal/annotations", dataset=[text(name) for name in datasets])
    table = table[table.label.isin(Ontology(graph).categories)].assign(
        recognizer="truth", confidence=1, alternatives=""
    )
    return {
        participant: {
            category: unify(own[own.category == category.iri], (own.start.min(), own.end.max()), {}, {"truth"})
            for category in CATEGORIES
        }
        for participant, own in table.groupby("participant")
    }


def of_recognizer(run: Run, recognizer: Recognizer) -> None:
    category, graph = recognizer.category, run.graph
    truth = {name: own for name, own in annotated(graph, run.datasets).items() if own[category]}
    found: Timelines = {}
    for participant, own in truth.items():
        span = times.widen((own[category][0].start, own[category][-1].end), SLOT)
        pieces = times.pieces([recognizer.affected((span[0] - times.HOUR, span[1]))], recognizer.modality.piece)
        made = pd.concat([decide(recognizer, participant, piece) for piece in pieces])
        made = made.assign(recognizer=recognizer.name, alternatives=made.get("alternatives", ""))
        found[participant] = {category: unify(made.astype({"start": "int64", "end": "int64"}), span, {})}
    if not compare(run, category, truth, found):
        raise ModelError(f"{', '.join(run.datasets)} has no {category.name} annotations. Ingest some, with --dataset.")


def of_pipeline(graph: Graph, datasets: Sequence[str]) -> tuple[Timelines, Timelines]:
    """The actual and the stored contexts of the annotated people whom no model in use has learned from."""
    truth = annotated(graph, datasets)
    if seen := sorted({name for _, name in graph.rows("internal/seen-in-training")} & truth.keys()):
        log.warning("Left out %d people whom a model in use was trained on, such as %s.", len(seen), seen[0])
    truth = {name: own for name, own in truth.items() if name not in seen}
    if not truth:
        raise ModelError(f"{', '.join(datasets)} has no annotations of people who are new to the models in use.")
    classifier = Classifier(Ontology(graph))
    found: Timelines = {}
    for participant, own in truth.items():
        own[HIGH_LEVEL] = own[HIGH_LEVEL] or implied(classifier, graph.value(person(participant), "sg:timeZone"), own)
        stored = timeline.touching(graph, participant, extent(own))
        categories = classifier.ontology.categories
        found[participant] = {
            kind: timeline.joined(one for one in stored if categories[one.label] == kind) for kind in CATEGORIES
        }
    return truth, found


def extent(timelines: Mapping[Category, list[Episode]]) -> Span:
    edges = _edges(*timelines.values())
    return int(edges[0]), int(edges[-1])


def compare(run: Run, category: Category, truth: Timelines, found: Timelines) -> bool:
    """Store a run over all annotated time, in which time without a label is wrong. False if there is none."""
    parts = []
    for participant, own in truth.items():
        edges = _edges(own[category], found[participant][category])
        actual, label = (label_at(episodes[category], edges[:-1]) for episodes in (own, found[participant]))
        columns = {
            "start": edges[:-1],
            "actual": actual,
            "label": label,
            "guess": label,
            "amount": np.diff(edges) / SECOND,
        }
        parts.append(pd.DataFrame(columns).assign(participant=participant, confidence=np.nan)[actual != UNKNOWN])
    if not any(len(part) for part in parts):
        return False
    made = pd.concat(parts)
    majority = made.amount.groupby(made.actual).sum().idxmax()
    run.folds.append(Fold("all", [], sorted(set(made.participant)), majority, made))
    run.store()
    return True


def implied(classifier: Classifier, zone: str, truth: Mapping[Category, list[Episode]]) -> list[Episode]:
    """The high-level contexts that the reasoner derives from annotations, wherever the activity is known."""
    edges = _edges(*(truth[category] for category in LOW_LEVEL))
    parts = [[None if one == UNKNOWN else one for one in label_at(truth[kind], edges[:-1])] for kind in LOW_LEVEL]
    stretches = [
        moment
        for start, end, own in zip(edges[:-1].tolist(), edges[1:].tolist(), zip(*parts, strict=True), strict=True)
        if own[LOW_LEVEL.index(ACTIVITY)]
        for moment in moments(classifier.ontology.definitions, zone, start, end, own)
    ]
    answers = classifier.classify(combination for *_, combination in stretches)
    return timeline.joined(Episode(start, end, answers[combination]) for start, end, combination in stretches)


def _edges(*timelines: list[Episode]) -> Instants:
    return np.unique(np.array([edge for own in timelines for one in own for edge in one[:2]], dtype=np.int64))
