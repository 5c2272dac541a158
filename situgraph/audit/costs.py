"""What each remedy removes, and what it costs. Both sides are trained again on the protected data."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score

from situgraph.audit import verdicts
from situgraph.audit.recordings import Motion
from situgraph.audit.remedies import CONTEXTS_ONLY, DROPS, NONE, Remedy
from situgraph.audit.targets import Folds, Target, targets
from situgraph.kg.errors import ModelError
from situgraph.progress import progress
from situgraph.recognizers.attributes.inference import Block, Discriminant
from situgraph.recognizers.inertial.recognizer import InertialActivity
from situgraph.recognizers.models import Model

# A remedy is advised if it removes this share of every leak, at no more than this cost in macro F1.
ENOUGH_REMOVED, AFFORDABLE = 0.5, 0.03
_ACTIVITY_FOLDS = 5
_PERMUTATIONS = 199

Views = list[list[Block]]  # The sets of features that are tried in turn, the published ones first.


def offered(motion: Motion, extra: Iterable[Remedy]) -> list[Remedy]:
    """Roughly from the mildest to the most severe. A sensor that is not there is not dropped."""
    drops = [name for name, channel in DROPS.items() if len(motion.windows.samples(channel).keys)]
    everything = "+".join(["no-orientation", "5hz", *drops])
    names = [NONE, *drops, "no-orientation", "10hz", "5hz", "no-orientation+10hz", everything]
    remedies = [*map(Remedy.named, names), *(one for one in extra if one.keeps_motion), Remedy.named(CONTEXTS_ONLY)]
    return list(dict.fromkeys(remedies))


def measured(motion: Motion, dataset: str, remedies: Sequence[Remedy], folds: Folds, seed: int) -> pd.DataFrame:
    """A row for each remedy and attribute. The first remedy is `none`."""
    wanted = [one for one in targets(motion.windows.graph, motion.wholes) if not one.obstacle]
    truth = motion.activities(dataset)
    truth = truth.where(~truth.isin(motion.windows.graph.subjects("sg:auxiliary")))
    try:
        reference, recognized = "annotations", _retrained(motion, truth, folds)
    except ModelError:
        reference, recognized = "shipped model", _shipped(motion)
        truth = recognized

    rows, leaking = [], set()
    for position, remedy in enumerate(progress(remedies, "Trying remedies", "remedy")):
        activities, own = recognized, motion
        if remedy.name != NONE and remedy.keeps_motion:
            own = Motion(remedy.apply(motion.windows, np.random.default_rng(seed)))
            activities = _retrained(own, truth, folds) if reference == "annotations" else _shipped(own)
        if remedy.keeps_motion:
            # A remedy must not look good by turning one kind of features into noise that drowns the other.
            wholes, halves = ([*([block] for block in one.blocks), one.blocks] for one in (own.wholes, own.halves))
        else:
            wholes, halves = _of_contexts(motion, recognized)
        known = truth.notna()
        f1 = f1_score(truth[known], activities[known], labels=truth[known].unique(), average="macro")
        for attribute, tests in _leaks(motion, wanted, wholes, halves, folds, remedy.name == NONE, seed):
            best = max(tests, key=lambda one: one.guesses.balanced_accuracy).guesses
            if verdicts.Test(best, np.max([one.null for one in tests], axis=0)).p_value <= verdicts.LEVEL:
                leaking.add(attribute)
            published = tests[0].guesses.balanced_accuracy if remedy.keeps_motion else np.nan
            rows.append((position, remedy.name, attribute, best.balanced_accuracy, published, best.chance, f1))

    columns = ["position", "remedy", "attribute", "leakage", "published_leakage", "chance", "activity_f1"]
    table = pd.DataFrame(rows, columns=columns)
    before = table.groupby("attribute")[["leakage", "activity_f1"]].transform("first")
    # A share of a leak that is itself within chance would be noise.
    above = (before.leakage - table.chance).where(table.attribute.isin(leaking) & (before.leakage > table.chance))
    removed = ((before.leakage - table.leakage) / above).clip(upper=1)
    return table.assign(removed=removed, f1_cost=before.activity_f1 - table.activity_f1, reference=reference)


def advised(remedies: pd.DataFrame) -> str | None:
    """The mildest remedy that is enough for every leak of every device, given the rows of `audit-remedies`."""
    leaks = remedies.dropna(subset="removed")
    enough = ((leaks.removed >= ENOUGH_REMOVED) & (leaks.f1_cost <= AFFORDABLE)).groupby(leaks.remedy, sort=False)
    # A remedy that was not measured on some device, for lack of that sensor, leaves its leaks as they are.
    fitting = enough.sum() == len(leaks[leaks.remedy == NONE])
    return str(fitting.idxmax()) if fitting.any() else None


def _leaks(
    motion: Motion, wanted: Sequence[Target], wholes: Views, halves: Views, folds: Folds, tested: bool, seed: int
) -> Iterator[tuple[str, list[verdicts.Test]]]:
    """For each attribute, the result on each set of features. All sets meet the same permutations."""
    permutations = _PERMUTATIONS * tested
    sides = folds.sides(motion.wholes.table.participant, verdicts.FOLDS)
    discriminants = [Discriminant(blocks, sides) for blocks in wholes] if wanted else []
    for target in wanted:
        yield target.name, [verdicts.inferred(one, target, permutations, seed) for one in discriminants]
    for name, recordings, views in zip(
        verdicts.IDENTITIES.values(), (motion.wholes, motion.halves), (wholes, halves), strict=True
    ):
        tests = (verdicts.linked(recordings.table, blocks, permutations, seed) for blocks in views)
        if made := [test for test in tests if test]:
            yield name, made


def _of_contexts(motion: Motion, recognized: pd.Series) -> tuple[Views, Views]:
    """What recognized activities tell about a recording: their shares, how often they change, and its length."""
    numbers = motion.windows.table.recording
    changes = (recognized != recognized.shift()) & (numbers == numbers.shift())
    features = pd.get_dummies(recognized).assign(changes=changes).astype(float)
    wholes = features.groupby(numbers).mean().assign(length=numbers.value_counts())
    # Two halves are equally long only because they were cut so.
    return [[wholes.to_numpy(float)]], [[features.groupby(motion.parts).mean().to_numpy()]]


def _retrained(motion: Motion, truth: pd.Series, folds: Folds) -> pd.Series:
    """Each window's likeliest activity, by a model that was trained on other people."""
    examples, labels = motion.examples, truth.to_numpy(object)
    recipe, annotated = InertialActivity(motion.windows.graph).recipe(), np.flatnonzero(truth.notna())
    guesses = [
        Model.fit(recipe, examples, labels, np.intersect1d(train, annotated), test).predict(examples, test).guess
        for train, test in folds.sides(examples.table.participant, _ACTIVITY_FOLDS)
    ]
    if not guesses:
        raise ModelError("One person is too few to hold anybody out.")
    return pd.concat(guesses).reindex(truth.index, fill_value="")


def _shipped(motion: Motion) -> pd.Series:
    model, rows = Model.loads(InertialActivity(motion.windows.graph).shipped() or b""), np.arange(len(motion.windows))
    return model.predict(motion.examples, rows).guess.reindex(rows, fill_value="")
