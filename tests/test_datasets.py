"""Published data sets: small made-up files in their layouts, and counts on the real ones."""

import gzip
from collections import Counter

import pytest
from support import START, count, snapshot

from situgraph import ontologies
from situgraph.kg.errors import InputError
from situgraph.kg.ontology import Ontology
from situgraph.kg.owl import modules, storage
from situgraph.kg.terms import local_name
from situgraph.kg.windows import ACCELERATION, ANGULAR_VELOCITY
from situgraph.mappers.datasets.alignment import alignment
from situgraph.mappers.records import Annotation, Options, Signal
from situgraph.mappers.registry import recordings

G = 9.80665
NINE = int(START.timestamp())


def read(study, path):
    options = Options(Ontology(study.graph), start=START.isoformat())
    return [record for one in recordings(path, None)[0] for record in one.mapper.read(one.files, options)]


def first(records, channel, device="phone"):
    return next(one for one in records if isinstance(one, Signal) and (one.channel, one.device) == (channel, device))


def name(annotation):
    return local_name(getattr(annotation.label, "iri", annotation.label))


def spans(records):
    """Each annotation's label, start and end, in seconds from 09:00."""
    annotations = [one for one in records if isinstance(one, Annotation)]
    return sorted((name(one), round(one.start / 1e6 - NINE, 3), round(one.end / 1e6 - NINE, 3)) for one in annotations)


def seconds_by_label(records):
    total = Counter()
    for label, start, end in spans(records):
        total[label] += end - start
    return total


@pytest.fixture
def hapt(write):
    write("hapt/acc_exp02_user01.txt", "1.0 0.0 0.5\n" * 300)
    write("hapt/gyro_exp02_user01.txt", "0.1 0.2 0.3\n" * 300)
    return write("hapt/labels.txt", "1 1 1 1 50\n2 1 6 51 200\n2 1 10 201 250\n").parent


@pytest.fixture
def motionsense(write):
    columns = ",".join(f"{one}.{axis}" for one in ("gravity", "rotationRate", "userAcceleration") for axis in "xyz")
    write("ms/data/ups_3/sub_7.csv", f",{columns}\n" + "0,0,0,-1,0.1,0.2,0.3,0.5,0,0\n" * 150)
    return write("ms/data_subjects_info.csv", "\ufeffcode,weight,height,age,gender\n7,62,175,30,0\n").parent


@pytest.fixture
def wisdm(write):
    for device, clock in (("phone", 10**14), ("watch", 9 * 10**14)):
        rows = "".join(f"1600,C,{clock + step * 50_000_000},0.0,9.5,1.0;\n" for step in range(120))
        path = write(f"wisdm/raw/{device}/accel/data_1600_accel_{device}.txt", rows)
    return path.parents[3]


@pytest.fixture
def studentlife(write):
    header = "time,provider,network_type,accuracy,latitude,longitude,altitude,bearing,speed,travelstate\n"
    write("sl/survey/PHQ-9.csv", "uid,type\nu03,pre\n")
    return write("sl/gps/gps_u03.csv", f"{header}{NINE},network,wifi,20.5,43.7,-72.3,0.0,0.0,0.0,,\n").parents[1]


@pytest.fixture
def sports(write):
    row = ",".join(["9,1,2,0.1,0.2,0.3,1,0,0", "3,9,4,0.4,0.5,0.6,1,0,0", *["7"] * 27]) + "\n"
    for segment in ("a04/p2/s01", "a04/p2/s02", "a04/p2/s26", "a17/p2/s01"):
        path = write(f"sports/{segment}.txt", row * 125)
    return path.parents[2]


