"""Selections and erasure: nothing of a person may be where it should not."""

import shutil
import subprocess
import sys
from io import BytesIO

import pandas as pd
import pyoxigraph as ox
import pytest
from support import LESSON, START, count, intervals, timeline

from situgraph import SitugraphError, Study, simulation
from situgraph.kg import exchange
from situgraph.kg.change import Change
from situgraph.kg.terms import node, person

GONE = "Zq7Xv9Kw"
SECRET = "Jy4Hb8Qm2Tc6"
DAY = 86_400


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("forget")
    people = [GONE, "ana", "ben"]
    table = pd.DataFrame({"participant": people, "diagnosis": [SECRET, "none", "none"], "timezone": "Asia/Tokyo"})
    table.to_csv(folder / f"{GONE}-and-others.csv", index=False)
    rows = [
        ("location", "Home", 0, 200),
        ("location", "Office", DAY, DAY + 60),
        ("location", "Gym", 2 * DAY, 2 * DAY + 9),
    ]
    pd.concat(intervals(*rows, participant=name) for name in people).to_csv(folder / f"where-{GONE}.csv", index=False)
    with Study(folder / "store") as study:
        study.ingest(folder / f"{GONE}-and-others.csv", format="participants")
        study.ingest(folder / f"where-{GONE}.csv", format="contexts")
        for seed, name in enumerate(people):
            study.ingest(simulation.motion(START, LESSON, seed), device="phone", participant=name, dataset="lesson")
            labels = simulation.intervals(START, "activity", LESSON)
            study.ingest(labels, format="annotations", participant=name, dataset="lesson")
        study.ingest(intervals(("emotion", "Fear", 0, 9), participant=GONE), format="contexts", dataset=f"{GONE}-diary")
        study.train("inertial-activity", dataset="lesson", model="paper")
        study.evaluate("inertial-activity", dataset="lesson", model="paper")
        study.infer()
    return folder / "store"


@pytest.fixture
def folder(original, tmp_path):
    return shutil.copytree(original, tmp_path / "store")


def on_disk(folder, word):
    """The files that hold a word. Blocks are compressed, so a word of random letters is also sought by its halves."""
    parts = [part.encode() for part in (word[:6], word[-6:])]
    return [path for path in folder.rglob("*") if path.is_file() and any(part in path.read_bytes() for part in parts)]


def exported(study, **selection):
    study.export(content := BytesIO(), **selection)
    return content.getvalue().decode()


def test_nothing_of_a_forgotten_person_is_left_in_the_graph_or_on_disk(folder):
    with Study(folder) as study:
        graph, ana = study.graph, exported(study, participants="ana", kinds=["windows", "contexts"])
        (folder / "snapshots").mkdir()
        graph.store.backup(folder / "snapshots" / "1")
        files = set(folder.rglob("*.sst"))
        assert on_disk(folder, GONE) and on_disk(folder, SECRET)

        counts = study.forget(GONE)

        assert (counts["deleted models"], counts["evaluations"]) == (1, 1)
        assert on_disk(folder, GONE) == on_disk(folder, SECRET) == []
        # Whatever compression hides, no file that was written while they were there remains.
        assert not any(path.exists() for path in files)
        assert GONE not in exported(study)
        assert count(study, "?model sg:parameters ?samples") == count(study, "?prediction a sg:Prediction") == 0
        assert study.graph is graph and study.validate().empty
        assert sorted(exported(study, participants="ana", kinds=["windows", "contexts"]).split()) == sorted(ana.split())
        study.infer()
        assert study.validate().empty and timeline(study, "activity", "ana")
    with Study(folder) as study:
        assert study.query("participants").participant.tolist() == ["ana", "ben"]


def test_a_model_of_averages_is_marked_and_a_run_without_them_is_kept(folder):
    split = 'SELECT * { VALUES (?participant ?role) { ("ana" "train") ("ben" "test") } }'
    with Study(folder) as study:
        study.train("inertial-activity", dataset="lesson")
        kept = study.evaluate("inertial-activity", dataset="lesson", model="paper", split=split).scores
        study.forget(GONE)

        assert count(study, "?recognizer sg:currentModel [ sg:trainedOnForgotten true ; sg:parameters ?learned ]") == 1
        pd.testing.assert_frame_equal(study.query("scores"), kept)
        assert study.validate().empty


