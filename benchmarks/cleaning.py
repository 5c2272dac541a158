"""What self-cleaning does for people who took no part in training.

    python benchmarks/cleaning.py DATA [hapt] [extrasensory] [stress] [speed]

DATA holds the folders uci-hapt, extrasensory, stress-predict and physionet-wearable-stress. The settings were chosen
on the first, third, fifth person and so on, so the others are also scored alone.
"""

import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, f1_score

from situgraph import Study, simulation
from situgraph.evaluation import timelines
from situgraph.kg import decisions, timeline, times
from situgraph.kg.ontology import ACTIVITY, EMOTION, LOCATION, UNKNOWN, Ontology
from situgraph.kg.reasoner import Classifier
from situgraph.kg.timeline import Episode, label_at
from situgraph.kg.times import HOUR, SECOND
from situgraph.kg.windows import Windows
from situgraph.recognizers import registry
from situgraph.recognizers.cleaning import cleaned
from situgraph.recognizers.labelling import Labeller
from situgraph.recognizers.learned import decided
from situgraph.recognizers.models import Model
from situgraph.recognizers.plausibility import Plausibility
from situgraph.recognizers.threads import single_threaded
from situgraph.recognizers.unifier import SLOT, unify


def measures(truth, found):
    """From each person's true and recognized episodes. A change is spurious a slot or more inside a true bout."""
    wrong, total, spurious, survived = 0, 0, 0, []
    for person, bouts in truth.items():
        changes = np.unique([edge for one in found[person] for edge in one[:2]])
        for start, end, label in bouts:
            right = sum(b - a for a, b, own in timeline.within(found[person], (start, end)) if own == label)
            wrong, total = wrong + end - start - right, total + end - start
            spurious += int(((changes >= start + SLOT) & (changes <= end - SLOT)).sum())
            survived += [2 * right > end - start] * (end - start >= 10 * SECOND)
    return {"wrong time": wrong / total, "spurious": spurious, "bouts": len(survived), "survive": np.mean(survived)}


def as_decisions(made):
    made = made.assign(decision="", recognizer="model")
    return decisions.Decisions._make(made[name].to_numpy() for name in decisions.Decisions._fields)


def unseen(study, name, dataset, model):
    """Each person's decisions on their whole recording, by a model that has not learned from them."""
    graph, recognizer = study.graph, registry.named(name, study.graph)
    recipe, annotated = recognizer.recipe(None if model == "shipped" else model), recognizer.annotated([dataset]).table
    whole = [
        Windows.within(graph, person, recognizer.modality, (own.start.min() - HOUR, own.end.max() + HOUR)).full().table
        for person, own in annotated.groupby("participant")
    ]
    examples = recognizer.examples(Windows(graph, pd.concat(whole)), recipe)
    labels = examples.labels(dict(zip(annotated.window, annotated.label, strict=True)))
    learnable = pd.Series(labels).isin(Ontology(graph).categories)
    for person, rows in examples.table.groupby("participant").indices.items():
        others = np.flatnonzero(learnable & (examples.table.participant != person))
        shipped = model == "shipped" and Model.loads(recognizer.shipped())
        fitted = shipped or Model.fit(recipe, examples, labels, others, rows)
        yield person, as_decisions(decided(examples, fitted.predict(examples, rows)))


def with_and_without(study, name, category, dataset, models):
    truth = {person: own[category] for person, own in timelines.annotated(study.graph, [dataset]).items()}
    groups, rows = {"unused in design": dict(list(truth.items())[1::2]), "all": truth}, {}
    for model in models:
        made = dict(unseen(study, name, dataset, model))
        for label in (unify, cleaned):
            found = {person: label(own, (own.start.min(), own.end.max()), {}) for person, own in made.items()}
            rows |= {(group, model, label is cleaned): measures(own, found) for group, own in groups.items()}
    print(pd.DataFrame(rows).T.rename_axis([dataset, "model", "cleaned"]).sort_index().round(3).to_string())


def hapt(study, data):
    study.ingest(data / "uci-hapt")
    with_and_without(study, "inertial-activity", ACTIVITY, "uci-hapt", ["paper", "default", "shipped"])


def stress(study, data):
    study.add_ontology("stress")
    for dataset in ("stress-predict", "physionet-wearable-stress"):
        study.ingest(data / dataset)
        with_and_without(study, "physiological-emotion", EMOTION, dataset, ["default"])


