"""The default and shipped inertial models, and users' own estimators, recognizers and mappers."""

import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.transform import Rotation
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from support import START, teach, timeline

import situgraph
from situgraph import SitugraphError, simulation
from situgraph.recognizers.classifiers import estimators
from situgraph.recognizers.learned import SHIPPED
from situgraph.recognizers.models import Model

GAITS = [("Standing", 90), ("Walking", 90), ("Running", 90)]
WALK = [("Walking", 15), ("Running", 15)]


def on_a_table(seconds):
    table = simulation.motion(START, [("Sitting", seconds)])
    table.iloc[:, 1:] = np.random.default_rng(0).normal(
        [0, 0, 9.81, 0, 0, 0], [0.01] * 3 + [0.001] * 3, (len(table), 6)
    )
    return table


def decided(study, table, participant="p01", **options):
    study.ingest(table, participant=participant, **options)
    study.infer()
    return study.query("decisions", participant=participant)


def test_the_default_model_does_not_care_how_the_phone_is_turned_or_for_its_gain(study):
    teach(study, lesson=GAITS, people=3)
    study.train("inertial-activity")
    table = simulation.motion(START, WALK)
    turn = 1.03 * Rotation.random(rng=1).as_matrix()
    turned = table.copy()
    turned.iloc[:, 1:] = table.iloc[:, 1:].to_numpy() @ np.kron(np.eye(2), turn)

    upright, other = decided(study, table), decided(study, turned, "p02")

    assert upright.label.tolist() == other.label.tolist() == ["Walking"] * 5 + ["Running"] * 5


def test_a_phone_on_a_table_is_rejected_and_gives_no_context(study):
    assert set(decided(study, on_a_table(30)).label) == {"Unknown"}
    assert study.query("contexts").empty


def test_a_phone_on_a_table_does_not_overrule_a_worn_watch(study):
    teach(study, ("phone", "watch"), GAITS, people=3)
    study.train("inertial-activity")
    study.ingest(on_a_table(30), participant="p01")

    decided(study, simulation.motion(START, WALK), device="watch")

    assert timeline(study, "activity") == [("Walking", 0, 15), ("Running", 15, 30)]


def test_stillness_that_was_taught_as_a_label_is_not_rejected(study):
    teach(study, lesson=GAITS)
    study.ingest(on_a_table(90), participant="sleeper")
    study.ingest(
        simulation.intervals(START, "activity", [("LyingDown", 90)]), format="annotations", participant="sleeper"
    )
    study.train("inertial-activity")

    assert set(decided(study, on_a_table(30)).label) == {"LyingDown"}


def test_an_untrained_movement_is_rejected(study):
    teach(study, lesson=GAITS[:2], people=3)
    study.train("inertial-activity")

    assert set(decided(study, simulation.motion(START, [("Running", 15)])).label) == {"Unknown"}


@pytest.mark.parametrize("name", ["inertial-activity", "audio-emotion"])
def test_a_shipped_model_is_small_and_holds_only_arrays_of_weights(name):
    path = SHIPPED / f"{name}.zip"
    members = Model.loads(path.read_bytes()).members

    assert sum(one.file_size for one in ZipFile(path).infolist()) < 5_000_000
    for member in members.values():
        # No array has a row for each training example.
        assert all(one.dtype.kind == "f" and min((*one.shape, 1)[:2]) < 40 for one in vars(member.classifier).values())


def test_the_shipped_inertial_model_serves_phone_watch_and_both():
    members = Model.loads((SHIPPED / "inertial-activity.zip").read_bytes()).members

    assert all("LyingDown" in "".join(members[view].labels) for view in ("phone", "watch", "phone+watch"))


def test_a_newcomer_gets_activities_from_a_phone_export_without_training(cli, real):
    cli("ingest", real("logger-exports") / "phyphox", "--participant", "p01")
    cli("infer")

    assert "Walking" in cli("query", "contexts").stdout


@pytest.mark.parametrize(
    "model", ["sklearn.ensemble.RandomForestClassifier", RidgeClassifier(), HistGradientBoostingClassifier(max_iter=9)]
)
def test_any_scikit_learn_estimator_is_a_model_that_another_process_can_load(study, model, monkeypatch):
    teach(study, lesson=GAITS)
    study.train("inertial-activity", model=model)
    monkeypatch.setattr(estimators, "_trusted", set())

    assert decided(study, simulation.motion(START, WALK)).label.tolist() == ["Walking"] * 5 + ["Running"] * 5


class Homemade(GaussianNB):
    pass


def test_a_stored_model_runs_foreign_code_only_once_it_is_trusted(study, monkeypatch):
    teach(study, lesson=GAITS)
    study.train("inertial-activity", model=Homemade())
    monkeypatch.setattr(estimators, "_trusted", set())
    with pytest.raises(SitugraphError, match=r"test_models\.Homemade"):
        study.infer()

    situgraph.trust("test_models.Homemade")

    assert study.infer()["decisions"] == 180


def test_the_plug_in_of_the_docs_works_as_an_installed_package(write, tmp_path):
    page = (Path(__file__).parents[1] / "docs" / "extending.md").read_text()
    code = [block.partition("```")[0] for block in page.split("```python\n") if block.startswith("# wristband.py")]
    write("wristband.py", code[0])
    write("wristband-1.dist-info/METADATA", "Name: wristband\nVersion: 1\n")
    entries = "[situgraph.mappers]\nband = wristband:MAPPER\n[situgraph.recognizers]\nshake = wristband:ShakeActivity\n"
    write("wristband-1.dist-info/entry_points.txt", entries)
    table = simulation.motion(START, [("Sitting", 30), ("Running", 30)])
    np.savez(
        tmp_path / "day.band.npz",
        seconds=table.time.astype("M8[us, UTC]").astype(int) / 1e6,
        acceleration=table.iloc[:, 1:4],
    )
    truth = simulation.intervals(START, "activity", [("Sitting", 30), ("Running", 30)])
    truth.to_csv(tmp_path / "annotations.csv", index=False)

    for command in (
        "ingest day.band.npz annotations.csv --participant p01",
        "train shake-activity",
        "infer",
        "query decisions --format csv",
    ):
        run = subprocess.run(
            [sys.executable, "-m", "situgraph", *command.split()], cwd=tmp_path, capture_output=True, text=True
        )
        assert run.returncode == 0, run.stderr

    decisions = pd.read_csv(write("decisions.csv", run.stdout)).query("recognizer == 'shake-activity'")
    assert decisions.label.tolist() == ["Sitting"] * 10 + ["Running"] * 10
