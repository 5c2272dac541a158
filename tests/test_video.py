import numpy as np
import pandas as pd
import pytest
from support import START, at, teach, timeline

from situgraph import SitugraphError, simulation
from situgraph.kg.windows import JOINT_NAMES
from situgraph.recognizers.video import features

BODY = np.random.default_rng(0).uniform([-0.3, -0.9, 2.4], [0.3, 0.8, 2.6], (20, 3))
LESSON = [("Sitting", 30), ("Walking", 30), ("Running", 30)]


def skeletons(bouts, start=START, seed=0):
    """A simulated figure at 30 frames a second whose joints swing more the faster it goes."""
    size = np.concatenate(
        [np.full(30 * seconds, {"Sitting": 0, "Walking": 0.1, "Running": 0.3}[name]) for name, seconds in bouts]
    )
    swing = size[:, None] * np.sin(np.arange(len(size))[:, None] * np.pi / 7.5 + np.arange(60))
    joints = BODY.ravel() + swing + np.random.default_rng(seed).normal(0, 0.002, swing.shape)
    table = pd.DataFrame(joints, columns=[f"{joint}_{axis}" for joint in JOINT_NAMES for axis in "xyz"])
    return table.assign(time=start.timestamp() + np.arange(len(table)) / 30)


def teach_video(study, model=None):
    for seed in range(3):
        whose = {"participant": f"actor-{seed}", "dataset": "stage"}
        study.ingest(skeletons(LESSON, seed=seed + 1), **whose)
        study.ingest(simulation.intervals(START, "activity", LESSON), format="annotations", **whose)
    return study.train("video-activity", model=model)


@pytest.mark.parametrize("model", ["paper", "default"])
def test_windows_of_three_seconds_overlap_by_half_also_across_files(study, model):
    teach_video(study, model)
    table = skeletons([("Walking", 9)])
    for part in (table[180:], table[:180]):
        study.ingest(part, participant="p01")
        study.infer()

    decisions = study.query("decisions", participant="p01")

    assert decisions.start.tolist() == [at(second) for second in (0, 1.5, 3, 4.5, 6)]
    assert timeline(study, "activity") == [("Walking", 0, 9)]


def test_the_published_features_are_distances_and_angles_to_the_horizontal():
    joints = np.zeros((1, 90, 20, 3), dtype=np.float32)
    joints[0, :, 1] = [1, 2**0.5, 1]

    row = features.paper_features(joints)[0]

    assert row[[0, 190, 380, 570]] == pytest.approx([2, np.pi / 4, 0, 0], abs=1e-6)


def test_a_recognizer_that_falls_silent_does_not_stall_the_fusion(study):
    teach(study)
    teach_video(study)
    study.ingest(simulation.motion(START, [("Walking", 18)]), participant="p01")
    study.ingest(skeletons([("Walking", 6), ("Running", 12)], at(12)), participant="p01")
    study.infer()

    assert timeline(study, "activity") == [("Walking", 0, 18), ("Running", 18, 30)]


def test_the_recognizer_that_validates_better_wins_a_disagreement(study):
    teach_video(study, "paper")
    teach(study)
    # A third trainer whose labels are swapped lowers the inertial recognizer's weight.
    whose = {"participant": "muddled", "dataset": "lesson"}
    study.ingest(simulation.motion(START, [("Sitting", 15), ("LyingDown", 15)], 5), **whose)
    study.ingest(
        simulation.intervals(START, "activity", [("LyingDown", 15), ("Sitting", 15)]), format="annotations", **whose
    )
    assert study.train("inertial-activity", model="paper").validation_accuracy < 0.9

    study.ingest(simulation.motion(START, [("Running", 9)]), skeletons([("Walking", 9)]), participant="p01")
    study.infer()

    assert timeline(study, "activity") == [("Walking", 0, 9)]


def test_joints_in_millimetres_are_refused(study):
    table = skeletons([("Walking", 3)])
    table.iloc[:, :60] *= 1000

    with pytest.raises(SitugraphError, match="metres"):
        study.ingest(table, participant="p01")