def minutes(study, folder):
    """The rows of ExtraSensory with their reported activity and place, and their features of motion."""
    truth = timelines.annotated(study.graph, ["extrasensory"])
    for path in sorted(folder.rglob("*.csv.gz")):
        table, person = pd.read_csv(path), f"extrasensory-{path.name[:8]}"
        instants = table.timestamp.to_numpy() * SECOND
        # It has one row a minute, so each minute stands for a slot.
        steps = np.cumsum(np.maximum(np.rint(np.diff(table.timestamp, prepend=table.timestamp[0]) / 60), 1))
        yield np.arcsinh(table.filter(regex="^(raw_acc|proc_gyro|watch_acceleration):").copy()).assign(
            person=person,
            start=steps.astype(np.int64) * SLOT,
            actual=label_at(truth[person][ACTIVITY], instants),
            place=label_at(truth[person][LOCATION], instants),
        )


def extrasensory(study, data):
    study.ingest(data / "extrasensory")
    table = pd.concat(minutes(study, data / "extrasensory"), ignore_index=True)
    features, ontology = table.filter(like=":"), Ontology(study.graph)
    scored = (table.actual != UNKNOWN) & (table.groupby("actual").actual.transform("size") >= 100)
    plausibility, parts = Plausibility(ontology, Classifier(ontology).classify), []
    for person, own in table[["person", "start", "actual", "place"]].groupby("person"):
        train = scored & (table.person != person)
        standard = ((features - features[train].mean()) / features[train].std()).fillna(0).clip(-4, 4).astype("f4")
        model = LogisticRegression(C=0.01, tol=1e-3).fit(standard[train], table.actual[train])
        chances, starts = model.predict_proba(standard.loc[own.index]), own.start.to_numpy()
        best, names = chances.argmax(axis=1), model.classes_.tolist()
        others = decisions.alternatives(names, chances, best)
        made = own.assign(end=starts + SLOT, label=model.classes_[best], confidence=chances.max(1), alternatives=others)
        made, span = as_decisions(made), (starts[0], starts[-1] + SLOT)
        found = {"uncleaned": unify(made, span, {}), "smoothed": cleaned(made, span, {})}
        # The shifted places are a control: they favour the same activities as often, at the wrong times.
        for name, where in (("with the place", own.place), ("with shifted places", np.roll(own.place, len(own) // 3))):
            places = [Episode(start, start + SLOT, one) for start, one in zip(starts, where, strict=True)]
            found[name] = cleaned(made, span, {}, suits=partial(plausibility.suits, places))
        parts.append(own[["person", "actual"]].assign(**{name: label_at(one, starts) for name, one in found.items()}))
    made = pd.concat(parts)[scored]
    people = made.person.unique()
    for group, own in (("all", made), ("unused in design", made[made.person.isin(people[1::2])])):
        for name in found:
            right, f1 = own[name] == own.actual, f1_score(own.actual, own[name], average="macro")
            balanced = balanced_accuracy_score(own.actual, own[name])
            print(f"{group}, {len(own)} minutes, {name}: {right.mean():.3f}, balanced {balanced:.3f}, F1 {f1:.3f}")
    gain = (made["with the place"] == made.actual) * 1 - (made.smoothed == made.actual)
    print("What the place adds to each person's accuracy:", gain.groupby(made.person).mean().round(3).tolist())


def speed(study, data):
    """On six simulated hours, with the shipped model and a reported place."""
    start = pd.Timestamp("2024-05-06 09:00", tz="UTC")
    study.ingest(simulation.motion(start, [("Sitting", 200), ("Walking", 100)] * 72), participant="p01")
    study.ingest(simulation.intervals(start, "location", [("Home", 6 * 3600)]), format="contexts", participant="p01")
    study.infer()
    ontology, first = Ontology(study.graph), times.instant(start, "UTC")
    labeller, spans = Labeller(ontology, Classifier(ontology).classify), {"6 h": (first, first + 6 * HOUR)}
    spans["a slot"] = (first + 600 * SECOND, first + 603 * SECOND)
    for (name, span), repeats in zip(spans.items(), (3, 300), strict=True):
        for labeller.cleans in (False, True):
            before = time.process_time()
            for _ in range(repeats):
                labeller.episodes("p01", labeller.affected("p01", span))
            print(f"{name}, cleaned {labeller.cleans}: {(time.process_time() - before) / repeats * 1000:.1f} ms of CPU")


if __name__ == "__main__":
    for part in (hapt, extrasensory, stress, speed):
        if part.__name__ in sys.argv[2:] or not sys.argv[2:]:
            with Study() as study, single_threaded():
                part(study, Path(sys.argv[1]))
