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

from situgraph.kg import decisions
from situgraph.kg.errors import ModelError
from situgraph.kg.ontology import UNKNOWN
from situgraph.kg.terms import iri
from situgraph.recognizers.classifiers.base import FOLDS, Classifier, held_out_folds
from situgraph.recognizers.classifiers.estimators import Estimator, NearestNeighbours
from situgraph.recognizers.classifiers.pairwise import PairwiseDiscriminants
from situgraph.recognizers.classifiers.personal import NearestPicture, RoomFingerprints
from situgraph.recognizers.classifiers.shrunk import ShrunkDiscriminant
from situgraph.recognizers.examples import Examples, Rows

Labels = NDArray[np.object_]

_KINDS: dict[str, type[Classifier]] = {
    one.kind: one
    for one in (
        Estimator,
        NearestNeighbours,
        PairwiseDiscriminants,
        ShrunkDiscriminant,
        RoomFingerprints,
        NearestPicture,
    )
}
# If this share of a label's training examples is idle, users have taught that an unworn device means that label.
_TAUGHT_IDLE = 0.25


@dataclass(frozen=True)
class Recipe:
    """A way to build a model. What `features` is given depends on the recognizer."""

    name: str
    features: Callable[..., Any]
    classifier: Callable[[], Classifier]
    rejects_idle: bool = False  # Whether a device that nobody wears gets no label.
    teaches_idle: bool = True  # Whether annotations can give idle examples a label after all.
    least_examples: int = FOLDS  # Of a label, for it to be learned.


@dataclass(frozen=True)
class Member:
    labels: list[str]
    classifier: Classifier
    idle_labels: list[str]


@dataclass(frozen=True)
class Model:
    recipe: str
    members: dict[str, Member]  # By view.
    weight: float = 1.0  # Its say in a vote with other recognizers.

    @property
    def labels(self) -> set[str]:
        return {label for member in self.members.values() for label in member.labels}

    @classmethod
    def fit(cls, recipe: Recipe, examples: Examples, labels: Labels, rows: Rows, only_for: Rows | None = None) -> Self:
        """Learn from the given rows alone. With `only_for`, views that those rows will not need are left out."""
        members = {}
        idle = examples.idle
        for name, view in examples.views.items():
            own = np.intersect1d(rows, view.rows)
            names, counts = np.unique(labels[own].astype(str), return_counts=True)
            names = names[counts >= recipe.least_examples]
            if len(names) < 2 or not (only_for is None or np.isin(only_for, view.rows).any()):
                continue
            own = own[np.isin(labels[own].astype(str), names)]
            codes = np.searchsorted(names, labels[own].astype(str))
            classifier = recipe.classifier().fit(view.features(own), codes, examples.people[own])
            taught = np.bincount(codes, idle[own]) >= _TAUGHT_IDLE * np.bincount(codes)
            members[name] = Member(names.tolist(), classifier, names[taught & recipe.teaches_idle].tolist())
            only_for = None if only_for is None else np.setdiff1d(only_for, view.rows)
        if not members:
            raise ModelError(
                f"Training needs two labels with at least {recipe.least_examples} examples each from the sensors in "
                f"use, and has {len(rows)} examples of {len(set(labels[rows]))} in all. "
                "Ingest more annotated recordings."
            )
        return cls(recipe.name, members)

    def predict(self, examples: Examples, rows: Rows) -> pd.DataFrame:
        """By row, from the richest view: the `guess`, its `confidence`, the `alternatives` and the `label`.

        The label is the guess, or `UNKNOWN` where it is rejected. Rows that no member can see are left out.
        """
        parts = []
        for name, view in examples.views.items():
            if name in self.members and len(own := np.intersect1d(rows, view.rows)):
                member, features = self.members[name], view.features(own)
                probabilities = member.classifier.probabilities(features)
                best = probabilities.argmax(axis=1)
                guess = np.array(member.labels, dtype=object)[best]
                accepted = member.classifier.familiar(features, best) & probabilities.any(axis=1)
                accepted &= ~examples.idle[own] | np.isin(guess, member.idle_labels)
                columns = {
                    "label": np.where(accepted, guess, UNKNOWN),
                    "guess": guess,
                    "confidence": probabilities.max(axis=1).astype(float),
                    "alternatives": decisions.alternatives(member.labels, probabilities, np.where(accepted, best, -1)),
                }
                parts.append(pd.DataFrame(columns, index=own))
                rows = np.setdiff1d(rows, own)
        if not parts:
            return pd.DataFrame(columns=["label", "guess", "confidence", "alternatives"], index=rows[:0])
        return pd.concat(parts).sort_index()

    def dumps(self) -> bytes:
        content = BytesIO()
        index: dict[str, Any] = {"recipe": self.recipe, "weight": self.weight, "members": {}}
        with ZipFile(content, "w") as archive:
            for view, one in self.members.items():
                index["members"][view] = {"labels": one.labels, "idle": one.idle_labels, "kind": one.classifier.kind}
                archive.writestr(ZipInfo(view), one.classifier.dumps(), ZIP_DEFLATED, 1)
            archive.writestr(ZipInfo("model.json"), json.dumps(index, indent=1))
        return content.getvalue()

    @classmethod
    def loads(cls, content: bytes) -> Self:
        try:
            archive = ZipFile(BytesIO(content))
            index = json.loads(archive.read("model.json"))
            members = {
                # Labels go into triples, and the model may be a stranger's.
                view: Member(list(map(iri, one["labels"])), _KINDS[one["kind"]].loads(archive.read(view)), one["idle"])
                for view, one in index["members"].items()
            }
            return cls(index["recipe"], members, float(index["weight"]))
        except (BadZipFile, KeyError, ValueError) as error:
            raise ModelError(f"The stored model is damaged ({error}). Train it again.") from None


def validation_score(recipe: Recipe, examples: Examples, labels: Labels, rows: Rows) -> float:
    """The accuracy on training people held out in turn, which becomes a recognizer's weight in a vote."""
    folds = held_out_folds(np.unique(labels[rows].astype(str), return_inverse=True)[1], examples.people[rows])
    right = []
    for fold in np.unique(folds):
        held = rows[folds == fold]
        try:
            made = Model.fit(recipe, examples, labels, rows[folds != fold], held).predict(examples, held)
        except ModelError:
            continue  # Too few examples are left to learn from.
        right += (made.guess == labels[made.index]).tolist()
    # Pulled slightly towards a half, so that a handful of examples gives neither all the say nor none.
    return round(float(sum(right) + 1) / (len(right) + 2), 4)
