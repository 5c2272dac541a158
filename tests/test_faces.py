import numpy as np
import pandas as pd
import pytest
from support import START, at, count, intervals, timeline

from situgraph import SitugraphError
from situgraph.kg.windows import ACTION_UNIT_NAMES

SHOWN = {"Neutral": [], "Happiness": ["AU06_r", "AU12_r"], "Anger": ["AU04_r", "AU07_r"]}


def frames(*bouts, seed=0):
    """Simulated output of OpenFace, at 10 frames a second, for bouts of emotion and seconds."""
    labels = np.repeat([label for label, _ in bouts], [10 * seconds for _, seconds in bouts])
    units = pd.DataFrame(np.random.default_rng(seed).uniform(0, 0.4, (len(labels), 35)), columns=ACTION_UNIT_NAMES)
    for label, names in SHOWN.items():
        units.loc[labels == label, names] += 1.5
    head = {"frame": units.index + 1, "face_id": 0, "timestamp": units.index / 10, "confidence": 0.98, "success": 1}
    return pd.concat([pd.DataFrame(head), units.round(2)], axis=1)


@pytest.fixture
def see(study, write):
    def ingest(table, participant="p01"):
        path = write(f"{participant}.csv", table.to_csv(index=False).replace(",", ", "))
        return study.ingest(path, participant=participant, start=START.isoformat())

    return ingest


def test_frames_become_emotions_and_a_lost_face_a_gap(study, see):
    for seed, name in enumerate(("a", "b"), 1):
        see(frames(*((label, 15) for label in SHOWN), seed=seed), name)
        rows = [("emotion", label, 15 * row, 15 * row + 15) for row, label in enumerate(SHOWN)]
        study.ingest(intervals(*rows, participant=name), format="annotations")
    study.train("video-emotion")
    table = frames(("Happiness", 60), ("Anger", 12))
    table.loc[120:179, ["success", "confidence", *ACTION_UNIT_NAMES]] = 0
    see(table)
    study.infer()

    # A minute of smiling does not become the face's baseline.
    assert timeline(study, "emotion") == [("Happiness", 0, 12), ("Happiness", 18, 60), ("Anger", 60, 72)]


def test_only_means_are_stored(study, see):
    see(frames(("Neutral", 30)))

    stored = study.query("SELECT (STRLEN(STR(?o)) AS ?n) { ?w a sg:FaceWindow ; ?p ?o FILTER(STRLEN(STR(?o)) > 99) }")

    # Base64 of one time and 35 numbers, where each window had 30 frames.
    assert stored.n.tolist() == [192] * 10


def test_a_table_of_clips_keeps_their_times(study):
    clips = frames(("Neutral", 1))[list(ACTION_UNIT_NAMES)][:2].assign(start=[at(1), at(20)], end=[at(5), at(29)])
    study.ingest(clips, participant="p01")

    found = study.query("SELECT ?a ?z { ?w a sg:FaceWindow ; sg:hasStartTime ?a ; sg:hasEndTime ?z } ORDER BY ?a")

    assert list(zip(found.a, found.z, strict=True)) == [(at(1), at(5)), (at(20), at(29))]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda table: table.assign(face_id=table.index % 2), "several faces"),
        (lambda table: table.drop(columns="AU45_c"), "no column au45_c"),
        (lambda table: table.assign(AU12_r=60), "0 to 5"),
    ],
)
def test_a_table_that_would_mislead_is_refused(study, see, spoil, message):
    with pytest.raises(SitugraphError, match=message):
        see(spoil(frames(("Neutral", 6))))
    assert count(study, "?w a sg:FaceWindow") == 0


def test_ravdess_actors_unseen_in_training(study, real):
    assert study.ingest(real("ravdess-action-units"))["annotations"] == 1200

    default, alone = (study.evaluate("video-emotion", model=model) for model in (None, "no-baseline"))

    assert len(set(default.classes.label)) == 8
    assert 0.55 < alone.score("accuracy") < 0.65 < default.score("accuracy")
