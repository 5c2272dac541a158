"""Emotions and places from several recognizers at their own rates. All decisions here are simulated."""

import numpy as np
import pandas as pd
import pytest
from support import intervals, timeline
from test_physiology import wristband

from situgraph import Study
from situgraph.kg import decisions
from situgraph.kg.ontology import EMOTION, LOCATION, Ontology
from situgraph.kg.terms import sg
from situgraph.kg.timeline import label_at
from situgraph.kg.times import SECOND
from situgraph.recognizers.classifiers.base import softmax
from situgraph.recognizers.fusion import reconciled
from situgraph.recognizers.unifier import elect, tally

SECONDS = 36_000
MOODS = ["Anger", "Happiness", "Neutral", "Sadness"]
PLACES = ["Gym", "Home", "Office"]
# Each member's seconds between decisions, its labels, and how clearly it sees the true one.
MEMBERS = {
    EMOTION: {"voice": (3, MOODS, 2.0), "face": (3, [*MOODS, "Fear"], 1.5), "band": (30, ["Neutral", "Stress"], 1.0)},
    LOCATION: {"gps": (60, PLACES, 2.5), "wifi": (6, PLACES, 2.0), "camera": (30, PLACES, 1.0)},
}


@pytest.fixture(scope="module")
def ontology():
    with Study() as study:
        yield Ontology(study.graph)


def member(name, truth, pace, labels, clarity, random):
    """Calibrated decisions and their accuracy. A label that it does not know looks Neutral to it."""
    labels, starts = np.array([sg(one) for one in labels], dtype=object), np.arange(0, SECONDS, pace)
    seen = np.where(np.isin(truth[starts], labels), truth[starts], sg("Neutral"))[:, None] == labels
    chances = softmax(clarity * (clarity * seen + random.normal(size=seen.shape)))
    best = chances.argmax(axis=1)
    table = pd.DataFrame({"recognizer": name, "label": labels[best], "confidence": chances.max(axis=1)})
    others = decisions.alternatives(labels.tolist(), chances, best)
    table = table.assign(start=starts * SECOND, end=(starts + pace) * SECOND, alternatives=others)
    return table, seen[np.arange(len(best)), best].mean()


@pytest.mark.parametrize("trouble", ["none", "noisy", "silent"])
@pytest.mark.parametrize(("category", "troubled"), [(kind, name) for kind in MEMBERS for name in MEMBERS[kind]])
def test_the_fusion_is_no_worse_than_its_best_member(ontology, category, troubled, trouble):
    random, members = np.random.default_rng(0), MEMBERS[category]
    names = [*MOODS, "Stress", "Neutral", "Neutral"] if category == EMOTION else PLACES
    truth = np.array([sg(one) for one in random.choice(names, SECONDS // 120)], dtype=object).repeat(120)
    made, weights = {}, {}
    for name, (pace, labels, clarity) in members.items():
        clarity = 0.2 if (name, trouble) == (troubled, "noisy") else clarity
        made[name], weights[name] = member(name, truth, pace, labels, clarity, random)
    if trouble == "silent":
        made[troubled] = made[troubled][made[troubled].start % (1000 * SECOND) < 200 * SECOND]
    known = {name: set(map(sg, labels)) for name, (_, labels, _) in members.items()}

    def accuracy(*tables):
        counted = reconciled(tally(pd.concat(tables)), category, ontology, known)
        return (label_at(elect(counted, (0, SECONDS * SECOND), weights), np.arange(SECONDS) * SECOND) == truth).mean()

    assert accuracy(*made.values()) >= max(map(accuracy, made.values()))


def test_a_calm_wristband_does_not_overrule_an_angry_voice(ontology):
    rows = [("voice", sg("Anger"), 0.9, "sg:Neutral 0.050"), ("band", sg("Neutral"), 0.9, "sg:Stress 0.100")]
    table = pd.DataFrame(rows, columns=["recognizer", "label", "confidence", "alternatives"])
    counted, span = tally(table.assign(start=0, end=3 * SECOND)), (0, 3 * SECOND)
    known = {"voice": set(map(sg, MOODS)), "band": {sg("Neutral"), sg("Stress")}}

    assert elect(counted, span, {})[0].label == sg("Neutral")
    assert elect(reconciled(counted, EMOTION, ontology, known), span, {})[0].label == sg("Anger")


def test_the_shipped_wristband_gives_way_to_a_doubtful_report_of_what_it_never_learned(study):
    study.add_ontology("stress")
    study.ingest(wristband(8, stressed=(9, 9)), participant="p01")
    study.ingest(intervals(("emotion", "Anger", 301, 320)).assign(confidence=0.02), format="contexts")

    study.infer()

    assert ("Anger", 301, 320) in timeline(study, "emotion")
