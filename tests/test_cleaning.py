"""Self-cleaning, on decisions that are made up unless a test names a data set."""

import numpy as np
import pandas as pd
import pytest
from cleaning import measures
from hypothesis import given, settings
from hypothesis import strategies as st
from serving import believed, packets
from support import START, at, intervals, timeline

from situgraph import Study, explanation, simulation
from situgraph.evaluation import timelines
from situgraph.kg import notifications
from situgraph.kg.decisions import Decisions
from situgraph.kg.ontology import ACTIVITY
from situgraph.kg.terms import local_name, sg
from situgraph.kg.timeline import joined
from situgraph.kg.times import SECOND
from situgraph.recognizers import registry
from situgraph.recognizers.cleaning import HORIZON, cleaned
from situgraph.recognizers.inertial.recognizer import InertialActivity
from situgraph.recognizers.unifier import SLOT

# A letter for each slot: the label, its confidence and the alternatives. A capital is sure, and a space is no data.
SAID = {
    "S": ("Sitting", 1.0, ""),
    "W": ("Walking", 1.0, ""),
    "R": ("Running", 1.0, ""),
    "s": ("Sitting", 0.55, "sg:LyingDown 0.450"),
    "l": ("LyingDown", 0.55, "sg:Sitting 0.450"),
    "L": ("LyingDown", 0.9, "sg:Sitting 0.100"),
    "w": ("Walking", 0.9, "sg:Sitting 0.100"),
    ".": ("Unknown", 1.0, "sg:Sitting 1.000"),
}


def made(text, *more):
    rows = [
        ("", "model", sg(SAID[one][0]), SAID[one][1], slot * SLOT, slot * SLOT + SLOT, SAID[one][2])
        for slot, one in enumerate(text)
        if one != " "
    ]
    table = pd.DataFrame([*rows, *more], columns=Decisions._fields)
    return Decisions._make(table[name].to_numpy() for name in table)


def clean(text):
    result = ["."] * len(text)
    for start, end, label in cleaned(made(text), (0, len(text) * SLOT), {}):
        result[start // SLOT : end // SLOT] = local_name(label)[0] * ((end - start) // SLOT)
    return "".join(result)


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        ("SSSwSSS", "SSSSSSS"),
        ("SSSwwwwSSS", "SSSWWWWSSS"),
        ("SSSSSSRSSSSSS", "SSSSSSRSSSSSS"),
        ("SSSwwWWW", "SSSWWWWW"),
        ("SSS...SSS", "SSSSSSSSS"),
        ("SSS....SSS", "SSS....SSS"),
        ("..", ".."),
        ("SSS  SSS", "SSS..SSS"),
        ("SS w SS", "SS.S.SS"),
        ("SS     w     SS", "SS.....W.....SS"),
    ],
    ids=[
        "a doubtful flicker goes",
        "a doubtful bout stays",
        "a single sure slot stays",
        "a change is not delayed",
        "a short rejection is bridged",
        "a longer rejection stays",
        "nothing comes of rejections",
        "no data get no label",
        "a short gap is seen across",
        "nothing beyond the horizon counts",
    ],
)
def test_a_sequence(said, expected):
    assert clean(said) == expected


def test_a_reported_context_keeps_its_times_however_short():
    report = ("", "diary", sg("Eating"), 1.0, 7 * SECOND, 8 * SECOND, None)

    found = cleaned(made("SSSSwSSS", report), (0, 8 * SLOT), {"model": 0.9}, {"diary"})

    assert [(local_name(one.label), one.end / SECOND) for one in found] == [
        ("Sitting", 7),
        ("Eating", 8),
        ("Sitting", 24),
    ]


@settings(deadline=None, derandomize=True, database=None, max_examples=40)
@given(st.text([*SAID, " "], min_size=20, max_size=40).filter(str.strip))
def test_a_slot_depends_only_on_the_decisions_within_the_horizon(text):
    def suits(instants, labels):
        return np.outer(instants % (7 * SLOT) > 2 * SLOT, [label == sg("Sitting") for label in labels])

    everything, apart = made(text), []
    for start in range(0, len(text) * SLOT, SLOT):
        near = everything.where(abs(everything.start - start) <= HORIZON)
        apart += cleaned(near, (start, start + SLOT), {}, suits=suits)

    assert joined(apart) == cleaned(everything, (0, len(text) * SLOT), {}, suits=suits)


