"""`export --share`: what must not leave does not, and what leaves is a study again."""

import re
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pyoxigraph as ox
import pytest
from support import START, at, count, intervals, snapshot

from situgraph import Study, simulation
from situgraph.audit.remedies import Remedy
from situgraph.kg.errors import InputError
from situgraph.kg.ontology import Ontology
from situgraph.kg.owl import modules, storage
from situgraph.kg.terms import PROLOGUE, SG, local_name
from situgraph.kg.windows import ACCELERATION, ANGULAR_VELOCITY, MAGNETIC_FIELD, MOTION, Windows

HOME = (52.512345, 13.398765)
NAMES = ("Zoë Quist", "kx-4471")
EXTENSION = """
sg:QuistsFlat rdfs:subClassOf sg:Home ; rdfs:comment "Lindenweg" .
sg:QuistsKitchen rdfs:subClassOf sg:QuistsFlat .
sg:Dialysis rdfs:subClassOf sg:Activity .
"""
# What later features or users may add: a node of a new kind, a new fact about a known one, and a graph of their own.
FOREIGN = """
<urn:situgraph:note/kx-4471> a sg:Note ; sg:participant <urn:situgraph:participant/kx-4471> ; rdfs:comment "diabetic" .
<urn:situgraph:participant/kx-4471> rdfs:comment "moved in 2024" .
GRAPH <urn:situgraph:log/quist-2024> { <urn:situgraph:notification/1> rdfs:comment "sent to the clinic" }
"""
SECRETS = ("zoë", "quist", "kx-4471", "female", "diabetic", "lindenweg", "imei", "356938", "clinic", "oncology",
           "dialysis", "phq-9", "insulin", "kathmandu", "+05:45", "2024", "52.51", "13.39", "attribute/",
           "hand", str(START.value)[:7])  # fmt: skip
# All that a release may hold, and so all that has to be thought about when it changes.
CLASSES = {"User", "Dataset", "Source", "Annotation", "Observation", "Sensor", "Recognizer", "Activity", "Location",
           "Emotion", "HighLevelContext", "Combination", "LocalDay", "DataDay", "Checkpoint"}  # fmt: skip


def extend(study, turtle):
    module = modules.parse("quist-2024", modules.EXTENSION, (PROLOGUE + turtle).encode())
    storage.save(study.graph, storage.assemble([module] if turtle else []))