@pytest.mark.parametrize("step", ["_sweep", "_mark", "_mark:after"])
def test_a_killed_forget_leaves_a_whole_store_and_the_next_finishes(folder, cli, step):
    script = f"""if True:
        import os
        from situgraph import Study
        from situgraph.kg import store
        study, real = Study({str(folder)!r}), store._mark
        def killed(*arguments):
            if {step.endswith("after")}:
                real(*arguments)
            os._exit(9)
        store.{step.partition(":")[0]} = killed
        study.forget({GONE!r})"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    with Study(shutil.copytree(folder, folder.with_name("look"))) as study:
        assert len(study.query("participants")) == (2 if step.endswith("after") else 3)
        assert study.validate().empty

    assert cli("forget", GONE, "--yes").exit_code == 0
    assert on_disk(folder, GONE) == []
    assert len(list(folder.glob("oxigraph*"))) == 1


def test_places_stay_out_of_other_kinds_and_go_with_their_owner(study):
    for name, latitude in ((GONE, 48.123456), ("ana", 52.5)):
        spot = {"latitude": latitude, "longitude": 13.4}
        study.ingest(pd.DataFrame({"time": pd.date_range(START, periods=30, freq="min"), **spot}), participant=name)
        study.ingest(pd.DataFrame([{"participant": name, "label": "Home", **spot, "radius_m": 50}]), format="places")
    study.infer()
    study.discover_places()
    assert "48.123456" in exported(study, kinds="places")
    assert "48.123456" not in exported(study, kinds=["decisions", "contexts"])

    study.forget(GONE)

    assert not any(word in exported(study) for word in ("48.123456", GONE))
    assert count(study, "?map a sg:Model") == 1 and study.validate().empty


def test_an_audit_of_their_data_set_goes_and_a_dated_record_is_selected_by_its_date(study):
    study.ingest(pd.DataFrame({"participant": [GONE, "ana"]}), format="participants")
    change, audit = Change(study.graph), node("audit", "study")
    change.put(audit, f"a sg:Audit ; sg:audits {node('dataset', 'study')}")
    change.put(node("point", 1), f"a sg:Finding ; sg:inAudit {audit}")
    change.put(node("note", 1), f'sg:participant {person("ana")} ; sg:date "2024-05-06"^^xsd:date')
    change.mention(node("dataset", "study"))
    change.commit()

    assert "note/1" in exported(study, until="2024-05-06") and "note/1" not in exported(study, since="2024-05-07")
    assert study.forget(GONE)["audits"] == 1
    assert count(study, "?finding a sg:Finding") == 0


def test_forget_asks_first_and_knows_its_people(folder, cli):
    assert cli("forget", GONE).exit_code == 1
    assert "no participant 'anna'" in cli("forget", "anna", "--yes").output
    assert GONE in cli("query", "participants").stdout


def test_a_study_in_memory_forgets_and_names_texts_that_it_cannot_erase(study, caplog):
    study.ingest(pd.DataFrame({"participant": ["p01", "p01-b"], "partner": ["p02", "p01"]}), format="participants")
    study.forget("p01")

    assert study.query("participants").participant.tolist() == ["p01-b"]
    assert "participant/p01-b" in caplog.text


@pytest.mark.parametrize("format", exchange.FORMATS)
def test_one_person_is_exported_without_the_others_and_validates(original, format):
    with Study(original) as study:
        content = exported(study, participants="ana", format=format)

    assert not any(word in content for word in (GONE, SECRET, "participant/ben", '"ben"'))
    quads = list(ox.parse(content, exchange.FORMATS[format]))
    assert not any(quad.predicate.value.endswith("#parameters") for quad in quads)
    assert "participant/ana" in content and exchange.validate(quads) == []


@pytest.mark.parametrize("kinds", [(), ["contexts"], ["windows"], ["decisions"], ["annotations"], ["Sleeping"]])
def test_a_selection_can_be_ingested_and_inferred(original, study, tmp_path, kinds):
    with Study(original) as whole:
        whole.export(tmp_path / "ana.nq", participants="ana", kinds=kinds)
        expected = timeline(whole, "location", "ana")
    study.ingest(tmp_path / "ana.nq")

    assert bool(count(study, "?window a sg:MotionWindow")) == (kinds in ((), ["windows"]))
    assert bool(count(study, "?person attribute:diagnosis ?value")) == (not kinds)
    if kinds in ((), ["contexts"]):
        study.infer()
        assert timeline(study, "location", "ana") == expected
    assert study.validate().empty


def test_a_span_is_in_local_days_or_instants(original, study, tmp_path):
    with Study(original) as whole:
        whole.export(tmp_path / "day.trig", since="2024-05-07", until="2024-05-07")
        early = whole.export(kinds="contexts", until="2024-05-07T09:00Z")
    assert {str(row[0]) for row in early.query("SELECT ?name { [] a sg:Location ; sg:label/rdfs:label ?name }")} == {
        "Home"
    }
    study.ingest(tmp_path / "day.trig")

    assert timeline(study, "location", "ben") == [("Office", DAY, DAY + 60)]


@pytest.mark.parametrize("format", exchange.FORMATS)
def test_a_construct_result_is_exported(original, format):
    with Study(original) as study:
        content = exported(study, query="CONSTRUCT WHERE { ?person a sg:User }", format=format)

    assert len(list(ox.parse(content, exchange.FORMATS[format]))) == 3


@pytest.mark.parametrize(
    "wrong",
    [
        {"participants": "anna"},
        {"kinds": "context"},
        {"since": "2024-05-06T09:00"},
        {"since": "2024-05-07", "until": "2024-05-06"},
        {"query": "SELECT * { ?s ?p ?o }"},
        {"query": "CONSTRUCT WHERE { ?s ?p ?o }", "participants": "ana"},
    ],
)
def test_a_wrong_selection_writes_nothing(original, tmp_path, wrong):
    with Study(original) as study, pytest.raises(SitugraphError):
        study.export(tmp_path / "out.nq", **wrong)

    assert list(tmp_path.iterdir()) == []
