"""Recognizers that learn from annotated windows, and keep their model in the graph."""

import logging
from abc import abstractmethod
from base64 import b64decode
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from situgraph.kg import decisions
from situgraph.kg.change import Change
from situgraph.kg.errors import ModelError
from situgraph.kg.terms import binary, decimal, digest, local_name, node, person, text
from situgraph.kg.times import MINUTE, Span
from situgraph.kg.windows import Windows
from situgraph.recognizers.base import Recognizer, evidence
from situgraph.recognizers.classifiers.estimators import Estimator
from situgraph.recognizers.examples import Examples
from situgraph.recognizers.models import Labels, Model, Recipe, validation_score
from situgraph.recognizers.unifier import SLOT

log = logging.getLogger(__name__)

SHIPPED = Path(__file__).parent / "shipped"


@dataclass(frozen=True)
class Training:
    """What a model was trained on."""

    model: str
    recipe: str
    participants: list[str]
    examples: dict[str, int]  # By label.
    validation_accuracy: float


class LearnedRecognizer(Recognizer):
    recipes: ClassVar[Sequence[Recipe]]  # The first is the default.
    shipped_from: ClassVar[Sequence[str]] = ()  # The formats of the data sets behind its shipped model.
    cure = "Ingest annotated recordings, and train it."

    @abstractmethod
    def examples(self, windows: Windows, recipe: Recipe) -> Examples: ...

    def recipe(self, model: Any = None, seed: int = 0) -> Recipe:
        """A recipe by name, or the default features with a scikit-learn estimator or the dotted name of one."""
        for recipe in self.recipes:
            if model is None or (isinstance(model, str) and model == recipe.name):
                return recipe
        try:
            estimator = resolve_name(model)() if isinstance(model, str) and "." in model else model
            Estimator.seeded(estimator, seed)
        except (ImportError, AttributeError, TypeError, ValueError):
            raise ModelError(
                f"{self.name} has no model {model!r}. Use one of {', '.join(one.name for one in self.recipes)}, "
                "or a scikit-learn classifier such as sklearn.ensemble.RandomForestClassifier."
            ) from None
        default = self.recipes[0]
        name = f"{default.name}/{' '.join(repr(estimator).split())}"
        return replace(default, name=name, classifier=partial(Estimator.seeded, estimator, seed))

    def annotated(self, datasets: Sequence[str] = (), participants: Sequence[str] = ()) -> Windows:
        """The full windows that SPARQL finds within annotations, with a `label` column."""
        table = self.graph.select(
            "internal/annotated-windows",
            dataset=[text(name) for name in datasets] or None,
            participant=[text(name) for name in participants] or None,
            kind=self.modality.kind,
            category=self.category.iri,
        )
        if not len(windows := Windows(self.graph, table).full()):
            raise ModelError(
                f"No {self.modality.name} window lies wholly within an {self.category.name} annotation of its "
                "participant. Ingest annotations for the recordings, and check their times and time zones."
            )
        return windows

    def labelled(self, windows: Windows, recipe: Recipe) -> tuple[Examples, Labels]:
        examples = self.examples(windows, recipe)
        return examples, examples.labels(dict(zip(windows.table.window, windows.table.label, strict=True)))

    def train(self, windows: Windows, recipe: Recipe) -> Training:
        """Fit a model on annotated windows, and make it the current one."""
        examples, labels = self.labelled(windows, recipe)
        rows = np.flatnonzero(pd.notna(labels) & ~pd.Series(labels).isin(self.graph.subjects("sg:auxiliary")))
        model = Model.fit(recipe, examples, labels, rows)
        model = replace(model, weight=validation_score(recipe, examples, labels, rows))
        learned = model.labels
        if left := Counter(local_name(label) for label in labels if label and label not in learned):
            names = ", ".join(sorted(left))
            log.info("Left out %d examples whose labels are auxiliary or too rare: %s.", left.total(), names)
        people = sorted(set(examples.table.participant.iloc[rows]))
        # Named by what it learned from, so that training again on the same data outdates nothing.
        seen = [view.features(view.rows).tobytes() for view in examples.views.values() if len(view.rows)]
        iri = node("model", self.name, digest(recipe.name, *labels, *people, *seen))
        self._make_current(iri, model, people)
        counts = Counter(local_name(label) for label in labels[rows] if label in learned)
        return Training(iri[1:-1], recipe.name, people, dict(sorted(counts.items())), model.weight)

    def shipped(self) -> bytes | None:
        path = SHIPPED / f"{self.name}.zip"
        return path.read_bytes() if self.shipped_from else None

    def model_node(self, participant: str) -> str | None:
        return self._current

    def held(self, span: Span) -> Span:
        return span[0], span[1] + MINUTE  # Longer than any clip.

    def decide(self, participant: str, windows: Windows, span: Span) -> pd.DataFrame:
        examples = self.examples(windows, self.recipe(self._model.recipe.partition("/")[0]))
        rows = np.flatnonzero(examples.table.start.between(*span, inclusive="left"))
        made = decided(examples, self._model.predict(examples, rows))
        self.unseen += len(rows) - len(made)
        return made.assign(evidence=[evidence(self._current or "", used) for used in made.windows])

    @cached_property
    def _current(self) -> str | None:
        """The trained model, or else the shipped one, which enters the graph when it is first needed."""
        current: str | None = self.graph.value(decisions.recognizer_node(self.name), "sg:currentModel")
        if (current and not self.graph.value(current, "sg:shipped")) or (content := self.shipped()) is None:
            return current
        self._make_current(iri := node("model", self.name, "shipped-" + digest(content)), Model.loads(content), None)
        return iri

    @cached_property
    def _model(self) -> Model:
        stored = self.graph.value(self._current or "", "sg:parameters")
        return Model.loads(b64decode(stored) if stored else self.shipped() or b"")

    def _make_current(self, iri: str, model: Model, people: list[str] | None) -> None:
        previous = self.graph.value(decisions.recognizer_node(self.name), "sg:currentModel")
        if previous == iri:
            return
        change = Change(self.graph)
        if previous:
            # Its decisions still name it until the next inference, but nothing will run it again.
            change.amend(previous, {"sg:parameters": None})
        facts = f"a sg:Model ; sg:recipe {text(model.recipe)} ; sg:weight {decimal(model.weight, 4)} ; "
        facts += f"sg:learnedLabel {', '.join(sorted(model.labels))} ; "
        if people is None:
            change.put(iri, f"{facts}sg:shipped true ; sg:trainedOnFormat {', '.join(map(text, self.shipped_from))}")
        else:
            change.put(
                iri, f"{facts}sg:parameters {binary(model.dumps())} ; sg:trainedOn {', '.join(map(person, people))}"
            )
        decisions.declare_recognizer(change, self.name, self.category, currentModel=iri)
        change.commit()


def decided(examples: Examples, predictions: pd.DataFrame) -> pd.DataFrame:
    """Predictions as decisions. Each holds for its example, and for at least a slot, so that a short clip counts."""
    made = examples.table.join(predictions, how="inner")
    return made.assign(end=np.maximum(made.end, made.start + SLOT))