@pytest.fixture
def extrasensory(write):
    labels = ["SITTING", "EATING", "LOC_home", "OR_outside", "DRIVE_-_I_M_THE_DRIVER", "COMPUTER_WORK"]
    rows = {
        0: "1,0,1,0,0,1",
        61: "1,nan,1,1,0,1",
        120: "1,1,nan,nan,nan,0",
        600: "1,0,0,1,1,nan",
        660: "nan,nan,1,0,1,nan",
    }
    content = f"timestamp,raw_acc:mean,{','.join(f'label:{label}' for label in labels)},label_source\n"
    content += "".join(f"{NINE + second},1.0,{row},2\n" for second, row in rows.items())
    return write("es/00EABED2-271D.features_labels.csv.gz", gzip.compress(content.encode())).parent


def test_hapt_is_in_si_units_and_its_labels_count_samples_from_one(study, hapt):
    records = read(study, hapt)

    assert first(records, ACCELERATION).values[0] == pytest.approx([G, 0, G / 2])
    assert first(records, ANGULAR_VELOCITY).values[0] == pytest.approx([0.1, 0.2, 0.3])
    # A person's second experiment lies an hour after the first.
    assert spans(records) == [("LieToSit", 3604, 3605), ("LyingDown", 3601, 3604)]


def test_hapt_files_of_unequal_length_are_refused(study, hapt, write):
    write("hapt/gyro_exp02_user01.txt", "0.1 0.2 0.3\n" * 299)

    with pytest.raises(InputError, match=r"300 rows.*299\. One is cut off"):
        study.ingest(hapt)


def test_motionsense_gets_androids_sign_and_its_peoples_attributes(study, motionsense):
    records = read(study, motionsense)

    assert first(records, ACCELERATION).values[0] == pytest.approx([-G / 2, 0, G])
    assert first(records, ANGULAR_VELOCITY).values[0] == pytest.approx([0.1, 0.2, 0.3])
    assert spans(records) == [("ClimbingStairs", 1200, 1203)]
    assert records[-1].attributes == {"weight_kg": "62", "height_cm": "175", "age": "30", "gender": "female"}


def test_wisdms_phone_and_watch_start_together_whatever_their_clocks(study, wisdm):
    records = read(study, wisdm)

    phone, watch = (first(records, ACCELERATION, device) for device in ("phone", "watch"))
    assert phone.instants.tolist() == watch.instants.tolist()
    assert spans(records) == [("Stairs", 1800, 1806)]


def test_studentlife_is_in_new_york_and_a_users_table_beside_it_is_read_too(study, studentlife, write):
    write("sl/places.csv", "participant,label,latitude,longitude,radius_m\nu03,Home,43.7,-72.3,50\n")

    assert study.ingest(studentlife) == {"files": 2, "windows": 1, "places": 1}
    assert study.query("participants").values.tolist() == [["u03", "America/New_York"]]


def test_daily_sports_has_the_torso_as_phone_and_the_right_arm_as_watch(study, sports):
    records = read(study, sports)

    assert first(records, ACCELERATION).values[0].tolist() == [9, 1, 2]
    assert first(records, ACCELERATION, "watch").values[0].tolist() == [3, 9, 4]
    assert first(records, ANGULAR_VELOCITY, "watch").values[0] == pytest.approx([0.4, 0.5, 0.6])


def test_consecutive_segments_of_daily_sports_are_one_recording(study, sports):
    assert spans(read(study, sports)) == [("LyingDown", 1800, 1810), ("LyingDown", 1925, 1930), ("Rowing", 9600, 9605)]

    study.ingest(sports)
    # Whole windows: three in 1800-1810 s, one of them across the joint, one in 1925-1930 s and one in 9600-9605 s.
    assert count(study, "?w sg:coverage 1.0 ; sg:device 'phone'") == 5
    assert count(study, "?label rdfs:label 'Rowing' ; sg:auxiliary true") == 1


def test_a_short_segment_of_daily_sports_is_refused(study, sports):
    path = sports / "a04/p2/s02.txt"
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:100]))

    with pytest.raises(InputError, match=r"s02\.txt has 100 rows where 125"):
        study.ingest(sports)


