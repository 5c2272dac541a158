"""Changing a study's definitions: what would follow from it, and doing it."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import pairwise, product

import numpy as np
import pandas as pd

from situgraph import inference
from situgraph.kg import exchange, history, notifications
from situgraph.kg.change import Change, ShapeError
from situgraph.kg.errors import OntologyError
from situgraph.kg.ontology import CATEGORIES, HIGH_LEVEL, LOW_LEVEL, UNKNOWN, Category, Ontology
from situgraph.kg.owl import shapes, storage
from situgraph.kg.owl.definitions import Definitions
from situgraph.kg.owl.review import Overlap
from situgraph.kg.reasoner import Answers, Classifier, reason, require_answers
from situgraph.kg.store import Graph
from situgraph.kg.terms import local_name
from situgraph.kg.timeline import Revised, label_at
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


class _Tally:
    """High-level contexts by the class that they had and the class that they get."""

    def __init__(self) -> None:
        self._time: Counter[tuple[str, str]] = Counter()
        self._contexts: dict[tuple[str, str], set[tuple[str, int]]] = {}

    def add(self, participant: str, context: int, before: str, after: str, length: int) -> None:
        if before != after:
            self._time[before, after] += length
            self._contexts.setdefault((before, after), set()).add((participant, context))

    def witness(self, _: Change, participant: str, zone: str, revised: Mapping[Category, Revised]) -> None:
        before, now = revised[HIGH_LEVEL]
        edges = np.unique([edge for one in (*before, *now) for edge in one[:2]]).astype(np.int64)
        starts = [one.start for one in before]
        cells = zip(pairwise(edges.tolist()), label_at(before, edges[:-1]), label_at(now, edges[:-1]), strict=True)
        for (start, end), old, new in cells:
            context = start if old == UNKNOWN else starts[bisect_right(starts, start) - 1]
            self.add(participant, context, old, new, end - start)

    def frame(self) -> pd.DataFrame:
        rows = [
            (
                *(NO_CONTEXT if one == UNKNOWN else local_name(one) for one in step),
                len(self._contexts[step]),
                round(time / HOUR, 3),
            )
            for step, time in sorted(self._time.items(), key=lambda one: (-one[1], one[0]))
        ]
        return pd.DataFrame(rows, columns=["before", "after", "contexts", "hours"])


class Proposal:
    """Other definitions for a store, with the reasoner's answers for its contexts. It writes nothing."""

    def __init__(self, graph: Graph, definitions: Definitions) -> None:
        self.graph, self.definitions, self.before = graph, definitions, Ontology(graph)
        stand_ins = storage.stand_ins(self.before, definitions)
        self._parts = {
            iri: tuple(stand_ins.get(one, one) if one else None for one in own)
            for iri, own in history.stored_combinations(self.before).items()
            if graph.is_linked("sg:combination", iri)
        }
        clock = list(product(*definitions.choices()[len(LOW_LEVEL) :]))
        self.answers = reason(
            definitions, [(*own, *time) for own in self._parts.values() if any(own) for time in clock]
        )
        require_answers(one for one, label in self.answers.items() if label is None)

    def preview(self) -> pd.DataFrame:
        tally = _Tally()
        for name, zone, _ in progress(self.graph.rows("internal/participants"), "Reading contexts", "person"):
            for one in history.stored_moments(self.graph, self.definitions, self._parts, name, zone):
                tally.add(
                    name, one.context, one.label, self.answers.get(one.combination) or UNKNOWN, one.end - one.start
                )
        return tally.frame()

    def names(self) -> tuple[list[str], list[str]]:
        """Of the labels and classes that come, and that go."""
        old, new = (
            {local_name(label) for category in CATEGORIES for label in one.labels(category)}
            for one in (self.before.definitions, self.definitions)
        )
        return sorted(new - old), sorted(old - new)


def check_shapes(graph: Graph, definitions: Definitions) -> None:
    """New shapes must hold for what is stored, or no later write to it could pass."""
    wanted = shapes.of(definitions.modules)
    if wanted and wanted != shapes.of(Ontology(graph).definitions.modules):
        for found in exchange.validate_stored(graph, [wanted])[:1]:
            raise OntologyError(f"The stored graph breaks its shapes: {found.node}: {found.message}")


def adopt(graph: Graph, definitions: Definitions, answers: Answers, expected: str) -> pd.DataFrame:
    """Put definitions in place of the `expected` version, bring all contexts under them, and say what changed."""
    before = Ontology(graph).definitions
    if before.version != expected:
        raise OntologyError("Someone else has changed the definitions meanwhile. Run this again.")
    try:
        return _switch(graph, before, definitions, answers)
    except ShapeError as error:
        _switch(graph, definitions, before, {})
        raise OntologyError(f"The contexts that follow would break the shapes, so it is undone. {error}") from None


def _switch(graph: Graph, before: Definitions, definitions: Definitions, answers: Answers) -> pd.DataFrame:
    if notifications.is_kept(graph) and definitions.version != before.version:
        change = Change(graph)
        modules = [one.name for one in definitions.modules]
        notifications.append(change, [{"type": "ontology", "version": definitions.version, "modules": modules}])
        change.commit()
    storage.save(graph, definitions)
    Classifier(Ontology(graph)).learn(answers)
    inference.reclassify(graph, (tally := _Tally()).witness)
    # Labels that only the rewritten contexts had can go now.
    storage.save(graph, definitions)
    return tally.frame()
