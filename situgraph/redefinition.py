"""Changing a study's definitions: what would follow from it, and doing it."""

from collections import Counter
from dataclasses import dataclass, field

import pandas as pd

from situgraph import inference
from situgraph.kg import exchange, history, notifications
from situgraph.kg.change import Change, ShapeError
from situgraph.kg.errors import OntologyError
from situgraph.kg.ontology import CATEGORIES, LOW_LEVEL, Ontology
from situgraph.kg.owl import shapes, storage
from situgraph.kg.owl.definitions import Combination, Definitions
from situgraph.kg.owl.review import Overlap
from situgraph.kg.reasoner import Answers, Classifier, reason, require_answers
from situgraph.kg.store import Graph
from situgraph.kg.terms import local_name
from situgraph.kg.times import HOUR
from situgraph.progress import progress

NO_CONTEXT = "(no context)"


@dataclass(frozen=True)
class Redefinition:
    """What a change of the definitions did, or would do."""

    version: str
    added: list[str]  # Labels and classes, by name.
    removed: list[str]
    changes: pd.DataFrame  # High-level contexts whose class changes: before, after, contexts, hours.
    overlaps: list[Overlap] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


def preview(graph: Graph, definitions: Definitions) -> tuple[Redefinition, Answers]:
    """What the stored contexts would become, and the reasoner's answers behind that. Nothing is written."""
    before = Ontology(graph)
    stand_ins = storage.stand_ins(before, definitions)
    parts = {
        iri: tuple(stand_ins.get(one, one) if one else None for one in own)
        for iri, own in history.stored_combinations(before).items()
    }
    time: Counter[tuple[str, Combination]] = Counter()
    contexts: dict[tuple[str, Combination], list[tuple[str, int]]] = {}
    for name, zone, _ in progress(graph.rows("internal/participants"), "Reading contexts", "person"):
        for one in history.stored_moments(graph, definitions, parts, name, zone):
            time[one.label, one.combination] += one.end - one.start
            contexts.setdefault((one.label, one.combination), []).append((name, one.context))
    answers = reason(definitions, [one for _, one in time if any(one[: len(LOW_LEVEL)])])
    require_answers(one for one, label in answers.items() if label is None)

    hours: dict[tuple[str, str], float] = {}
    touched: dict[tuple[str, str], set[tuple[str, int]]] = {}
    for (label, combination), length in time.items():
        if (after := answers.get(combination)) != label:
            step = local_name(label), local_name(after) if after else NO_CONTEXT
            hours[step] = hours.get(step, 0) + length / HOUR
            touched.setdefault(step, set()).update(contexts[label, combination])
    changes = pd.DataFrame(
        [(*step, len(touched[step]), round(hours[step], 3)) for step in sorted(hours, key=lambda s: (-hours[s], s))],
        columns=["before", "after", "contexts", "hours"],
    )
    old, new = _names(before.definitions), _names(definitions)
    return Redefinition(definitions.version, sorted(new - old), sorted(old - new), changes), answers


def check_shapes(graph: Graph, definitions: Definitions) -> None:
    """New shapes must hold for what is stored, or no later write to it could pass."""
    wanted = shapes.of(definitions.modules)
    if wanted and wanted != shapes.of(Ontology(graph).definitions.modules):
        for found in exchange.validate_stored(graph, [wanted])[:1]:
            raise OntologyError(f"The stored graph breaks its shapes: {found.node}: {found.message}")


def adopt(graph: Graph, definitions: Definitions, answers: Answers, expected: str) -> None:
    """Put definitions in force and bring all contexts under them, if the `expected` version is still in force."""
    before = Ontology(graph).definitions
    if before.version != expected:
        raise OntologyError("Someone else has changed the definitions meanwhile. Run this again.")
    try:
        _switch(graph, before, definitions, answers)
    except ShapeError as error:
        _switch(graph, definitions, before, {})
        raise OntologyError(f"The contexts that follow would break the shapes, so it is undone. {error}") from None


def _switch(graph: Graph, before: Definitions, definitions: Definitions, answers: Answers) -> None:
    if notifications.is_kept(graph) and definitions.version != before.version:
        change = Change(graph)
        modules = [one.name for one in definitions.modules]
        notifications.append(change, [{"type": "ontology", "version": definitions.version, "modules": modules}])
        change.commit()
    storage.save(graph, definitions)
    Classifier(Ontology(graph)).learn(answers)
    inference.reclassify(graph)
    # Labels that only the rewritten contexts had can go now.
    storage.save(graph, definitions)


def _names(definitions: Definitions) -> set[str]:
    return {local_name(label) for category in CATEGORIES for label in definitions.labels(category)}
