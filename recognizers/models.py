"""A trained model: one classifier for each set of sensors, so that a missing sensor costs only accuracy."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from io import BytesIO
from typing import Any, Self
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile, ZipInfo

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from situgraph.kg.errors import ModelError
from situgraph.recognizers.classifiers import Classifier, Estimator, Features
from situgraph.recognizers.examples import Examples, Rows

_KINDS: dict[str, type[Classifier]] = {kind.__name__: kind for kind in (Estimator,)}
_FEWEST_EXAMPLES = 5


@dataclass(frozen=True)
class Recipe:
    """A way to build a model. What `features` is given depends on the recognizer."""

    name: str
    features: Callable[..., Features]
    classifier: Callable[[], Classifier]


@dataclass(frozen=True)
class Model:
    recipe: str
    members: dict[str, tuple[list[str], Classifier]]  # The labels and the classifier of each view.

    @classmethod
    def fit(cls, recipe: Recipe, examples: Examples, labels: NDArray[np.object_], rows: Rows) -> Self:
        """Learn from the given rows alone."""
        members = {}
        for name, view in examples.views.items():
            own = np.intersect1d(rows, view.rows)
            names, codes = np.unique(labels[own].astype(str), return_inverse=True)
            if len(own) >= _FEWEST_EXAMPLES and len(names) > 1:
                people = pd.factorize(examples.table.participant.to_numpy()[own])[0]
                members[name] = names.tolist(), recipe.classifier().fit(view.features(own), codes, people)
        if not members:
            raise ModelError(
                f"Training needs at least {_FEWEST_EXAMPLES} annotated windows and two different labels, and has "
                f"{len(rows)} with {len(set(labels[rows]))}. Ingest more annotations that cover whole windows."
            )
        return cls(recipe.name, members)

    def predict(self, examples: Examples, rows: Rows) -> pd.DataFrame:
        """`label` and `confidence` by row, each from the richest view. Rows that no member can see are left out."""
        parts = [pd.DataFrame({"label": pd.Series(dtype=object), "confidence": pd.Series(dtype=float)})]
        for name, view in examples.views.items():
            if name in self.members and len(own := np.intersect1d(rows, view.rows)):
                names, classifier = self.members[name]
                probabilities = classifier.probabilities(view.features(own))
                label = np.array(names, dtype=object)[probabilities.argmax(axis=1)]
                parts.append(pd.DataFrame({"label": label, "confidence": probabilities.max(axis=1)}, index=own))
                rows = np.setdiff1d(rows, own)
        return pd.concat(parts).sort_index()

    def dumps(self) -> bytes:
        content = BytesIO()
        index: dict[str, Any] = {"recipe": self.recipe, "members": {}}
        with ZipFile(content, "w") as archive:
            for view, (labels, classifier) in self.members.items():
                index["members"][view] = {"labels": labels, "kind": type(classifier).__name__}
                archive.writestr(ZipInfo(view), classifier.dumps(), ZIP_DEFLATED, 1)
            archive.writestr(ZipInfo("model.json"), json.dumps(index, indent=1))
        return content.getvalue()

    @classmethod
    def loads(cls, content: bytes) -> Self:
        try:
            archive = ZipFile(BytesIO(content))
            index = json.loads(archive.read("model.json"))
            members = {
                view: (member["labels"], _KINDS[member["kind"]].loads(archive.read(view)))
                for view, member in index["members"].items()
            }
            return cls(index["recipe"], members)
        except (BadZipFile, KeyError, ValueError) as error:
            raise ModelError(f"The stored model is damaged ({error}). Train it again.") from None
