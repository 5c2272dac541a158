"""Whether an attribute or an identity leaks: held-out guesses, a permutation test, and the rule that reads them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from situgraph.audit.targets import Target, dealt
from situgraph.evaluation import measures
from situgraph.evaluation.measures import Score
from situgraph.recognizers.attributes.inference import Block, Discriminant, nearest
from situgraph.recognizers.classifiers.base import Codes

LEAKS, NOT_FOUND, CANNOT_TELL = "leaks", "no leak found", "cannot tell"
BY_PARTICIPANT, SHUFFLED_ROWS = "by-participant", "shuffled-rows"
OTHER_RECORDING, SAME_RECORDING = "other-recording", "same-recording"
IDENTITIES = {OTHER_RECORDING: "identity", SAME_RECORDING: "identity within a recording"}

FOLDS = 20  # Up to this many people, each is held out alone.
PERMUTATIONS = 999
LEVEL = 0.05
# No leak is found only where this many people show that the balanced accuracy is this close to chance.
ENOUGH_PEOPLE, MARGIN = 30, 0.1


@dataclass(frozen=True)
class Guesses:
    """What was inferred for some recordings. It is counted and forgotten: no guess about a person is stored."""

    actual: Codes
    predicted: Codes
    people: Codes
    choices: int

    @property
    def chance(self) -> float:
        return 1 / self.choices

    @property
    def balanced_accuracy(self) -> float:
        return float(_balanced(self.actual[None], self.predicted[None])[0])

    def scores(self, seed: int) -> list[Score]:
        """With intervals from resampling people, and the baseline of always naming the commonest value."""
        columns = {"person": self.people, "actual": self.actual + 1, "predicted": self.predicted + 1}
        counts = pd.DataFrame(columns).value_counts().reset_index(name="amount")
        counts = counts.assign(fold="", guess=counts.predicted, majority=np.bincount(self.actual).argmax() + 1)
        return [score for score in measures.scores(counts, (), seed) if score.label is None]


@dataclass(frozen=True)
class Test:
    guesses: Guesses
    null: NDArray[np.float64]  # The balanced accuracy under each permutation.

    @property
    def p_value(self) -> float:
        return float(1 + (self.null >= self.guesses.balanced_accuracy - 1e-9).sum()) / (1 + len(self.null))

    def verdict(self, seed: int) -> tuple[dict[str, object], list[Score]]:
        """A row of the verdicts, and the scores behind it."""
        guesses, scores = self.guesses, self.guesses.scores(seed)
        own = {score.measure: score for score in scores if not score.baseline}
        lower, upper = own["accuracy"].interval or (np.nan, np.nan)
        people = len(set(guesses.people))
        # The best accuracy that the data leave possible, or that the test would have let pass.
        unseen = max((own["balanced-accuracy"].interval or (1, 1))[1], float(np.quantile(self.null, 1 - LEVEL)))
        if self.p_value <= LEVEL:
            verdict, reason = LEAKS, ""
        elif people >= ENOUGH_PEOPLE and unseen <= guesses.chance + MARGIN:
            verdict, reason = NOT_FOUND, "A stronger method or a longer recording may still find one."
        else:
            verdict, reason = CANNOT_TELL, f"{people} people are too few to rule a leak out."
        row = {
            "verdict": verdict,
            "reason": reason,
            "people": people,
            "recordings": len(guesses.actual),
            "accuracy": own["accuracy"].value,
            "lower": lower,
            "upper": upper,
            "majority": next(score.value for score in scores if score.baseline and score.measure == "accuracy"),
            "balanced_accuracy": guesses.balanced_accuracy,
            "chance": guesses.chance,
            "p_value": self.p_value,
        }
        return row, [*scores, Score("p-value", self.p_value)]


def inferred(discriminant: Discriminant, target: Target, permutations: int, seed: int) -> Test:
    """The discriminant is trained again for each permutation."""
    labellings = np.vstack([target.codes, target.shuffled(permutations, np.random.default_rng(seed))])
    rows = target.rows
    actual, predicted = labellings[:, rows], discriminant.predict(labellings)[:, rows]
    guesses = Guesses(actual[0], predicted[0], target.people[rows], len(target.values))
    return Test(guesses, _balanced(actual[1:], predicted[1:]))


def linked(table: pd.DataFrame, blocks: Sequence[Block], permutations: int, seed: int) -> Test | None:
    """Link unknown recordings to the known one most like them. `None` if fewer than two people have both kinds.

    Of halves, the earlier ones are known. Of whole recordings, those of every other stretch of each person are.
    """
    people = pd.factorize(table.participant, sort=True)[0]
    hidden = table.later if "later" in table else table.groupby("participant").stretch.rank(method="dense") % 2 == 0
    known, unknown = np.flatnonzero(~hidden), np.flatnonzero(hidden)
    if len(set(people[unknown])) < 2:
        return None
    guesses = Guesses(people[unknown], people[nearest(blocks, known, unknown)], people[unknown], len(set(people)))
    owners = dealt(guesses.actual, table.stretch.to_numpy()[unknown], permutations, np.random.default_rng(seed))
    return Test(guesses, _balanced(owners, guesses.predicted[None]))


def _balanced(actual: Codes, predicted: Codes) -> NDArray[np.float64]:
    """For each row of labels, the mean recall of the values that occur in it."""
    values = int(actual.max(initial=0)) + 1
    cells = (actual + values * np.arange(len(actual))[:, None]).ravel()
    right, support = (
        np.bincount(cells, weights, len(actual) * values).reshape(-1, values)
        for weights in ((actual == predicted).ravel(), None)
    )
    return (right / np.maximum(support, 1)).sum(axis=1) / (support > 0).sum(axis=1)
