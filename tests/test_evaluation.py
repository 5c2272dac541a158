import holistic
import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator
from sklearn.metrics import accuracy_score, balanced_accuracy_score, f1_score
from support import LESSON, START, count, intervals, snapshot, teach

from situgraph import SitugraphError, Study, simulation
from situgraph.evaluation import measures
from situgraph.kg.ontology import UNKNOWN


@pytest.fixture
def class_of_four(study):
    """Four simulated people. The last one's walking is wrongly annotated as running."""
    teach(study, people=3)
    whose = {"participant": "trainer-3", "dataset": "lesson"}
    study.ingest(simulation.motion(START, LESSON, 7), **whose)
    wrong = [("Running" if label == "Walking" else label, seconds) for label, seconds in LESSON]
    study.ingest(simulation.intervals(START, "activity", wrong), format="annotations", **whose)
    return study


def split_file(write, rows):
    return write("mine.rq", f"SELECT ?participant ?role {{ VALUES (?participant ?role) {{ {rows} }} }}")


def sides(study):
    pattern = "?f a sg:Fold ; rdfs:label ?fold ; ?side ?p . ?p a sg:User ; rdfs:label ?name"
    rows = study.query(f"SELECT * {{ {pattern} }}")
    return {(fold, side.partition("#")[2]): set(own.name) for (fold, side), own in rows.groupby(["fold", "side"])}


def test_a_users_own_split_gives_scores_worked_out_by_hand(class_of_four, write):
    split = split_file(write, '("trainer-0" "train") ("trainer-1" "train") ("trainer-3" "test")')

    result = class_of_four.evaluate("inertial-activity", model="paper", split=split)

    # Of 40 windows, the 10 that are really walking count as wrong. Running has F1 2/3, the other two labels 1.
    assert result.score("accuracy") == 0.75
    assert result.score("balanced-accuracy") == pytest.approx((1 + 1 + 0.5) / 3, abs=1e-6)
    assert result.score("macro-f1") == pytest.approx((1 + 1 + 2 / 3) / 3, abs=1e-6)
    assert result.confusion.query("actual != predicted").iloc[:, 1:].to_numpy().tolist() == [["Running", "Walking", 10]]
    stored = class_of_four.query("scores").set_index(["dataset", "task", "model", "measure"]).value
    assert stored["lesson", "mine", "majority", "accuracy"] == 0.25


def test_by_default_each_person_is_tested_once_and_never_trained_on(class_of_four):
    result = class_of_four.evaluate("inertial-activity", model="paper")

    people = {f"trainer-{number}" for number in range(4)}
    found = sides(class_of_four)
    assert all((found[one, "testsOn"], found[one, "trainsOn"]) == ({one}, people - {one}) for one in people)
    assert count(class_of_four, "?p a sg:Prediction") == 160
    assert (result.scores.dropna().eval("lower <= value <= upper")).all()
    assert class_of_four.validate().empty


def test_k_folds_share_out_the_people(class_of_four):
    class_of_four.evaluate("inertial-activity", model="paper", split="k-fold-by-participant", folds=2, seed=3)

    found = sides(class_of_four)
    assert len(found["1", "testsOn"]) == len(found["2", "testsOn"]) == 2
    assert (found["1", "testsOn"], found["2", "testsOn"]) == (found["2", "trainsOn"], found["1", "trainsOn"])


def test_across_data_sets_only_shared_labels_count(class_of_four):
    bouts, whose = [("Sitting", 30), ("Running", 30), ("Standing", 30)], {"participant": "guest", "dataset": "other"}
    class_of_four.ingest(simulation.motion(START, bouts), **whose)
    class_of_four.ingest(simulation.intervals(START, "activity", bouts), format="annotations", **whose)

    result = class_of_four.evaluate(
        "inertial-activity", dataset=["lesson", "other"], model="paper", split="leave-one-dataset-out"
    )

    assert set(result.classes.label) == {"Sitting", "Running"}
    assert sides(class_of_four)["other", "testsOn"] == sides(class_of_four)["lesson", "trainsOn"] == {"guest"}


