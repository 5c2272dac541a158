"""A cell as a run in the graph, and its scores: means over a task's tests and over seeds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from situgraph.evaluation import measures
from situgraph.evaluation.runs import Fold, Run
from situgraph.kg.change import Change
from situgraph.kg.terms import digest, person, sg, text
from situgraph.longitudinal.cells import Chances
from situgraph.longitudinal.tasks import OVERLAPPING, Folds
from situgraph.recognizers.behaviour.windows import Values

PUBLISHED_PAIRS = "balanced-accuracy-published-pairs"
_LABELS = {True: sg("Positive"), False: sg("Negative")}


@dataclass
class Cell(Run):
    """A method on a task. Other data, seeds or code replace it, so the table never holds a cell twice."""

    split: Folds = field(kw_only=True)
    seeds: Sequence[int] = field(kw_only=True)
    table: pd.DataFrame = field(kw_only=True)

    @property
    def name(self) -> str:
        return digest(self.recognizer, self.model, self.task, sorted(self.datasets))[:12]

    def is_finished(self) -> bool:
        stored = self.graph.values([self._node("setting", key) for key in self.settings], "mls:hasValue")
        return bool(self.graph.facts(self._node(), "mls:hasOutput")) and stored == list(self.settings.values())

    def finish(self, chances: Chances) -> None:
        self._made: dict[str, pd.DataFrame] = {}
        for sides in self.split.sides:
            train, test = self.table.iloc[sides.train], self.table.iloc[sides.test]
            for seed in self.seeds:
                name = f"{sides.name}, seed {seed}"
                people = list(train.participant.unique()), list(test.participant.unique())
                self.folds.append(Fold(name, *people, _LABELS[bool(train.positive.mean() > 0.5)]))
                self._made[name] = test.assign(chance=chances[sides.name, seed], group=sides.group, seed=seed)
        self.store()
        self.folds, self._made = [], {}

    def _fold(self, change: Change, iri: str, fold: Fold) -> None:
        """A prediction counts all of a person's samples with one outcome. One for each would be five times as many."""
        super()._fold(change, iri, fold)
        change.mention(*_LABELS.values())
        made, outcomes = self._made[fold.name], dict[tuple[str, bool, bool], list[str]]()
        dates = np.datetime_as_string(made.day.to_numpy().astype("M8[D]"))
        for name, actual, date, chance in zip(made.participant, made.positive, dates, made.chance, strict=True):
            outcomes.setdefault((name, actual, chance > 0.5), []).append(f"{date} {chance:.4f}")
        descriptions = {
            f"{iri[:-1]}/{number}>": (
                f"a sg:Prediction ; sg:inFold {iri} ; sg:about {person(name)} ; sg:actual {_LABELS[actual]} ; "
                f"sg:predicted {_LABELS[said]} ; sg:guess {_LABELS[said]} ; sg:amount {len(samples)} ; "
                f"sg:chances {text(' '.join(samples))}"
            )
            for number, ((name, actual, said), samples) in enumerate(outcomes.items())
        }
        change.replace((), descriptions)

    def _scores(self) -> list[measures.Score]:
        groups = list(dict.fromkeys(one.group for one in self.split.sides))
        places = {
            self._node("fold", number): (groups.index(made.group.iloc[0]), self.seeds.index(made.seed.iloc[0]))
            for number, made in enumerate(self._made.values())
        }
        counts = self.graph.select("internal/confusion", run=self._node()).astype({"amount": float})
        found = resampled_measures(counts, places, self.seed)
        scores = [over_seeds(measure, values, self.seed) for measure, values in found.items()]
        accuracies = found["balanced-accuracy"]
        if self.split.task == OVERLAPPING:
            firsts = {one.train.tobytes(): groups.index(one.group) for one in reversed(self.split.sides)}
            scores.append(over_seeds(PUBLISHED_PAIRS, accuracies[:, sorted(firsts.values())], self.seed))
        tests = pd.concat(self._made.values()).groupby(["group", "seed"])
        scores.append(measures.Score("roc-auc", np.mean([roc_auc_score(one.positive, one.chance) for _, one in tests])))
        if len(groups) == len(self.split.sides):
            for iri, (group, seed) in places.items():
                scores.append(replace(measures._score("balanced-accuracy", accuracies[:, group, seed]), fold=iri))
        return scores


def resampled_measures(counts: pd.DataFrame, places: Mapping[str, tuple[int, int]], seed: int) -> dict[str, Values]:
    """Each measure in the shape (resamplings, groups, seeds), as observed first. `places` is each fold's in that."""
    group, run = np.array([places[fold] for fold in counts.fold]).T
    shape = group.max() + 1, run.max() + 1, 2, 2
    actual, said = (counts[name].eq(_LABELS[True]).to_numpy(int) for name in ("actual", "predicted"))
    cell = np.ravel_multi_index((group, run, actual, said), shape)
    totals = measures._resampled(counts, cell[:, None] == np.arange(np.prod(shape)), seed).reshape(-1, *shape)
    (tn, fp), (fn, tp) = totals.transpose(3, 4, 0, 1, 2)
    with np.errstate(invalid="ignore"):
        f1 = 2 * tp / (2 * tp + fp + fn), 2 * tn / (2 * tn + fp + fn)
        return {
            "balanced-accuracy": (tp / (tp + fn) + tn / (tn + fp)) / 2,
            "accuracy": (tp + tn) / (tp + tn + fp + fn),
            "f1": f1[0],
            "macro-f1": (f1[0] + f1[1]) / 2,
            # A constant answer correlates with nothing.
            "mcc": np.nan_to_num((tp * tn - fp * fn) / np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))),
        }


def over_seeds(measure: str, values: Values, seed: int) -> measures.Score:
    """Each resampling of the people also draws its seeds anew. One that leaves a test with one label skips it."""
    each = np.ma.masked_invalid(values).mean(axis=1).filled(np.nan)
    drawn = np.random.default_rng(seed).integers(each.shape[1], size=each.shape)
    drawn[0] = np.arange(each.shape[1])
    return measures._score(measure, np.take_along_axis(each, drawn, axis=1).mean(axis=1))
