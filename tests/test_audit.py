"""The privacy audit, on simulated people with planted attributes, and on the published data."""

import statistics as reference

import numpy as np
import pandas as pd
import pytest
from audit import PAPER, feature_errors
from support import START, at, count, snapshot

from situgraph import Study, simulation
from situgraph.audit import verdicts
from situgraph.audit.targets import Target
from situgraph.kg.errors import InputError
from situgraph.kg.terms import person
from situgraph.mappers.summaries import FEATURES
from situgraph.recognizers.attributes.classifiers import CLASSIFIERS
from situgraph.recognizers.attributes.inference import Discriminant
from situgraph.recognizers.attributes.statistics import statistics
from situgraph.reporting.section import Picture
from situgraph.reporting.sections import scores as score_section
from situgraph.reporting.sections.audit import sections

PEOPLE = [f"p{number:02}" for number in range(10)]
BOUTS = ("Walking", "Sitting", "Walking", "Sitting")
RAW = "data/Twitter/{0}/User_7_Gender_Female_Hand_Left Hand_Application_Twitter_Age__20_({0}).csv"


def enrol(study, dataset="study", people=PEOPLE, scale=1.0):
    """Four recordings each. Every other person has a phone whose gyroscope is biased, and nothing else differs."""
    tables, labels = [], []
    for number, name in enumerate(people):
        for bout, activity in enumerate(BOUTS):
            table = simulation.motion(at(120 * bout), [(activity, 12)], 10 * number + bout)
            table[["gyro_x", "gyro_y", "gyro_z"]] = scale * table[["gyro_x", "gyro_y", "gyro_z"]] + number % 2
            tables.append(table.assign(participant=name))
            labels.append(simulation.intervals(at(120 * bout), "activity", [(activity, 12)]).assign(participant=name))
    study.ingest(pd.concat(tables), dataset=dataset)
    study.ingest(pd.concat(labels), format="annotations", dataset=dataset)
    models = ["biased" if number % 2 else "true" for number in range(len(people))]
    if dataset == "study":
        study.ingest(pd.DataFrame({"participant": people, "model": models, "email": people}), format="participants")


@pytest.fixture(scope="module")
def audited():
    with Study() as study:
        enrol(study)
        enrol(study, "other", ["q1", "q2", "q3"], scale=8)
        before = snapshot(study)
        yield study, study.audit("study", apply_to="other"), before


def made_up(people, each, signature, seed=0):
    """Features in which people differ by a signature of their own, their table, and folds that hold each one out."""
    random, owner = np.random.default_rng(seed), np.repeat(np.arange(people), each)
    features = random.normal(size=(people * each, 8)) + signature * random.normal(size=(people, 8))[owner]
    folds = [(np.flatnonzero(owner % 10 != one), np.flatnonzero(owner % 10 == one)) for one in range(min(people, 10))]
    return features, pd.DataFrame({"participant": owner.astype(str), "stretch": np.arange(len(owner))}), folds


def test_the_statistics_are_those_of_pythons_own_module():
    values = np.random.default_rng(0).integers(0, 12, (50, 3)) / 4
    expected = [
        [reference.mean(x), reference.median(x), reference.mode(x), *reference.quantiles(x), reference.pstdev(x),
         reference.stdev(x), reference.variance(x)]
        for x in values.T.tolist()
    ]  # fmt: skip

    assert statistics(values) == pytest.approx(np.ravel(expected), abs=1e-12)


def test_a_planted_attribute_leaks_and_one_that_cannot_be_tested_is_not_called_safe(audited):
    _, audit, _ = audited

    assert (audit.verdict("model"), audit.verdict("email")) == ("leaks", "cannot tell")
    row = audit.verdicts.set_index("attribute").loc["model"]
    assert (row.people, row.recordings, row.majority) == (10, 40, 0.5)
    assert 0.9 <= row.lower <= row.accuracy <= row.upper