@pytest.fixture(scope="module")
def private(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clinic")
    with Study() as study:
        extend(study, EXTENSION)
        people = {"participant": NAMES, "gender": "female", "imei": "356938035643809", "timezone": "Asia/Kathmandu"}
        study.ingest(pd.DataFrame(people), format="participants", dataset="oncology")
        for seed, name in enumerate(NAMES):
            whose = {"participant": name, "dataset": "oncology"}
            motion = simulation.motion(START, [("Sitting", 15), ("Walking", 15)], seed)
            motion.assign(gyro_x=motion.gyro_x + 0.3, mag_x=20, mag_y=-5, mag_z=40).to_csv(folder / "clinic-imei.csv")
            study.ingest(folder / "clinic-imei.csv", **whose)
            study.ingest(simulation.track(START, [(HOME, 1200)], interval_s=60), **whose)
            study.ingest(
                pd.DataFrame([("Home", *HOME, 80)], columns=["label", "latitude", "longitude", "radius_m"]), **whose
            )
            study.ingest(intervals(("activity", "Walking", 15, 30), participant=name), format="annotations", **whose)
            reported = intervals(("emotion", "Happiness", 0, 9), participant=name).assign(recognizer="imei-356938")
            study.ingest(reported, format="contexts", **whose)
            study.ingest(pd.DataFrame({"start": [at(0)], "end": at(30), "hand": "left"}), format="recordings", **whose)
            for format, row in (
                ("surveys", {"time": START, "instrument": "PHQ-9", "score": 21}),
                ("daily", {"date": "2024-05-06", "insulin": 34}),
                ("physiology", {"time": [at(second) for second in range(60)], "eda": 2.5, "hr": 70}),
                ("fingerprints", {"time": START, "bssid": "aa:bb:cc:dd:ee:01", "rssi": -40}),
            ):
                study.ingest(pd.DataFrame(row, index=range(np.size(row.get("time")))), format=format, **whose)
        own = intervals(("location", "QuistsKitchen", 0, 30), ("activity", "Dialysis", 0, 9), participant=NAMES[1])
        study.ingest(own, format="annotations", dataset="oncology")
        study.infer()
        study.discover_places()
        study.audit(verdicts_only=True)
        study.graph.store.load(PROLOGUE + FOREIGN, ox.RdfFormat.TRIG)
        yield study


@pytest.fixture(scope="module")
def releases(private, tmp_path_factory):
    folder, before = tmp_path_factory.mktemp("releases"), snapshot(private)
    private.export(folder / "default.nq", share=True)
    private.export(folder / "motion.nq", share=True, remedy="no-orientation+10hz+no-magnetometer")
    assert snapshot(private) == before
    return folder


def said(quads):
    """Every IRI, graph name and literal that a new, empty study does not have too."""
    with Study() as empty:
        own = set(quads) - snapshot(empty)
    terms = {term for quad in own for term in (*quad.triple, quad.graph_name)}
    # Random pseudonyms, digests and packed samples may spell anything by chance.
    plain = [unquote(str(term)).lower() for term in terms if "base64Binary" not in str(term)]
    return re.sub(r"r?[0-9a-f]*[a-f][0-9a-f]{9,}|r[0-9a-f]{12}|(?<![0-9])[6-9][0-9]{14}\b", "", "\n".join(plain))


def motion_of(study, name):
    (day,) = set(study.query("annotations", participant=name).start.dt.floor("D"))
    return Windows.within(study.graph, name, MOTION, (day.value // 1000, day.value // 1000 + 86_400_000_000))


@pytest.mark.parametrize("name", ["default.nq", "motion.nq"])
def test_no_name_date_attribute_coordinate_device_or_file_survives(private, releases, name):
    quads = list(ox.parse(path=releases / name))
    before, after = said(private.graph.store), said(quads)

    assert [secret for secret in SECRETS if secret not in before] == []
    assert [secret for secret in SECRETS if secret in after] == []
    assert not set(private.query("sources").sha256) & {quad.object.value for quad in quads}
    packed = {quad.predicate.value.removeprefix(SG) for quad in quads if "base64Binary" in str(quad.object)}
    assert packed == ({"acceleration", "angularVelocity"} if name == "motion.nq" else set())
    data = [quad for quad in quads if isinstance(quad.graph_name, ox.DefaultGraph)]
    classes = {local_name(str(quad.object)) for quad in data if quad.predicate.value.endswith("#type")}
    labels = {local_name(label) for label in Ontology(private.graph).categories}
    assert classes - labels - CLASSES <= ({"MotionWindow", "Window", "Arrival"} if name == "motion.nq" else set())


def test_a_release_is_a_valid_study_with_the_same_contexts_at_the_same_local_times(private, releases, study):
    study.ingest(releases / "default.nq")
    study.infer()

    def days(contexts, zone):
        clock = {edge: contexts[edge].dt.tz_convert(zone).dt.strftime("%a %X") for edge in ("start", "end")}
        table = contexts.assign(**clock).groupby("participant")[["category", "label", "start", "end"]]
        return sorted(own.to_numpy().tolist() for _, own in table)

    assert study.validate().empty
    assert set(study.query("contexts").category) == {"activity", "emotion", "location", "high-level"}
    assert days(study.query("contexts"), "UTC") == days(private.query("contexts"), "Asia/Kathmandu")
    # One label of the extension has become the built-in one above it, and one has none.
    assert sorted(study.query("annotations").label) == ["Home", "Walking", "Walking"]


def test_released_motion_has_the_remedy_applied_and_can_still_be_recognized(releases, study):
    study.ingest(releases / "motion.nq")
    windows = motion_of(study, study.query("participants").participant[0])
    means = [windows.samples(one).values.reshape(10, 30, 3).mean(axis=1) for one in (ACCELERATION, ANGULAR_VELOCITY)]

    assert means[0] == pytest.approx(np.tile([0, 0, 9.80665], (10, 1)), abs=1e-3)
    assert means[1] == pytest.approx(np.zeros((10, 3)), abs=1e-3)
    assert not windows.has(MAGNETIC_FIELD).any()
    assert study.validate().empty
    study.infer()
    assert count(study, '?decision sosa:madeBySensor/rdfs:label "inertial-activity"') == 20


def test_two_releases_share_no_pseudonym(releases):
    first, second = (set(re.findall(r"participant/(\w+)", path.read_text())) for path in releases.glob("*.nq"))

    assert (len(first), len(second), first & second) == (2, 2, set())


def test_a_lower_rate_removes_fast_movement_and_keeps_slow(study):
    table = simulation.motion(START, [("Sitting", 3)])
    seconds = np.arange(150) / 50
    study.ingest(
        table.assign(acc_x=np.sin(2 * np.pi * seconds), acc_y=np.sin(2 * np.pi * 11 * seconds)), participant="p"
    )
    windows = Windows.within(study.graph, "p", MOTION, (START.value // 1000, at(3).value // 1000))

    slower = Remedy.named("10hz").apply(windows, np.random.default_rng(0))

    when = (slower.instants(ACCELERATION) - START.value // 1000) / 1e6
    assert slower.samples(ACCELERATION).values[:, 0] == pytest.approx(np.sin(2 * np.pi * when), abs=0.06)
    assert slower.samples(ACCELERATION).values[:, 1].std() < 0.1


def test_a_remedy_is_never_ignored_and_an_empty_release_is_refused(cli, tmp_path):
    simulation.motion(START, [("Walking", 6)]).to_csv("walk.csv")
    cli("ingest", "walk.csv", "--participant", "p01")

    for arguments, cause in (
        (("--remedy", "10hz"), "--share"),
        (("--dataset", "study"), "--share"),
        (("--share", "--remedy", "blur"), "not a remedy"),
        (("--share", "--kind", "places"), "Leave out"),
        (("--share",), "nothing to release"),
    ):
        result = cli("export", *arguments, "-o", "out.nq")
        assert (result.exit_code, cause in result.stderr) == (1, True)
    assert not (tmp_path / "out.nq").exists()


def test_only_the_chosen_people_are_released(study):
    for name, dataset in (("a", "one"), ("b", "one"), ("c", "two")):
        rows = intervals(("activity", "Walking", 0, 9), participant=name)
        study.ingest(rows, format="annotations", dataset=dataset)

    def people(**chosen):
        return len(study.export(share=True, **chosen).query("SELECT * { ?person a sg:User }"))

    assert (people(), people(dataset="one"), people(participants="c")) == (3, 2, 1)
    with pytest.raises(InputError, match="Nobody"):
        people(dataset="one", participants="c")
    study.ingest(intervals(("emotion", "Fear", 0, 9), participant="a"), format="contexts", dataset="two")
    with pytest.raises(InputError, match="a also has data in two"):
        people(dataset="one")
    assert people(dataset=["one", "two"]) == 3


def test_a_recording_without_a_clock_does_not_give_the_true_date_of_the_others_away(study):
    undated = pd.Timestamp(0, tz="UTC")
    study.ingest(simulation.motion(START, [("Walking", 3)]), participant="p01")
    clockless = simulation.motion(START, [("Walking", 3)]).assign(time=np.arange(150) / 50)
    study.ingest(clockless, participant="p01", start=undated.isoformat())

    release = study.export(share=True, remedy="none")

    rows = release.query("SELECT ?start { ?window a sg:MotionWindow ; sg:hasStartTime ?start }")
    first, second = sorted(row.start.toPython() for row in rows)
    assert undated < first < undated + pd.Timedelta(days=370)
    assert 1990 < second.year < 2000


def test_labels_of_a_removed_extension_are_made_general_or_counted_as_left_out(study, caplog):
    extend(study, EXTENSION)
    study.ingest(intervals(("location", "QuistsKitchen", 0, 9), ("activity", "Dialysis", 0, 9)), format="annotations")
    extend(study, "")

    rows = study.export(share=True).query("SELECT ?label { ?annotation a sg:Annotation ; sg:label ?label }")

    assert [str(row.label) for row in rows] == [f"{SG}Home"]
    assert "left out: 1 of Dialysis" in caplog.text


def test_a_room_of_a_users_extension_counts_as_an_exposed_home(study):
    extend(study, EXTENSION)
    place = pd.DataFrame([("QuistsKitchen", *HOME, 9)], columns=["label", "latitude", "longitude", "radius_m"])
    study.ingest(place, participant="p01")

    assert study.audit().homes.participant.tolist() == ["p01"]