def test_a_person_on_both_sides_breaks_a_shape_unless_the_run_says_so(class_of_four, write):
    split = split_file(write, '("trainer-0" "train") ("trainer-1" "train") ("trainer-1" "test")')
    before = snapshot(class_of_four)

    with pytest.raises(SitugraphError, match=r"both sides.*trainer-1"):
        class_of_four.evaluate("inertial-activity", model="paper", split=split)
    assert snapshot(class_of_four) == before

    result = class_of_four.evaluate("inertial-activity", model="paper", split=split, within_participants=True)
    assert set(result.scores.task) == {"mine/within-participants"}


def test_an_estimator_is_fitted_on_the_training_side_alone(class_of_four):
    fitted, asked = [], []

    class Witness(BaseEstimator):
        def fit(self, features, labels):
            fitted.append({row.tobytes() for row in features})
            return self

        def predict(self, features):
            asked.append({row.tobytes() for row in features})
            return np.zeros(len(features), dtype=int)

    class_of_four.evaluate("inertial-activity", model=Witness())

    assert [(len(train), len(test), train & test) for train, test in zip(fitted, asked, strict=True)] == [
        (120, 40, set())
    ] * 4


def test_asking_again_replaces_a_run_and_leaves_the_current_model(class_of_four):
    model = class_of_four.query("SELECT ?m { ?r sg:currentModel ?m }").m.tolist()
    class_of_four.evaluate("inertial-activity")
    once = snapshot(class_of_four)

    class_of_four.evaluate("inertial-activity")

    assert snapshot(class_of_four) == once
    assert class_of_four.query("SELECT ?m { ?r sg:currentModel ?m }").m.tolist() == model
    assert count(class_of_four, "?r mls:hasInput/mls:specifiedBy/rdfs:label 'seed' ; mls:executes ?software") == 1


@pytest.mark.parametrize(
    ("split", "message"),
    [
        ("leave-one-out", "leave-one-participant-out"),
        ("SELECT ?role { BIND('test' AS ?role) }", "must SELECT"),
        ("SELECT * { VALUES (?participant ?role) { ('trainer-0' 'validate') } }", "train"),
        ("SELECT * { VALUES (?participant ?role) { ('trainer-0' 'test') } }", "nothing to train on"),
        ("SELECT * { VALUES (?participant ?role) { ('nobody' 'test') } }", "no annotated example"),
    ],
)
def test_a_faulty_split_is_explained(class_of_four, split, message):
    with pytest.raises(SitugraphError, match=message):
        class_of_four.evaluate("inertial-activity", split=split)


@pytest.mark.filterwarnings("ignore:y_pred contains classes")
def test_the_measures_agree_with_scikit_learn_and_a_rejection_is_an_error():
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"person": random.choice(list("pqrs"), 500), "actual": random.choice(list("abc"), 500)})
    rows["predicted"] = np.where(random.random(500) < 0.6, rows.actual, random.choice(["a", "b", UNKNOWN], 500))
    rows = rows.assign(guess=rows.predicted, fold="f", majority="a", amount=1.0)

    found = {
        one.measure: one.value for one in measures.scores(rows, [], 0) if not (one.label or one.fold or one.baseline)
    }

    assert found["accuracy"] == pytest.approx(accuracy_score(rows.actual, rows.predicted))
    assert found["balanced-accuracy"] == pytest.approx(balanced_accuracy_score(rows.actual, rows.predicted))
    assert found["macro-f1"] == pytest.approx(
        f1_score(rows.actual, rows.predicted, labels=list("abc"), average="macro")
    )


def test_an_interval_reflects_people_and_not_the_number_of_windows():
    rows = pd.DataFrame({"person": ["p", "q"], "actual": "a", "predicted": ["a", "b"], "amount": 10_000.0})

    accuracy = measures.scores(rows.assign(guess=rows.predicted, fold="f", majority="a"), [], 0)[0]

    assert (accuracy.measure, accuracy.value, accuracy.interval) == ("accuracy", 0.5, (0, 1))


