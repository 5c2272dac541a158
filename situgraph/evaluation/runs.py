"""A run as triples, in ML-Schema: its settings, versions, folds, predictions and scores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version

import pandas as pd

from situgraph.evaluation import measures
from situgraph.kg import times
from situgraph.kg.change import Change
from situgraph.kg.store import Graph
from situgraph.kg.terms import decimal, digest, node, person, text

_SOFTWARE = ("situgraph", "numpy", "scipy", "scikit-learn", "pyoxigraph")
PREDICTION_COLUMNS = ["participant", "start", "actual", "label", "guess", "confidence", "amount"]


@dataclass
class Fold:
    name: str
    trains_on: list[str]
    tests_on: list[str]
    majority: str
    predictions: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=PREDICTION_COLUMNS))
    weights: dict[str, float] = field(default_factory=dict)  # Of each recognizer, where several are fused.


@dataclass
class Run:
    """A run is named by what was asked. Asking the same again replaces it."""

    graph: Graph
    recognizer: str
    model: str
    datasets: Sequence[str]
    task: str
    seed: int
    settings: Mapping[str, str] = field(default_factory=dict)
    by_participant: bool = True
    folds: list[Fold] = field(default_factory=list)

    @property
    def name(self) -> str:
        asked = self.recognizer, self.model, self.task, self.seed, sorted(self.datasets), sorted(self.settings.items())
        return digest(*asked)[:12]

    def check(self) -> None:
        """Validate the folds, before any time is spent on training."""
        self._describe().check()

    def store(self) -> None:
        """Write the predictions, have SPARQL count them, and write the scores."""
        change = self._describe()
        change.drop(iri for (iri,) in self.graph.rows("internal/run-parts", run=self._node()))
        change.commit()
        change = Change(self.graph)
        scores = [self._score(change, number, score) for number, score in enumerate(self._scores())]
        change.amend(self._node(), {"mls:hasOutput": ", ".join(scores)})
        change.mention(node("task", self.task), node("algorithm", self.recognizer))
        change.commit()

    def _node(self, *more: object) -> str:
        return node("run", self.name, *more)

    def _describe(self) -> Change:
        change = Change(self.graph)
        software = ", ".join(f"{name} {version(name)}" for name in _SOFTWARE)
        inputs = [node("dataset", name) for name in self.datasets]
        for key, value in {"model": self.model, "seed": str(self.seed), **self.settings}.items():
            inputs.append(self._node("setting", key))
            parameter = _named(change, "mls:HyperParameter", "setting", key)
            change.put(
                inputs[-1], f"a mls:HyperParameterSetting ; mls:specifiedBy {parameter} ; mls:hasValue {text(value)}"
            )
        change.put(
            self._node(),
            f"a mls:Run ; rdfs:label {text(self.name)} ; sg:datasets {text('+'.join(sorted(self.datasets)))} ; "
            f"mls:realizes {_named(change, 'mls:Algorithm', 'algorithm', self.recognizer)} ; "
            f"mls:achieves {_named(change, 'mls:Task', 'task', self.task)} ; "
            f"mls:executes {_named(change, 'mls:Implementation', 'software', software)} ; "
            f"mls:hasInput {', '.join(inputs)}",
        )
        for number, fold in enumerate(self.folds):
            self._fold(change, self._node("fold", number), fold)
        return change

    def _fold(self, change: Change, iri: str, fold: Fold) -> None:
        change.put(
            iri,
            f"a sg:Fold{', sg:ParticipantFold' * self.by_participant} ; sg:inRun {self._node()} ; "
            f"rdfs:label {text(fold.name)} ; sg:majority {fold.majority}"
            + "".join(f" ; sg:trainsOn {person(name)}" for name in fold.trains_on)
            + "".join(f" ; sg:testsOn {person(name)}" for name in fold.tests_on),
        )
        change.origins[iri] = f"The split {self.task}, fold {fold.name}"
        made = fold.predictions
        change.mention(iri, *made.actual.unique(), *made.label.unique())
        people = {name: person(name) for name in made.participant.unique()}
        change.replace(
            (),
            {
                f"{iri[:-1]}/{number}>": (
                    f"a sg:Prediction ; sg:inFold {iri} ; sg:about {people[one.participant]} ; "
                    f"sg:actual {one.actual} ; sg:predicted {one.label} ; sg:guess {one.guess} ; "
                    f"sg:hasStartTime {start} ; sg:amount {decimal(one.amount)}"
                    + ("" if pd.isna(one.confidence) else f" ; sg:confidence {decimal(one.confidence)}")
                )
                for number, (one, start) in enumerate(zip(made.itertuples(), times.literals(made.start), strict=True))
            },
        )

    def _scores(self) -> list[measures.Score]:
        counts = self.graph.select("internal/confusion", run=self._node()).astype({"amount": float})
        scores = measures.scores(counts, self.graph.subjects("sg:auxiliary"), self.seed)
        if bins := self.graph.rows("internal/calibration", run=self._node()):
            gap, count = (sum(map(float, column)) for column in zip(*bins, strict=True))
            scores.append(measures.Score("calibration-error", gap / count))
        for number, fold in enumerate(self.folds):
            total, iri = sum(fold.weights.values()), self._node("fold", number)
            scores += [measures.Score(f"weight/{name}", one / total, fold=iri) for name, one in fold.weights.items()]
        return scores

    def _score(self, change: Change, number: int, score: measures.Score) -> str:
        scope = "label" if score.label else "fold" if score.fold else "overall"
        facts = {
            "mls:specifiedBy": _named(change, "mls:EvaluationMeasure", "measure", score.measure),
            "mls:hasValue": decimal(score.value, 6),
            "sg:recipe": text("majority" if score.baseline else self.model),
            "sg:scope": text(scope),
            "sg:label": score.label,
            "sg:ofFold": score.fold,
            "sg:lower": score.interval and decimal(score.interval[0], 6),
            "sg:upper": score.interval and decimal(score.interval[1], 6),
        }
        iri = self._node("score", number)
        change.put(iri, "a mls:ModelEvaluation" + "".join(f" ; {key} {term}" for key, term in facts.items() if term))
        return iri


def _named(change: Change, kind: str, folder: str, name: str) -> str:
    change.put(iri := node(folder, name), f"a {kind} ; rdfs:label {text(name)}")
    change.mention(iri)
    return iri