def test_every_classifier_is_in_the_scores_query_for_both_tasks(audited):
    scores = audited[0].query("scores").set_index(["task", "model"]).sort_index()

    for task in ("by-participant/model", "shuffled-rows/model"):
        assert "accuracy" in set(scores.loc[task, "majority"].measure)
        for model in CLASSIFIERS:
            own = scores.loc[task, model].set_index("measure").value
            assert {"precision", "recall", "weighted-f1", "macro-f1", "training-seconds"} < set(own.index)
            assert own["micro-f1"] == own["accuracy"] > 0.8
            assert own["roc-auc"] > 0.8


def test_the_remedy_that_removes_the_cause_is_measured_so_and_a_lower_rate_is_not(audited):
    effects = audited[1].remedies.query("attribute == 'model'").set_index("remedy")

    assert effects.removed["no-gyroscope"] > 0.5
    assert effects.removed["no-orientation"] > 0.5
    assert effects.removed["10hz"] < 0.1
    assert effects.activity_f1["no-orientation"] > 0.95
    assert "no-magnetometer" not in effects.index
    assert "--remedy no-orientation applies the mildest remedy that removes half of each leak (" in audited[1].advice


def test_a_transfer_counts_every_recording_and_warns_of_unlike_data(audited):
    transfer = audited[1].transfer

    assert transfer.groupby("activity").recordings.sum().to_dict() == {"Sitting": 6, "Walking": 6}
    assert transfer.warning.str.contains("unlike any that it was trained on").all()


def test_a_transfer_to_like_data_gives_no_warning(study):
    enrol(study)
    enrol(study, "other", ["q1", "q2"])

    transfer = study.audit("study", verdicts_only=True, apply_to="other").transfer

    assert transfer.warning.isna().all()
    assert transfer.groupby("predicted").recordings.sum().to_dict() == {"biased": 4, "true": 4}


def test_nothing_is_written_about_a_person_and_all_is_valid(audited):
    study, _, before = audited
    people = {person(name) for name in [*PEOPLE, "q1", "q2", "q3"]}

    added = snapshot(study) - before

    assert len(added) > 1000
    assert not [quad for quad in added if {str(quad.subject), str(quad.object)} & people]
    assert study.validate().empty


def test_the_report_has_the_tables_and_pictures(audited):
    (section,) = sections(audited[0].graph)

    assert sum(isinstance(block, Picture) for block in section.blocks) == 6
    assert section.blocks[1].set_index("attribute").verdict["model"] == "leaks"
    assert not list(score_section.sections(audited[0].graph))


def test_changed_data_outdate_an_audit_and_the_next_one_leaves_nothing_of_it(study):
    enrol(study)
    study.audit(verdicts_only=True, remedies="20hz")
    study.ingest(pd.DataFrame({"participant": PEOPLE, "model": "same"}), format="participants")

    assert "changed since" in next(sections(study.graph)).blocks[0]
    audit = study.audit(verdicts_only=True)
    assert audit.remedies.empty
    assert not study.query("scores").task.str.endswith("/model").any()
    first = snapshot(study)
    study.audit(verdicts_only=True)
    assert snapshot(study) == first


@pytest.mark.parametrize(("name", "verdicts_stay"), [("p00", False), ("q1", True)])
def test_forget_removes_the_audit_of_a_persons_data_set_and_every_transfer_to_it(audited, study, name, verdicts_stay):
    study.graph.store.extend(audited[0].graph.store)
    assert count(study, "?point a sg:EmbeddedRecording") == 52

    study.forget(name)

    assert count(study, "?finding sg:appliedTo ?other") == 0
    for kind in ("sg:Audit", "sg:Finding", "mls:Run", "mls:ModelEvaluation"):
        assert bool(count(study, f"?node a {kind}")) == verdicts_stay
    assert len(list(sections(study.graph))) == verdicts_stay
    assert study.validate().empty