def test_gps_is_scored_by_time_and_silence_is_wrong(study):
    home = (52.5, 13.4)
    places = pd.DataFrame([("Home", *home, 80)], columns=["label", "latitude", "longitude", "radius_m"])
    study.ingest(simulation.track(START, [(home, 600)], interval_s=3), places, participant="p01")
    study.ingest(intervals(("location", "Home", 0, 450), ("location", "Gym", 450, 900)), format="annotations")

    confusion = study.evaluate("gps-location").confusion.set_index(["actual", "predicted"]).amount

    assert confusion.to_dict() == {("Home", "Home"): 450, ("Gym", "Home"): 150, ("Gym", "Unknown"): 300}


def test_the_pipeline_is_scored_at_each_level_on_unseen_people_only(study, tmp_path):
    teach(study)
    study.ingest(simulation.motion(START, [("Sitting", 30), ("Running", 30)]), participant="p01")
    study.ingest(intervals(("location", "Office", 0, 60)), format="contexts")
    truth = ("activity", "Sitting", 0, 30), ("activity", "Running", 30, 60), ("location", "Office", 0, 15)
    study.ingest(intervals(*truth, ("location", "Gym", 15, 60)), format="annotations")

    result = study.evaluate("pipeline", dataset=["lesson", "study"])
    result.plot(tmp_path / "timelines.png")

    right = result.scores.query("measure == 'accuracy' and model == 'current'").set_index("task").value.to_dict()
    assert right == {"holistic/activity": 1, "holistic/location": 0.25, "holistic/high-level": 0.25}
    assert (tmp_path / "timelines.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(SitugraphError, match="new to the models"):
        study.evaluate("pipeline", dataset="lesson")


def test_the_command_prints_scores_and_draws_a_picture(cli, tmp_path):
    with Study("store") as study:
        teach(study)

    result = cli("evaluate", "inertial-activity", "--model", "paper", "--picture", "$x^$.svg")

    assert result.exit_code == 0
    assert "majority" in result.stdout
    assert "LyingDown" in (tmp_path / "$x^$.svg").read_text()


def test_the_default_model_halves_the_published_error_on_hapt(study, real):
    study.ingest(real("uci-hapt"))

    paper, default = (study.evaluate("inertial-activity", model=model) for model in ("paper", None))

    assert paper.score() == pytest.approx(0.891, abs=0.02)
    assert default.score() > 0.95
    assert default.score("calibration-error") < 0.03
    assert default.score("untrained-rejected") > 0.8
    assert (
        study.evaluate("inertial-activity", model="shipped")
        .classes.query("label == 'Walking' and measure == 'f1'")
        .value.item()
        > 0.8
    )


def test_the_default_model_carries_over_between_hapt_and_motionsense(study, real):
    study.ingest(real("uci-hapt"), real("motionsense"))

    result = study.evaluate("inertial-activity", dataset=["uci-hapt", "motionsense"], split="leave-one-dataset-out")

    assert (result.folds.query("measure == 'macro-f1'").value > 0.7).tolist() == [True, True]
    with pytest.raises(SitugraphError, match="trained on motionsense"):
        study.evaluate("inertial-activity", dataset="motionsense", model="shipped")


def test_fusion_beats_skeleton_alone_on_utd_mhad(study, real):
    study.ingest(real("utd-mhad"))

    alone = study.evaluate("video-activity", split="odd-to-even")
    fused = study.evaluate("inertial-activity+video-activity", model="gesture+default", split="odd-to-even")

    assert alone.confusion.amount.sum() == fused.confusion.amount.sum() == 430
    assert 0.9 < alone.score("accuracy") < 0.96 < fused.score("accuracy")
    assert fused.folds[fused.folds.measure.str.startswith("weight")].value.sum() == pytest.approx(1)


def test_a_recording_composed_of_real_clips_is_mostly_right_at_every_level(real, tmp_path):
    shares = holistic.run(real, tmp_path / "timelines.png")

    assert len(shares) == 4
    assert (shares.current > 0.75).all()
