import numpy as np
import pandas as pd
import pytest
from support import START, at, count, snapshot, teach, timeline

from situgraph import SitugraphError, simulation
from situgraph.kg import times
from situgraph.kg.windows import ACCELERATION, MOTION, Windows
from situgraph.recognizers.inertial import paper

WALK = [("Sitting", 12), ("Walking", 18)]
EXPECTED = [("Sitting", 0, 12), ("Walking", 12, 30)]


def recognized(study, table, **options):
    study.ingest(table, participant="p01", **options)
    study.infer()
    return timeline(study, "activity")


def test_decisions_carry_confidence_model_and_window(study):
    training = teach(study)

    assert recognized(study, simulation.motion(START, WALK)) == EXPECTED
    decisions = study.query("decisions", participant="p01")
    assert len(decisions) == 10
    assert set(decisions.model) == {training.model}
    assert decisions.confidence.between(0.33, 1).all()
    assert count(study, "?d a sosa:Observation ; prov:used/sg:participant/rdfs:label 'p01'") == 10


def test_a_window_waits_in_the_store_until_it_is_full(study):
    teach(study)
    table = simulation.motion(START, WALK)

    assert recognized(study, table[:700]) == [("Sitting", 0, 12)]
    assert recognized(study, table[700:]) == EXPECTED


def test_no_window_bridges_a_gap(study):
    teach(study)
    table = simulation.motion(START, [("Walking", 12)])

    assert recognized(study, table[~table.time.between(at(4), at(4.5))]) == [("Walking", 0, 3), ("Walking", 6, 12)]


@pytest.mark.parametrize("rate_hz", [20, 50, 133])
def test_samples_are_resampled_by_their_timestamps(study, rate_hz):
    steps = np.arange(3 * rate_hz) + np.random.default_rng(0).uniform(0, 0.4, 3 * rate_hz)
    seconds = steps / rate_hz
    table = pd.DataFrame({"time": START.timestamp() + seconds, "acc_x": seconds, "acc_y": 0.0, "acc_z": 9.8})
    study.ingest(table, participant="p01")

    start = int(START.timestamp()) * times.SECOND
    samples = Windows.within(study.graph, "p01", MOTION, (start, start + times.HOUR)).samples(ACCELERATION)

    ramp = samples.resample(np.array([0]), 150)[0, :, 0]
    assert ramp[2:-3] == pytest.approx(np.arange(150)[2:-3] / 50, abs=1e-4)


def test_the_published_features_of_a_known_signal():
    wave = 5 + 2 * np.sin(2 * np.pi * 2 * (np.arange(150) + 0.25) / 50)
    features = paper.features(np.repeat(wave[None, :, None], 3, axis=2).astype(np.float32), None)[0]

    # Mean, 11 crossings within six periods, deviation, range, then minimum, quartiles and maximum.
    assert features[:9] == pytest.approx([5, 11 / 150, 2**0.5, 4, 3, 5 - 2**0.5, 5, 5 + 2**0.5, 7], abs=0.15)
    assert features[1] == pytest.approx(11 / 150)


@pytest.mark.parametrize("devices", [["phone"], ["watch"], ["phone", "watch"]])
def test_a_model_of_both_devices_serves_either_or_both(study, devices):
    teach(study, ("phone", "watch"))
    for device in devices:
        found = recognized(study, simulation.motion(START, WALK), device=device)

    assert found == EXPECTED
    assert count(study, "?d prov:used/sg:participant/rdfs:label 'p01'") == 10 * len(devices)


def test_an_accelerometer_alone_is_enough(study):
    teach(study)

    assert recognized(study, simulation.motion(START, WALK).filter(regex="time|acc")) == EXPECTED


def test_a_phone_model_is_not_applied_to_a_watch(study, caplog):
    teach(study)

    assert recognized(study, simulation.motion(START, WALK), device="watch") == []
    assert "passed over 10 windows" in caplog.text


def test_a_new_model_outdates_old_decisions_and_the_same_model_does_not(study):
    teach(study)
    assert recognized(study, simulation.motion(START, [("Standing", 9)])) != [("Standing", 0, 9)]
    before = snapshot(study)
    study.train("inertial-activity", dataset="lesson", model="paper")
    assert snapshot(study) == before

    more = {"participant": "trainer-9", "dataset": "more"}
    study.ingest(simulation.motion(START, [("Standing", 30)], seed=9), **more)
    study.ingest(simulation.intervals(START, "activity", [("Standing", 30)]), format="annotations", **more)
    study.train("inertial-activity", model="paper")
    study.infer()

    assert timeline(study, "activity") == [("Standing", 0, 9)]


def test_training_takes_only_windows_within_one_label_of_the_chosen_people(study):
    teach(study, lesson=[("Sitting", 10), ("Walking", 20)])

    training = study.train("inertial-activity", participants="trainer-1", model="paper")

    assert (training.participants, training.examples) == (["trainer-1"], {"Sitting": 3, "Walking": 6})


def test_another_recording_of_the_same_device_and_time_is_not_blended_in(study):
    study.ingest(simulation.motion(START, [("Sitting", 9)]), participant="p01")
    before = snapshot(study)

    for start in (START, at(0.007)):
        with pytest.raises(SitugraphError, match="--device"):
            study.ingest(simulation.motion(start, [("Walking", 9)]), participant="p01")
    assert snapshot(study) == before


def test_training_without_annotations_says_what_is_missing(study):
    study.ingest(simulation.motion(START, WALK), participant="p01")

    with pytest.raises(SitugraphError, match="Ingest annotations"):
        study.train("inertial-activity")