def test_recognizing_people_does_not_pass_for_inferring_their_attributes():
    """Each person is unmistakable, and their attribute is random. Shuffled rows would find a leak every time."""
    features, table, folds = made_up(14, 6, signature=3)
    discriminant, random = Discriminant([features], folds), np.random.default_rng(1)

    alarms = 0
    for seed in range(200):
        target = Target.of("x", pd.Series(random.permutation(list("ab" * 7)).repeat(6)), table)
        alarms += verdicts.inferred(discriminant, target, 99, seed).p_value <= 0.05

    assert 2 <= alarms <= 18  # The 99% range for a rate of 5%.


def test_an_attribute_of_recordings_is_permuted_within_each_person():
    _, table, _ = made_up(4, 3, 0)
    target = Target.of("hand", pd.Series(list("lll" + "rrr" + "lrr" + "llr")), table)

    labellings = target.shuffled(50, np.random.default_rng(0))

    assert (labellings.reshape(50, 4, 3).sum(axis=2) == [0, 3, 2, 1]).all()
    assert len(np.unique(labellings, axis=0)) > 4


@pytest.mark.parametrize(("people", "expected"), [(6, "cannot tell"), (60, "no leak found")])
def test_no_leak_is_found_only_with_enough_people(people, expected):
    features, table, folds = made_up(people, 20, signature=0)
    target = Target.of("x", pd.Series(np.repeat(list("ab" * (people // 2)), 20)), table)

    row, _ = verdicts.inferred(Discriminant([features], folds), target, 199, 0).verdict(0)

    assert row["verdict"] == expected


@pytest.mark.parametrize(("signature", "leaks"), [(3, True), (0, False)])
def test_recordings_are_linked_only_if_people_have_a_signature(signature, leaks):
    features, table, _ = made_up(12, 4, signature)

    assert (verdicts.linked(table, [features], 199, 0).p_value <= 0.05) == leaks


def test_a_quantity_is_cut_at_the_median_of_the_people():
    _, table, _ = made_up(6, 1, 0)

    target = Target.of("age", pd.Series(["19", "22", "25", "31", "40", "68"]), table)

    assert [target.values[code] for code in target.codes] == ["up to 28"] * 3 + ["over 28"] * 3


def test_a_table_of_recordings_gives_them_attributes_to_test(study, write):
    enrol(study)
    rows = [f"{name},{at(120 * n)},{at(120 * n + 12)},{what}" for name in PEOPLE for n, what in enumerate(BOUTS)]
    study.ingest(write("recordings.csv", "\n".join(["participant,start,end,task", *rows, ""])))

    assert study.audit(verdicts_only=True).verdict("task") == "leaks"
    assert study.recording_features().task.tolist() == list(BOUTS) * 10
    with pytest.raises(InputError, match=r"row 3.*begins within another"):
        study.ingest(write("recordings.csv", f"participant,start,end\np,{at(0)},{at(9)}\np,{at(5)},{at(20)}\n"))


def test_a_recordings_number_may_have_a_decimal_comma(study, write):
    study.ingest(write("recordings.csv", f"participant;start;end;volume\np;{at(0)};{at(9)};0,5\n"))

    assert count(study, '?recording attribute:volume "0.5"') == 1


def test_a_long_stream_is_cut_into_minutes_with_54_features_without_a_magnetometer(study):
    table = simulation.motion(START, [("Walking", 150)])
    study.ingest(table, participant="p01")

    features = study.recording_features()

    assert list(features)[2:] == FEATURES[:54]
    assert features.acc_y_mean.tolist() == pytest.approx(table.acc_y.groupby(table.index // 3000).mean().tolist())
    assert study.audit().verdict("identity") == "cannot tell"


def test_homes_are_flagged_without_storing_where_they_are(study):
    night = simulation.track(START - pd.Timedelta(hours=10), [((52.5, 13.4), 8 * 3600)], interval_s=600)
    study.ingest(night, participant="sleeper")
    study.ingest(simulation.track(START, [((52.6, 13.4), 3600)], interval_s=600), participant="visitor")
    study.ingest(
        pd.DataFrame(
            [("mapped", "Home", 52, 13, 50)], columns=["participant", "label", "latitude", "longitude", "radius_m"]
        )
    )

    audit = study.audit()

    assert audit.verdict("home") == "leaks"
    assert audit.homes.participant.tolist() == ["mapped", "sleeper"]
    assert count(study, "?spot sg:latitude ?degrees") == 1


def test_the_command_prints_a_verdict_for_each_attribute_and_refuses_what_it_cannot_do(cli, tmp_path):
    with Study(tmp_path / "store") as study:
        enrol(study)
        study.ingest(pd.DataFrame({"participant": ["x"]}), format="participants", dataset="empty")

    printed = cli("audit", "--dataset", "study", "--verdicts-only").stdout

    assert "model: leaks\n" in printed
    assert "email: cannot tell\n" in printed
    for arguments, cause in (
        ((), "Say which data"),
        (("--dataset", "empty"), "neither coordinates nor"),
        (("--dataset", "study", "--apply-to", "empty"), "can be applied"),
        (("--dataset", "study", "--remedy", "2hz"), "not a remedy"),
    ):
        result = cli("audit", *arguments)
        assert (result.exit_code, cause in result.stderr) == (1, True)


def test_a_raw_file_and_its_row_in_the_table_are_one_recording_in_either_order(write):
    readings = [(0, 0, 0), *[(0.1 * (step % 7), 9.8, 0.2) for step in range(500)]]
    for sensor in ("Accelerometer", "Gyroscope", "Magnetic"):
        lines = [f"{1638278323000 + 20 * row},{x},{y},{z}\n" for row, (x, y, z) in enumerate(readings)]
        raw = write(RAW.format(sensor), "".join(lines))
    row = ",".join(f"{value:.8f}" for value in np.tile(statistics(np.array(readings)), 3))
    header = f"user_number,group,gender,hand,application,age,{','.join(FEATURES)}"
    table = write("data/derived/features.csv", f"{header}\n7,G10,Female,Left Hand,Twitter,<20,{row}\n")

    with Study() as one, Study() as other:
        one.ingest(raw, table)
        other.ingest(table, raw)

        assert snapshot(one) == snapshot(other)
        assert one.ingest(raw, table) == {}
        (found,) = one.recording_features().itertuples()
        assert (found.participant, found.hand, found.app) == ("one-minute-G10", "left", "Twitter")
        assert found.acc_y_mean == pytest.approx(9.8 * 500 / 501)
        assert one.graph.value(person(found.participant), "attribute:age") == "<20"


def test_ucis_own_layout_is_read_in_si_units_and_a_short_file_is_refused(study, write):
    for name in (f"{sensor}_{axis}" for sensor in ("total_acc", "body_gyro") for axis in "xyz"):
        path = write(f"test/Inertial Signals/{name}_test.txt", ("  5.0000000e-001" * 128 + "\n") * 3)
    write("test/subject_test.txt", "2\n2\n4\n")
    write("test/y_test.txt", "1\n1\n")

    with pytest.raises(InputError, match=r"y_test\.txt has 2 rows"):
        study.ingest(path)
    write("test/y_test.txt", "1\n1\n6\n")
    study.ingest(path)

    features = study.recording_features("uci-har")
    assert features.participant.tolist() == ["har-02", "har-02", "har-04"]
    assert (features.acc_x_mean[0], features.gyro_x_mean[0]) == pytest.approx((9.80665 / 2, 0.5))
    assert study.query("annotations").label.tolist() == ["Walking", "LyingDown"]


def test_the_published_features_and_figures_are_reproduced(study, real):
    folder = real("one-minute-app-usage")
    errors = feature_errors(folder)
    study.ingest(folder / "derived" / "features_109.csv")

    found = study.audit(verdicts_only=True).verdicts.set_index("attribute")

    assert (len(errors), errors.participant.nunique()) == (18, 14)
    assert errors.derived.max() < 1e-6
    assert errors.published[errors.app != "Facebook"].max() < 1e-6
    for name in ("gender", "age"):
        assert found.shuffled_rows[name] == pytest.approx(PAPER[name], abs=0.05)
    assert found.accuracy["age"] < 0.4
