"""Recognizers that learn from annotated windows, and keep their model in the graph."""

import logging
from abc import abstractmethod
from base64 import b64decode
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from situgraph.kg import decisions
from situgraph.kg.change import Change
from situgraph.kg.errors import ModelError
from situgraph.kg.terms import binary, digest, local_name, node, person, text
from situgraph.kg.times import Span
from situgraph.kg.windows import Windows
from situgraph.recognizers.base import Recognizer, evidence
from situgraph.recognizers.examples import Examples
from situgraph.recognizers.models import Model, Recipe

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Training:
    """What a model was trained on."""

    model: str
    recipe: str
    participants: list[str]
    examples: dict[str, int]  # By label.


class LearnedRecognizer(Recognizer):
    recipes: ClassVar[Sequence[Recipe]]  # The first is the default.

    @abstractmethod
    def examples(self, windows: Windows, recipe: Recipe) -> Examples: ...

    def recipe(self, name: str | None) -> Recipe:
        for recipe in self.recipes:
            if name in (None, recipe.name):
                return recipe
        raise ModelError(f"{self.name} has no model {name!r}. Use one of {', '.join(r.name for r in self.recipes)}.")

    def annotated(self, datasets: Sequence[str] = (), participants: Sequence[str] = ()) -> Windows:
        """The full windows that SPARQL finds within annotations, with a `label` column."""
        table = self.graph.select(
            "internal/annotated-windows",
            dataset=[text(name) for name in datasets] or None,
            participant=[text(name) for name in participants] or None,
            kind=self.modality.kind,
            category=self.category.iri,
        )
        return Windows(self.graph, table).full()

    def labelled(self, windows: Windows, recipe: Recipe) -> tuple[Examples, NDArray[np.object_]]:
        examples = self.examples(windows, recipe)
        return examples, examples.labels(dict(zip(windows.table.window, windows.table.label, strict=True)))

    def train(self, windows: Windows, recipe: Recipe) -> Training:
        """Fit a model on annotated windows, and make it the current one."""
        auxiliary = windows.table.label.isin(self.graph.subjects("sg:auxiliary"))
        if auxiliary.any():
            names = ", ".join(sorted(map(local_name, set(windows.table.label[auxiliary]))))
            log.info("Left out %d windows with labels that the ontology lacks: %s.", auxiliary.sum(), names)
        windows = Windows(self.graph, windows.table[~auxiliary])
        if not len(windows):
            raise ModelError(
                f"No {self.modality.name} window lies wholly within an {self.category.name} annotation of its "
                "participant. Ingest annotations for the recordings, and check their times and time zones."
            )
        examples, labels = self.labelled(windows, recipe)
        rows = np.flatnonzero(pd.notna(labels))
        model = Model.fit(recipe, examples, labels, rows)
        people = sorted(set(examples.table.participant.iloc[rows]))
        # Named by what it learned from, so that training again on the same data outdates nothing.
        seen = [view.features(view.rows).tobytes() for view in examples.views.values() if len(view.rows)]
        iri = node("model", self.name, digest(recipe.name, *labels, *people, *seen))
        self._make_current(iri, model, people)
        return Training(iri[1:-1], recipe.name, people, dict(sorted(Counter(map(local_name, labels[rows])).items())))

    def _make_current(self, iri: str, model: Model, people: list[str]) -> None:
        previous = self.graph.value(decisions.recognizer_node(self.name), "sg:currentModel")
        if previous == iri:
            return
        change = Change(self.graph)
        if previous:
            # Its decisions still name it until the next inference, but nothing will run it again.
            change.amend(previous, {"sg:parameters": None})
        trained_on = "".join(f" ; sg:trainedOn {person(name)}" for name in people)
        change.put(
            iri, f"a sg:Model ; sg:recipe {text(model.recipe)} ; sg:parameters {binary(model.dumps())}{trained_on}"
        )
        decisions.declare_recognizer(change, self.name, self.category, currentModel=iri)
        change.commit()

    @cached_property
    def _current(self) -> str | None:
        return self.graph.value(decisions.recognizer_node(self.name), "sg:currentModel")  # type: ignore[no-any-return]

    @cached_property
    def _model(self) -> Model:
        return Model.loads(b64decode(self.graph.value(self._current or "", "sg:parameters") or ""))

    def model_node(self, participant: str) -> str | None:
        return self._current

    def decide(self, participant: str, windows: Windows, span: Span) -> pd.DataFrame:
        examples = self.examples(windows, self.recipe(self._model.recipe))
        rows = np.flatnonzero(examples.table.start.between(*span, inclusive="left"))
        made = examples.table.join(self._model.predict(examples, rows), how="inner")
        self.unseen += len(rows) - len(made)
        return made.assign(evidence=[evidence(self._current or "", used) for used in made.windows])
