import csv
import json

import pytest
import rdflib
from everyday import measure
from support import count, intervals, snapshot, timeline

from situgraph import SitugraphError, Study
from situgraph.kg import reasoner
from situgraph.kg.ontology import Ontology
from situgraph.kg.terms import local_name, sg

HOUR = 3600
PREFIXES = """
@prefix : <https://example.org/study#> . @prefix sg: <https://w3id.org/situgraph/ontology#> .
@prefix owl: <http://www.w3.org/2002/07/owl#> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix sh: <http://www.w3.org/ns/shacl#> .
"""
KITCHEN = ":Kitchen a owl:Class ; rdfs:subClassOf sg:Home ."


def defined(name, **parts):
    some = " ".join(f"[ owl:onProperty sg:has{part} ; owl:someValuesFrom {label} ]" for part, label in parts.items())
    return f":{name} a owl:Class ; owl:equivalentClass [ owl:intersectionOf ( sg:HighLevelContext {some} ) ] .\n"


RELAXING = defined("Relaxing", Activity="sg:Sitting", Location="sg:Home")


@pytest.fixture
def module(write):
    return lambda content, name="mine.ttl": write(name, PREFIXES + content)


def live(study, *rows):
    study.ingest(intervals(*rows), format="contexts")
    study.infer()


def classes(study):
    return [label for label, *_ in timeline(study, "high-level")]


def test_a_new_class_wins_over_inactivity_and_removing_it_undoes_that(study, module):
    live(study, ("activity", "Sitting", 0, 2 * HOUR), ("location", "Home", 0, HOUR))
    before, contexts = snapshot(study), study.query("contexts")
    versions = "SELECT DISTINCT ?v { [] a sg:HighLevelContext ; sg:combination/sg:ontologyVersion ?v }"
    original = study.query(versions).v.tolist()

    preview = study.add_ontology(module(RELAXING), dry_run=True)
    assert preview.changes.values.tolist() == [["Inactivity", "Relaxing", 1, 1.0]]
    assert snapshot(study) == before

    outcome = study.add_ontology(module(RELAXING))
    assert (classes(study), outcome.added) == (["Relaxing", "Inactivity"], ["Relaxing"])
    assert study.query(versions).v.tolist() == [outcome.version] != original
    assert study.validate().empty

    assert study.remove_ontology("mine").changes.values.tolist() == [["Relaxing", "Inactivity", 1, 1.0]]
    assert study.query("contexts").equals(contexts)
    assert study.query(versions).v.tolist() == original
    assert "Relaxing" not in study.query("labels").label.tolist()


def test_a_room_classifies_as_its_home_and_falls_back_to_it_when_removed(study, module):
    cooking = defined("Cooking", Activity="sg:Standing", Location=":Kitchen")
    rooms = rdflib.Graph().parse(data=PREFIXES + KITCHEN + cooking).serialize(format="xml")
    path = module("", "rooms.owl")
    path.write_text(rooms)

    (overlap,) = study.add_ontology(path).overlaps
    assert overlap.classes == ["Cooking", "HouseWork"]
    assert overlap.example.startswith("Standing, Kitchen")
    live(
        study,
        *(("activity", label, 10 * n, 10 * n + 10) for n, label in enumerate(["Sitting", "LyingDown", "Standing"])),
        ("location", "Home", 0, 10),
        ("location", "Kitchen", 10, 30),
    )
    assert classes(study) == ["Inactivity", "Sleeping", "Cooking"]
    assert count(study, "?context a sg:Home") == 2

    study.remove_ontology(path)
    assert classes(study) == ["Inactivity", "Sleeping", "HouseWork"]
    assert timeline(study, "location") == [("Home", 0, 30)]
    assert study.validate().empty


def test_a_context_splits_by_the_local_clock_only_where_its_class_changes(study, module):
    nap = defined("Nap", Activity="sg:LyingDown", Location="sg:Home", DayPart="sg:Afternoon", DayType="sg:Weekday")
    rows = intervals(("activity", "LyingDown", 0, 20 * HOUR), ("location", "Home", 0, 20 * HOUR))
    study.ingest(rows, format="contexts", timezone="Europe/Berlin")  # From 11:00 on a Monday.
    study.infer()

    study.add_ontology(module(nap))

    assert timeline(study, "high-level") == [
        ("Sleeping", 0, HOUR),
        ("Nap", HOUR, 7 * HOUR),
        ("Sleeping", 7 * HOUR, 20 * HOUR),
    ]
    assert study.explain("p01", "2024-05-06 13:00")["time"] == ["Afternoon", "Weekday"]
    study.remove_ontology("mine")
    assert timeline(study, "high-level") == [("Sleeping", 0, 20 * HOUR)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (":Both rdfs:subClassOf sg:Home, sg:Office .", "Nothing could ever be Both"),
        (defined("Typo", Activity="sg:Siting"), "Did you mean .*Sitting"),
        (defined("Long", Duration=":Hour"), "Long depends on hasDuration"),
        (":Loose a owl:Class ; rdfs:subClassOf :Other .", "in no category"),
        (RELAXING.replace("owl:equivalentClass", "rdfs:subClassOf"), "owl:equivalentClass"),
        (RELAXING.replace(":Relaxing", "sg:Sleeping"), "Sleeping would get a second meaning"),
        (":S a sh:NodeShape ; sh:targetClass sg:User ; sh:sparql [ sh:select 'x' ] .", "sh:s.* cannot be honoured"),
        ("", "would add nothing"),
        (":Broken a owl:Class", "not valid Turtle"),
    ],
)
def test_what_cannot_be_honoured_is_refused(study, module, content, cause):
    before = snapshot(study)

    with pytest.raises(SitugraphError, match=cause):
        study.add_ontology(module(content))
    assert snapshot(study) == before


