"""Evaluating learned recognizers, alone or fused. All that is learned sees only a fold's training side."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from situgraph import cluster
from situgraph.evaluation.runs import Fold, Run
from situgraph.evaluation.splits import Split
from situgraph.kg.errors import ModelError
from situgraph.kg.ontology import UNKNOWN, Category, Ontology
from situgraph.kg.terms import local_name
from situgraph.kg.timeline import label_at
from situgraph.kg.windows import Windows
from situgraph.progress import progress
from situgraph.recognizers.examples import Examples, Rows
from situgraph.recognizers.fusion import reconciled
from situgraph.recognizers.learned import LearnedRecognizer, decided
from situgraph.recognizers.models import Labels, Model, Recipe, validation_score
from situgraph.recognizers.unifier import SLOT, elect, tally

log = logging.getLogger(__name__)


@dataclass
class Entrant:
    """A recognizer with its examples, and their sides in each fold."""

    name: str
    category: Category
    recipe: Recipe
    examples: Examples
    labels: Labels
    sides: dict[str, tuple[Rows, Rows]]
    fixed: Model | None  # A model that is tested as it is.

    @classmethod
    def prepare(
        cls,
        recognizer: LearnedRecognizer,
        recipe: Recipe,
        datasets: Sequence[str],
        split: Split | Model,
        labels: Sequence[str],
        device: str | None,
    ) -> Self:
        """`labels` are the names of those to keep, or none for all."""
        graph = recognizer.graph
        table = pd.concat([recognizer.annotated([name]).table.assign(dataset=name) for name in datasets])
        table = table[table.device.isin([device]) | ~table.device.isin(["phone", "watch"]) | (device is None)]
        auxiliary = set(graph.subjects("sg:auxiliary"))
        present = {local_name(label).casefold(): label for label in table.label.unique()}
        if unknown := [name for name in labels if name.casefold() not in present]:
            raise ModelError(
                f"No example is labelled {unknown[0]}. There are: {', '.join(map(local_name, present.values()))}."
            )
        if labels:
            table = table[table.label.isin([present[name.casefold()] for name in labels])]
        elif isinstance(split, Split) and "dataset" in split.rows:
            shared = set.intersection(*(set(own) for _, own in table.label.groupby(table.dataset))) - auxiliary
            log.info("Using the labels that the data sets share: %s.", ", ".join(sorted(map(local_name, shared))))
            table = table[table.label.isin(shared)]
        if table.label.isin(auxiliary).all():
            raise ModelError("No examples are left to score. Check --dataset, --device and --label.")
        examples, truth = recognizer.labelled(Windows(graph, table.drop_duplicates("window")), recipe)
        labelled = np.flatnonzero(pd.notna(truth))
        if isinstance(split, Model):
            return cls(
                recognizer.name, recognizer.category, recipe, examples, truth, {"all": (labelled[:0], labelled)}, split
            )
        learnable = labelled[~pd.Series(truth[labelled]).isin(auxiliary)]
        sides = split.sides(examples, table[["window", "dataset"]])
        sides = {name: (np.intersect1d(a, learnable), np.intersect1d(b, labelled)) for name, (a, b) in sides.items()}
        return cls(recognizer.name, recognizer.category, recipe, examples, truth, sides, None)

    def side(self, fold: str, which: int) -> Rows:
        return self.sides[fold][which] if fold in self.sides else np.empty(0, dtype=np.intp)

    def truth(self, rows: Rows) -> pd.DataFrame:
        return self.examples.table.iloc[rows][["participant", "start"]].assign(actual=self.labels[rows], amount=1)

    def predict(self, fold: str) -> pd.DataFrame:
        train, test = self.sides[fold]
        return (self.fixed or Model.fit(self.recipe, self.examples, self.labels, train, test)).predict(
            self.examples, test
        )


def evaluate(run: Run, entrants: Sequence[Entrant]) -> None:
    names = list(dict.fromkeys(name for one in entrants for name in one.sides))
    for name in names:
        train, test = (pd.concat([one.truth(one.side(name, which)) for one in entrants]) for which in (0, 1))
        if test.empty:
            log.info("Fold %s has no annotated examples to test, and is left out.", name)
            continue
        if train.empty and not entrants[0].fixed:
            raise ModelError(f"Fold {name} of {run.task} has nothing to train on. It needs more people or data sets.")
        people = (sorted(set(side.participant)) for side in (train, test))
        run.folds.append(Fold(name, next(people), next(people), (test if train.empty else train).actual.mode()[0]))
    if not run.folds:
        raise ModelError(f"The split {run.task} puts no annotated example on a test side. Check its query.")
    run.check()
    tested = cluster.spread(_tested, (entrants, Ontology(run.graph)), run.folds)
    run.folds = list(progress(tested, "Evaluating", "fold", len(run.folds)))
    run.store()


def _tested(common: tuple[Sequence[Entrant], Ontology], fold: Fold) -> Fold:
    entrants, ontology = common
    if len(entrants) > 1:
        made = _fused(entrants, fold, ontology)
    else:
        made = entrants[0].truth(entrants[0].side(fold.name, 1)).join(entrants[0].predict(fold.name))
    # What no model could see counts as an error, rather than dropping out of the score.
    fold.predictions = made.fillna({"label": UNKNOWN, "guess": UNKNOWN})
    return fold


def _fused(entrants: Sequence[Entrant], fold: Fold, ontology: Ontology) -> pd.DataFrame:
    """The unifier's label for the first slot of each test example, as inference would give it before cleaning."""
    decisions, known = [], {}
    for one in entrants:
        train, test = (one.side(fold.name, which) for which in (0, 1))
        if len(train) and len(test):
            fold.weights[one.name] = validation_score(one.recipe, one.examples, one.labels, train)
            known[one.name] = set(one.labels[train])
            decisions.append(decided(one.examples, one.predict(fold.name)).assign(recognizer=one.name))
    if not decisions:
        raise ModelError(f"In fold {fold.name}, no recognizer has both training and test examples.")
    made = pd.concat(decisions)
    truth = pd.concat([one.truth(one.side(fold.name, 1)) for one in entrants], ignore_index=True)
    truth["slot"] = (truth.start + SLOT // 2 - 1) // SLOT * SLOT
    truth = truth.sort_values("start").drop_duplicates(["participant", "slot"])
    parts = []
    for participant, own in truth.groupby("participant"):
        counted = reconciled(tally(made[made.participant == participant]), entrants[0].category, ontology, known)
        episodes = elect(counted, (own.slot.min(), own.slot.max() + SLOT), fold.weights)
        labels = label_at(episodes, own.slot.to_numpy())
        parts.append(own.assign(label=labels, guess=labels, confidence=np.nan))
    return pd.concat(parts)
