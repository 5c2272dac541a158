"""An audit as triples: its scores are runs, and each row of its other tables is a finding."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from situgraph.audit.recordings import attributes
from situgraph.evaluation.measures import Score
from situgraph.evaluation.runs import Run
from situgraph.kg.change import Change
from situgraph.kg.store import Graph
from situgraph.kg.terms import decimal, digest, node, person, text

_PROPERTIES = {
    "accuracy": "sg:heldOutAccuracy",
    "activity": "sg:activityName",
    "activity_f1": "sg:activityF1",
    "applied_to": "sg:appliedTo",
    "attribute": "sg:attributeName",
    "balanced_accuracy": "sg:balancedAccuracy",
    "bits": "sg:bits",
    "chance": "sg:chance",
    "device": "sg:device",
    "f1_cost": "sg:f1Cost",
    "far": "sg:farShare",
    "feature": "sg:featureName",
    "features": "sg:featureCount",
    "leakage": "sg:balancedAccuracy",
    "lower": "sg:lower",
    "majority": "sg:majorityShare",
    "p_value": "sg:pValue",
    "people": "sg:peopleCount",
    "position": "sg:rowNumber",
    "predicted": "sg:predictedValue",
    "published_leakage": "sg:statisticsAccuracy",
    "reason": "sg:reason",
    "recordings": "sg:recordingCount",
    "reference": "sg:activityReference",
    "remedy": "sg:remedy",
    "removed": "sg:removedShare",
    "shuffled_rows": "sg:shuffledRowsAccuracy",
    "upper": "sg:upper",
    "verdict": "sg:verdict",
    "warning": "sg:reason",
    "x": "sg:plotX",
    "y": "sg:plotY",
}
_DEVICES = ("phone", "watch")


@dataclass
class _Scored(Run):
    """A run that brings its scores, since it stores no predictions for SPARQL to count."""

    measured: Sequence[Score] = field(default_factory=list)

    def _scores(self) -> list[Score]:
        return list(self.measured)


def basis(graph: Graph, dataset: str) -> str:
    """A digest of what an audit of the data set rests on: its files, its people and their attributes."""
    iri = node("dataset", dataset)
    people = pd.Series([person(name) for (name,) in graph.rows("audit/people", dataset=iri)], dtype=object)
    known = attributes(graph, people).sort_index(axis=1).to_csv()
    return digest(*graph.subjects("sg:inDataset", iri), *people, known)


def nodes(graph: Graph, dataset: str) -> set[str]:
    """An audit with all its findings and runs."""
    audit, algorithms = node("audit", dataset), [node("algorithm", _recognizer(device)) for device in _DEVICES]
    runs = [run for (run,) in graph.rows("audit/runs", dataset=text(dataset), algorithm=algorithms)]
    parts = [part for run in runs for (part,) in graph.rows("internal/run-parts", run=run)]
    return {audit, *graph.subjects("sg:inAudit", audit), *runs, *parts}


class Findings:
    """The stored audit of a data set. Parts of an earlier one are kept only if the data and seed are the same."""

    def __init__(self, graph: Graph, dataset: str, seed: int) -> None:
        self.graph, self.dataset, self.seed = graph, dataset, seed
        self.node = node("audit", dataset)
        now, change = basis(graph, dataset), Change(graph)
        if [graph.value(self.node, key) for key in ("sg:auditBasis", "sg:auditSeed")] != [now, str(seed)]:
            change.drop(nodes(graph, dataset))
        iri = node("dataset", dataset)
        change.put(self.node, f"a sg:Audit ; sg:audits {iri} ; sg:auditBasis {text(now)} ; sg:auditSeed {seed}")
        change.mention(iri)
        change.commit()

    def scores(self, device: str, task: str, attribute: str, model: str, scores: Sequence[Score]) -> None:
        name = f"{task}/{attribute}"
        _Scored(self.graph, _recognizer(device), model, [self.dataset], name, self.seed, measured=scores).store()

    def table(self, kind: str, rows: pd.DataFrame, **scope: str) -> None:
        """Replace the findings of a class that have these values, such as a device."""
        stem = node("audit", self.dataset, kind, digest(*sorted(scope.items())))[:-1] + "/"
        described = {
            f"{stem}{number}>": f"a sg:Finding, sg:{kind} ; sg:inAudit {self.node}{''.join(_facts(row | scope))}"
            for number, row in enumerate(rows.to_dict("records"))
        }
        change = Change(self.graph)
        change.replace([one for one in self.graph.subjects("sg:inAudit", self.node) if one.startswith(stem)], described)
        change.mention(self.node, *map(person, rows.get("participant", ())))
        change.commit()


def _recognizer(device: str) -> str:
    return f"{device}-attributes"


def _facts(row: Mapping[str, object]) -> Iterable[str]:
    for column, value in row.items():
        if column == "participant":
            yield f" ; sg:participant {person(str(value))}"
        elif not (pd.isna(value) or value == ""):
            term = text(value) if isinstance(value, str) else decimal(value, 6) if isinstance(value, float) else value
            yield f" ; {_PROPERTIES[column]} {term}"