def test_an_import_is_not_fetched_and_a_needed_extension_stays(study, module, listener):
    study.add_ontology(module(f"<https://example.org/study> owl:imports <{listener.url}> . {KITCHEN}", "rooms.ttl"))
    study.add_ontology(module(defined("Dining", Activity="sg:Sitting", Location=":Kitchen")))

    with pytest.raises(SitugraphError, match="mine builds on rooms"):
        study.remove_ontology("rooms")
    assert listener.requests == []


def test_added_shapes_hold_for_what_is_stored_and_for_every_write(study, module, write):
    adults = module(
        ":Adult a sh:NodeShape ; sh:targetClass sg:User ; sh:property [ sh:path <urn:situgraph:attribute/age> ; "
        "sh:minInclusive 18 ; sh:message 'only adults take part' ] ."
    )
    minor = write("people.csv", "participant,age\np01,17\n")
    study.add_ontology(adults)

    with pytest.raises(SitugraphError, match="only adults take part"):
        study.ingest(minor, format="participants")
    study.remove_ontology("mine")
    study.ingest(minor, format="participants")
    with pytest.raises(SitugraphError, match=r"stored graph breaks.*only adults"):
        study.add_ontology(adults)


def test_the_commands_explain_a_context_and_list_the_gaps(cli, write):
    rows = intervals(("activity", "Sitting", 0, 60), ("activity", "Walking", 60, 1860), ("location", "Office", 0, 60))
    cli("ingest", write("diary.csv", rows.to_csv(index=False)), "--format", "contexts")
    cli("infer")

    work = cli("explain", "p01", "2024-05-06T09:00:30").stdout
    assert all(part in work for part in ("OfficeWork", "the location is Office", "reported-activity", "diary.csv"))
    walk = json.loads(cli("explain", "p01", "--format", "json").stdout)
    assert walk["label"] == "Unidentified"
    assert {one["label"]: one["needs"] for one in walk["nearest"]}["HouseWork"] == "the location were Home"
    assert cli("ontology", "gaps", "--format", "csv").stdout.splitlines()[1:] == ["Walking,,,0.5,1,1"]
    assert "has no context at" in cli("explain", "p01", "2020-01-01").stderr

    assert "GettingAround" in cli("ontology", "add", "everyday").stdout
    assert len(cli("ontology", "gaps", "--format", "csv").stdout.splitlines()) == 1
    assert "Studying (within Work): the activity is Sitting" in cli("ontology", "show").stdout
    cli("export", "-o", "study.nq")
    with Study() as copy:
        copy.ingest("study.nq")
        assert copy.explain("p01")["module"] == "everyday"


def test_the_authors_file_differs_in_the_sixteen_known_rows(study, shared):
    with (shared / "specs" / "high-level-truth-table.csv").open() as file:
        rows = {tuple(sg(one) if one else None for one in row[:3]): row[3] for row in list(csv.reader(file))[1:]}
    live(study, ("activity", "Sitting", 0, 60), ("location", "Restaurant", 0, 60))

    study.add_ontology(shared / "data" / "mining-minds-ontology" / "context-v2-5.owl", replace=True)

    answers = reasoner.Classifier(Ontology(study.graph)).classify(rows)
    unlike = [(old, new) for one, old in rows.items() if (new := local_name(answers[one])) != (old or "Unidentified")]
    assert sorted(unlike) == [
        ("", "NoPhysicalActivityContext"),
        *[("HavingMeal", "Inactivity")] * 5,
        *[("HavingMeal", "Unidentified")] * 10,
    ]
    assert classes(study) == ["Inactivity"]


def test_everyday_leaves_little_unclassified_and_lowers_no_score(real):
    held_out = sorted(real("extrasensory").glob("*.gz"))[5:]

    published, extended = measure(held_out, False), measure(held_out, True)

    assert extended.pop("unclassified, with an activity") < 0.05 < published.pop("unclassified, with an activity")
    assert all(extended[name] >= score - 0.001 for name, score in published.items())
