import csv
import shutil

import pytest
from support import intervals, timeline

from situgraph import Study, ontologies
from situgraph.kg import reasoner
from situgraph.kg.errors import OntologyError
from situgraph.kg.ontology import Ontology
from situgraph.kg.terms import local_name, sg


def classes(study, *combinations):
    closed = [tuple(sg(name) if name else None for name in one) for one in combinations]
    answers = reasoner.Classifier(Ontology(study.graph)).classify(closed)
    return [local_name(answers[one]) for one in closed]


@pytest.fixture
def edit_definitions(tmp_path, monkeypatch):
    folder = shutil.copytree(ontologies.FOLDER, tmp_path / "ontologies")
    monkeypatch.setattr(ontologies, "FOLDER", folder)

    def edit(change):
        before = (folder / "context.ttl").read_text()
        assert change(before) != before
        (folder / "context.ttl").write_text(change(before))

    return edit


def test_every_row_of_the_published_truth_table(study, shared):
    with (shared / "specs" / "high-level-truth-table.csv").open() as file:
        rows = list(csv.reader(file))[1:]

    assert len(rows) == 1377
    assert classes(study, *(row[:3] for row in rows)) == [row[3] or "Unidentified" for row in rows]


def test_the_ontology_has_the_published_labels(study):
    counts = study.query("labels").query("label != 'Unidentified'").category.value_counts().to_dict()

    assert counts == {"activity": 16, "location": 8, "emotion": 8, "high-level": 9}


def test_an_absent_part_differs_from_an_unsuitable_one(study):
    expected = {
        ("Sitting", "Office", ""): "OfficeWork",
        ("Sitting", "Office", "Sadness"): "Inactivity",
        ("Sitting", "", ""): "Inactivity",
        ("Sitting", "Mall", ""): "Inactivity",
        ("Sitting", "Mall", "Happiness"): "Amusement",
        ("Running", "Gym", ""): "Exercising",
        ("Running", "Gym", "Anger"): "Unidentified",
        ("", "Home", ""): "Unidentified",
    }

    assert classes(study, *expected) == list(expected.values())


def test_an_answer_is_kept_in_the_graph_and_not_asked_again(study, monkeypatch):
    classes(study, ("LyingDown", "Home", ""))
    monkeypatch.setattr(reasoner, "reason", None)

    assert classes(study, ("LyingDown", "Home", "")) == ["Sleeping"]


def test_editing_the_turtle_file_reclassifies_a_stored_study(study, edit_definitions):
    study.ingest(intervals(("activity", "LyingDown", 0, 60), ("location", "Yard", 0, 60)), format="contexts")
    study.infer()
    assert timeline(study, "high-level") == [("Inactivity", 0, 60)]

    edit_definitions(lambda turtle: turtle.replace("ValuesFrom sg:Home ]", "ValuesFrom sg:Yard ]", 2))
    study.infer()

    assert timeline(study, "high-level") == [("Sleeping", 0, 60)]


def test_a_room_under_home_leaves_plain_home_as_it_was(edit_definitions):
    edit_definitions(lambda turtle: turtle + "sg:Kitchen a owl:Class ; rdfs:subClassOf sg:Home .")

    found = classes(Study(), ("Sitting", "Home", ""), ("Standing", "Kitchen", ""))

    assert found == ["Inactivity", "HouseWork"]


def test_definitions_that_contradict_each_other_are_named(edit_definitions):
    edit_definitions(lambda turtle: turtle + "sg:Sleeping rdfs:subClassOf sg:OfficeWork .")

    with pytest.raises(OntologyError, match="LyingDown, Home, no emotion"):
        classes(Study(), ("LyingDown", "Home", ""))


def test_an_import_is_never_fetched(edit_definitions, listener):
    edit_definitions(lambda turtle: turtle + f"<https://w3id.org/situgraph/ontology> owl:imports <{listener.url}> .")

    assert classes(Study(), ("LyingDown", "Home", "")) == ["Sleeping"]
    assert listener.requests == []


def test_the_reasoner_needs_no_java_of_the_user(study, monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.delenv("JAVA_HOME", raising=False)

    assert classes(study, ("Eating", "Home", "")) == ["HavingMeal"]