@pytest.fixture
def say(monkeypatch):
    """`say(study, text)` ingests motion, on which the recognizer then decides as the letters say."""
    script = {}

    class Scripted(InertialActivity):
        def decide(self, participant, windows, span):
            found = super().decide(participant, windows, span)
            slots = (found.start - int(START.timestamp()) * SECOND) // SLOT
            labels, confidences, others = zip(*(SAID[script[slot]] for slot in slots), strict=True)
            return found.assign(label=list(map(sg, labels)), confidence=confidences, alternatives=others)

    def said(study, text, first=0):
        script.update(enumerate(text, first))
        study.ingest(simulation.motion(at(3 * first), [("Walking", 3 * len(text))]), participant="p01")

    monkeypatch.setitem(registry.known(), Scripted.name, Scripted)
    return said


def test_a_correction_keeps_the_decision_is_explained_and_can_be_turned_off(cli, say):
    with Study("store") as study:
        say(study, "SSSwSSS")
    cli("infer")

    assert "Walking" not in cli("query", "contexts").stdout
    assert cli("query", "decisions").stdout.count("Walking") == 1
    assert (
        "Self-cleaning changed Walking to Sitting, 2024-05-06T09:00:09Z to 2024-05-06T09:00:12Z, "
        "because of the decisions around it."
    ) in cli("explain", "p01").stdout

    cli("infer", "--no-cleaning")
    cli("infer")
    assert "Walking" in cli("query", "contexts").stdout
    assert "Self-cleaning" not in cli("explain", "p01").stdout
    assert cli("validate").exit_code == 0
    cli("infer", "--cleaning")
    assert "Walking" not in cli("query", "contexts").stdout


def test_live_a_label_is_told_at_once_and_its_revision_as_a_correction(cli, say):
    with Study() as apart:
        say(apart, "SSSwwSSS")
    motion = packets(simulation.motion(START, [("Walking", 24)]), rows=150)

    with Study("store") as study, study.serve() as service:

        def events_after(some):
            for packet in some:
                service.send(packet)
                service.drain()
            study.graph.refresh()
            return notifications.read(study.graph, 0, notifications.latest(study.graph))

        assert believed(events_after(motion[:5]), "activity", 15) == ["Sitting"] * 9 + ["Walking"] * 6
        events = events_after(motion[5:])
        assert believed(events, "activity", 24) == ["Sitting"] * 24
        assert "correction" in {one["type"] for one in events}
        assert timeline(study, "activity") == [("Sitting", 0, 24)]

        cli("infer", "--no-cleaning")
        assert ("Walking", 9, 15) in timeline(study, "activity")


def test_the_place_settles_a_doubt_by_the_definitions_in_force_and_overrules_nothing_sure(study, say, write):
    say(study, "l" * 10 + "W" * 6 + "L" * 10)
    study.infer()
    lying = [("LyingDown", 0, 30), ("Walking", 30, 48), ("LyingDown", 48, 78)]
    assert timeline(study, "activity") == lying

    study.ingest(intervals(("location", "Office", 0, 78)), format="contexts")
    study.infer()
    assert timeline(study, "activity") == [("Sitting", 0, 30), *lying[1:]]
    assert "LyingDown to Sitting" in (text := explanation.as_text(study.explain("p01", at(5))))
    assert "because of the place" in text

    nap = """@prefix owl: <http://www.w3.org/2002/07/owl#> . @prefix sg: <https://w3id.org/situgraph/ontology#> .
      sg:Nap a owl:Class ; owl:equivalentClass [ owl:intersectionOf ( sg:HighLevelContext
        [ owl:onProperty sg:hasActivity ; owl:someValuesFrom sg:LyingDown ]
        [ owl:onProperty sg:hasLocation ; owl:someValuesFrom sg:Office ] ) ] ."""
    study.add_ontology(write("nap.ttl", nap))
    assert timeline(study, "activity") == lying


def test_on_hapt_it_halves_the_wrong_time_of_the_published_recipe_and_keeps_the_bouts(study, real):
    files = sorted(real("uci-hapt").rglob("acc_*.txt"))
    study.ingest(*files[::2])
    study.ingest(*files[1::2], dataset="new")

    def scored(model, cleaning):
        study.train("inertial-activity", dataset="uci-hapt", model=model)
        study.infer(cleaning=cleaning)
        pair = timelines.of_pipeline(study.graph, ["new"])
        return measures(*({person: own[ACTIVITY] for person, own in one.items()} for one in pair))

    published, ours = scored("paper", False), scored("default", True)

    assert ours["wrong time"] < published["wrong time"] / 2
    assert ours["spurious"] < published["spurious"] / 5
    assert ours["survive"] >= 0.95
