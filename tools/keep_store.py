"""Write the small store that the tests keep, so that later versions must show that they can still open it.

    python tools/keep_store.py

Run it when the store format gets a new number, and keep the files of earlier formats. All its data are simulated.
"""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from situgraph import Study, simulation
from situgraph.kg.store import FORMAT_VERSION

START = pd.Timestamp("2024-05-06 11:00", tz="Europe/Berlin")
HOME = (52.5, 13.4)
LESSON = [("Sitting", 12), ("Walking", 12)]


def build(study: Study) -> None:
    people = pd.DataFrame({"participant": ["p01", "p02"], "timezone": "Europe/Berlin", "age": [30, 41]})
    study.ingest(people, format="participants")
    for seed, name in enumerate(people.participant):
        study.ingest(simulation.motion(START, LESSON, seed), participant=name)
        study.ingest(simulation.intervals(START, "activity", LESSON), format="annotations", participant=name)
    places = pd.DataFrame([("Home", *HOME, 80)], columns=["label", "latitude", "longitude", "radius_m"])
    study.ingest(places, simulation.track(START, [(HOME, 60)]), participant="p01")
    study.train("inertial-activity")
    study.evaluate("inertial-activity")
    study.infer()


def main() -> None:
    with TemporaryDirectory() as scratch:
        with Study(scratch) as study:
            build(study)
            study.graph.store.optimize()
        for log in Path(scratch).rglob("LOG*"):
            log.unlink()  # RocksDB's diary, which names this machine's folders.
        print(
            shutil.make_archive(
                str(Path(__file__).parents[1] / f"tests/stores/format-{FORMAT_VERSION}"), "zip", scratch
            )
        )


if __name__ == "__main__":
    main()
