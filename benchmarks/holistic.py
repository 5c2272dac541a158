"""The whole pipeline on people it has not seen, against annotations in all categories.

    python benchmarks/holistic.py DATA PICTURE

No data set has activity, location and emotion together, so each recording is COMPOSED of real clips of different
people: the continuous motion of a HAPT user, an EmoDB speaker's sentences, and a StudentLife student's position
fixes around their three most visited spots, retimed. Which spot is called what, and when each clip plays, is made up.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import soundfile

from situgraph import Study, simulation
from situgraph.recognizers.gps.geodesy import distance_m

START = pd.Timestamp("2024-05-06 09:00", tz="UTC")
# A HAPT user, an EmoDB speaker and a student. None of them took part in training or in the design of a model.
PEOPLE = {"composed-1": ("22", "08", "u01"), "composed-2": ("24", "14", "u03")}
STAYS = [("Office", 66), ("Home", 105), ("Gym", 189)]
MOODS = {"N": ("Neutral", 15), "W": ("Anger", 90), "T": ("Sadness", 150), "F": ("Happiness", 240)}
FIX_EVERY_S = 3


def add_location(study, fixes_file, whose):
    fixes = pd.read_csv(fixes_file, index_col=False)[["latitude", "longitude", "accuracy"]]
    places, parts = [], []
    for label, seconds in STAYS:
        centre = np.array(fixes[["latitude", "longitude"]].round(4).value_counts().idxmax())
        distance = distance_m(fixes.to_numpy(), centre)
        places.append((label, *centre, 50))
        parts.append(fixes[distance < 100].sample(seconds // FIX_EVERY_S, replace=True, random_state=0))
        fixes = fixes[distance > 300]
    track = pd.concat(parts, ignore_index=True)
    track["time"] = START + pd.to_timedelta(FIX_EVERY_S * track.index, unit="s")
    study.ingest(track, pd.DataFrame(places, columns=["label", "latitude", "longitude", "radius_m"]), **whose)
    study.ingest(simulation.intervals(START, "location", STAYS), format="annotations", **whose)


def add_speech(study, clips, whose):
    for letter, (label, second) in MOODS.items():
        sound = np.concatenate([soundfile.read(clip)[0] for clip in clips if clip.name[5] == letter])[: 30 * 16_000]
        start = START + pd.Timedelta(seconds=second)
        with TemporaryDirectory() as scratch:
            soundfile.write(Path(scratch, "speech.wav"), sound, 16_000)
            study.ingest(Path(scratch, "speech.wav"), start=start.isoformat(), **whose)
        study.ingest(
            simulation.intervals(start, "emotion", [(label, len(sound) / 16_000)]), format="annotations", **whose
        )


def run(data, picture):
    """`data` gives the folder of a data set by its name."""
    motion, speech = sorted(data("uci-hapt").rglob("acc_*.txt")), sorted(data("emodb").rglob("*.wav"))
    users, speakers, _ = zip(*PEOPLE.values(), strict=True)
    with Study() as study:
        study.ingest(*(path for path in motion if path.stem[-2:] not in users))
        study.ingest(*(path for path in speech if path.name[:2] not in speakers))
        study.train("inertial-activity")
        study.train("audio-emotion")
        for name, (user, speaker, student) in PEOPLE.items():
            whose = {"participant": name, "dataset": "composed from real clips"}
            study.ingest(*(path for path in motion if path.stem[-2:] == user), start=START.isoformat(), **whose)
            add_speech(study, [path for path in speech if path.name[:2] == speaker], whose)
            add_location(study, data("studentlife") / "sensing" / "gps" / f"gps_{student}.csv", whose)
        result = study.evaluate("pipeline", dataset=whose["dataset"])
    result.plot(picture)
    return result.scores[result.scores.measure == "accuracy"].pivot(index="task", columns="model", values="value")


if __name__ == "__main__":
    print(run(Path(sys.argv[1]).joinpath, sys.argv[2]).round(3))