def test_extrasensory_merges_minutes_and_labels_none_that_is_unknown_or_contradicted(study, extrasensory):
    assert spans(read(study, extrasensory)) == [
        ("Commuting", 600, 720),
        ("Eating", 120, 180),
        ("HavingMeal", 120, 180),
        ("Home", 0, 120),
        ("OfficeWork", 0, 120),
        ("Sitting", 0, 120),
        ("Sitting", 600, 660),
        ("Transport", 600, 660),
    ]


def test_extrasensory_is_in_los_angeles(study, extrasensory):
    study.ingest(extrasensory)

    assert study.query("participants").values.tolist() == [["extrasensory-00EABED2", "America/Los_Angeles"]]


def test_a_cut_gzip_file_is_refused(study, extrasensory):
    (path,) = extrasensory.iterdir()
    path.write_bytes(path.read_bytes()[:-20])

    with pytest.raises(InputError, match="cut off; copy it again"):
        study.ingest(path)


@pytest.mark.parametrize("layout", ["hapt", "motionsense", "wisdm", "studentlife", "sports", "extrasensory"])
def test_ingesting_a_data_set_twice_changes_nothing(study, request, layout):
    path = request.getfixturevalue(layout)
    assert study.ingest(path)
    before = snapshot(study)

    assert study.ingest(path) == {}
    assert snapshot(study) == before


def test_every_counterpart_in_an_alignment_is_a_label_of_the_ontology_or_a_shipped_extension():
    known = storage.assemble(
        [modules.parse(name, modules.EXTENSION, path.read_bytes()) for name, path in modules.shipped().items()]
    )
    datasets = {path.stem for path in (ontologies.FOLDER / "alignments").glob("*.ttl")} - {"mining-minds"}

    for dataset in datasets:
        labels = alignment(dataset).values()
        assert labels and {label for label in labels if isinstance(label, str)} <= known.axioms.classes


# The figures below are those of each data set's own description.


def people(records):
    return len({one.participant for one in records})


def test_real_hapt_has_its_labelled_seconds(study, real):
    records = read(study, real("uci-hapt"))
    seconds = seconds_by_label(records)

    assert (people(records), len(spans(records))) == (25, 510)
    assert [seconds[one] for one in ("Walking", "LyingDown", "StandToSit")] == pytest.approx([1041, 1098, 85], abs=2)


def test_real_motionsense_has_its_labelled_seconds(study, real):
    records = read(study, real("motionsense"))
    seconds = seconds_by_label(records)

    assert (people(records), len(spans(records))) == (20, 120)
    assert [seconds[one] for one in ("Sitting", "Jogging", "ClimbingStairs")] == pytest.approx([1800, 497, 463], abs=1)


def test_real_wisdm_has_twelve_activities_of_fourteen_people(study, real):
    records = read(study, real("wisdm-2019"))

    assert (people(records), len(spans(records))) == (14, 14 * 12)
    assert seconds_by_label(records)["Eating"] == pytest.approx(14 * 3 * 60, rel=0.05)


def test_real_studentlife_has_all_its_fixes(study, real):
    records = [one for one in read(study, real("studentlife")) if isinstance(one, Signal)]

    assert (people(records), sum(len(one.instants) for one in records)) == (40, 160_744)


def test_real_daily_sports_has_75_seconds_of_each_person_and_activity(study, real):
    records = read(study, real("uci-daily-sports"))
    others = ("Sitting", "Standing", "ClimbingStairs", "DescendingStairs", "Walking", "Running", "Cycling")

    assert (people(records), len(spans(records))) == (6, 6 * 9 * 3)
    assert seconds_by_label(records) == dict.fromkeys(others, 6 * 75) | {"LyingDown": 2 * 6 * 75}


def test_real_extrasensory_has_a_minute_for_each_report(study, real):
    records = read(study, real("extrasensory"))
    minutes = {label: seconds / 60 for label, seconds in seconds_by_label(records).items()}

    assert people(records) == 10
    assert [minutes[one] for one in ("Home", "Sleeping", "Eating")] == pytest.approx([14595, 5140, 2252], rel=0.03)
