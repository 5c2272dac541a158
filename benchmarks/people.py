"""Ten times the people: each has a few small files of their own, so what counts is the cost of a file and a person.

    python benchmarks/people.py [PEOPLE]

The people are simulated, with half a minute of motion, two hours of GPS and two places.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from interfaces import command, seconds
from person_day import PLACES, START

from situgraph import simulation

COMMANDS = {
    "infer": ["infer"],
    "query hours": ["query", "hours"],
    "places discover": ["places", "discover"],
    "features": ["features"],
    "ontology add": ["ontology", "add", "everyday"],
    "validate": ["validate"],
    "forget": ["forget", "p0", "--yes"],
}


def write(folder, people):
    names, places = [f"p{number}" for number in range(people)], ["Home", "Office"]
    tables = {
        "motion": simulation.motion(START, [("Sitting", 15), ("Walking", 15)]),
        "track": simulation.track(START, [(PLACES[name], 3600) for name in places], interval_s=300),
        "places": pd.DataFrame(
            [(name, *PLACES[name], 80) for name in places], columns=["label", "latitude", "longitude", "radius_m"]
        ),
    }
    folder.mkdir()
    pd.DataFrame({"participant": names, "timezone": "Europe/Berlin"}).to_csv(folder / "participants.csv", index=False)
    for kind, table in tables.items():
        for name in names:
            table.assign(participant=name).to_csv(folder / f"{name}-{kind}.csv", index=False)


def measure(people):
    with TemporaryDirectory() as scratch:
        write(files := Path(scratch, "files"), people)
        commands = {"ingest": ["ingest", files], **COMMANDS}
        return {name: seconds(command, words, Path(scratch, "store")) for name, words in commands.items()}


if __name__ == "__main__":
    few = int(sys.argv[1]) if len(sys.argv) > 1 else 100
    table = pd.DataFrame({people: measure(people) for people in (few, 10 * few)})
    print(table.assign(times=table[10 * few] / table[few]).round(1).to_string())
