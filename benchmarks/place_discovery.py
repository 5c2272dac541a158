"""Place discovery on StudentLife: how good the proposed homes are, and how fast they are found against trackintel.

    python benchmarks/place_discovery.py STUDENTLIFE_FOLDER [--trackintel-python PYTHON] [--repeats 3]

Each side is timed twice, after an untimed ingest of the fixes into a store.

computation  Fixes in memory to stays, places and homes in memory, with libraries already imported.
             trackintel: generate_staypoints, generate_locations and location_identifier, in one job.
whole        A fresh process. Ours is `places discover` on a fresh copy of the store: it reads the graph, computes,
             validates, writes the graph and prints. trackintel's reads the CSV files, computes and stores nothing.

"At home" is a Home context after `infer`. The design was chosen on every other participant, from the first on.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

ZONE = "America/New_York"
COMMAND = "from situgraph.commands.places import places; places()"


def read_fixes(folder: Path) -> pd.DataFrame:
    paths = sorted(folder.rglob("gps_u*.csv"))
    tables = [pd.read_csv(path, index_col=False).assign(user_id=path.stem[4:]) for path in paths]
    fixes = pd.concat(tables, ignore_index=True)
    return fixes.assign(tracked_at=pd.to_datetime(fixes.time, unit="s", utc=True).dt.tz_convert(ZONE))


def timed(work: Callable[[], object]) -> list[float]:
    """CPU seconds, those of threads and child processes included, and wall seconds."""
    cpu, wall = sum(os.times()[:4]), time.perf_counter()
    work()
    return [sum(os.times()[:4]) - cpu, time.perf_counter() - wall]


def trackintel_side(folder: Path) -> None:
    """Its default gap of 15 minutes is shorter than the sampling interval, so it gets settings that suit the data."""
    import geopandas
    import trackintel

    fixes = read_fixes(folder).query("accuracy <= 200")
    points = geopandas.points_from_xy(fixes.longitude, fixes.latitude)
    frame = geopandas.GeoDataFrame(fixes[["user_id", "tracked_at"]], geometry=points, crs="EPSG:4326")
    positions, homes = trackintel.Positionfixes(frame), []

    def compute() -> None:
        _, stays = positions.generate_staypoints(gap_threshold=120)
        stays, _ = stays.generate_locations(epsilon=50)
        labelled = trackintel.analysis.location_identifier(stays, method="FREQ")
        homes.append(labelled[labelled.purpose == "home"].user_id.nunique())

    print(json.dumps({"seconds": timed(compute), "homes": homes[0], "version": trackintel.__version__}))


def speed(folder: Path, base: Path, store: Path, python: str, repeats: int) -> pd.DataFrame:
    import scipy.spatial  # noqa: F401

    from situgraph.recognizers.gps import discovery, presence

    tracks = [
        presence.Track.of(own.time.to_numpy() * 1_000_000, own[["latitude", "longitude", "accuracy"]].to_numpy())
        for _, own in read_fixes(folder).sort_values("time").groupby("user_id")
    ]
    outputs, rows = [], []

    def run(*arguments: object) -> list[float]:
        return timed(lambda: outputs.append(subprocess.check_output([str(one) for one in arguments])))

    for _ in range(repeats):
        shutil.rmtree(store, ignore_errors=True)
        shutil.copytree(base, store)
        ours = timed(lambda: [discovery.discover(track, ZONE) for track in tracks])
        rows.append(("computation", "situgraph", *ours))
        rows.append(("whole", "situgraph", *run(sys.executable, "-c", COMMAND, "discover", "--store", store)))
        rows.append(("whole", "trackintel", *run(python, "-W", "ignore", __file__, folder, "--trackintel-side")))
        theirs = json.loads(outputs[-1].splitlines()[-1])
        rows.append(("computation", "trackintel", *theirs["seconds"]))
    print(f"trackintel {theirs['version']} found {theirs['homes']} homes.")
    table = pd.DataFrame(rows, columns=["what", "side", "cpu_s", "wall_s"]).groupby(["what", "side"]).median()
    table = table.stack().unstack("side")
    return table.assign(times_faster=table.trackintel / table.situgraph)


def purchases(folder: Path, participant: str, fixes: pd.Series) -> pd.Series:
    """The times of the meal purchases that have a fix within ten minutes."""
    path = folder / "dinning" / f"{participant}.txt"
    if not path.exists():
        return fixes[:0]
    bought = pd.to_datetime(pd.read_csv(path, header=None)[0]).dt.tz_localize(ZONE, nonexistent="shift_forward")
    margin = pd.Timedelta(minutes=10)
    return bought[fixes.searchsorted(bought + margin, side="right") > fixes.searchsorted(bought - margin)]


def quality(folder: Path, store: Path) -> pd.DataFrame:
    from situgraph import Study

    with Study(store) as study:
        study.infer()
        contexts, maps = study.query("contexts", category="location"), study.query("places")
    rows = []
    for participant, own in read_fixes(folder).groupby("user_id"):
        fixes = own.tracked_at.sort_values()
        home = contexts[(contexts.participant == participant) & (contexts.label == "Home")]
        row = {"people": 1, "homes": int((maps.participant == participant).any())}
        for what, instants in (("night", fixes[fixes.dt.hour < 6]), ("meal", purchases(folder, participant, fixes))):
            begun, over = (home[edge].searchsorted(instants, side="right") for edge in ("start", "end"))
            row |= {what: len(instants), f"{what}_at_home": np.count_nonzero(begun > over)}
        rows.append(row)
    print("Location contexts:", contexts.label.value_counts().to_dict())
    people = pd.DataFrame(rows)
    table = pd.DataFrame({"all": people.sum(), "design": people[::2].sum(), "unused": people[1::2].sum()}).T
    return table.assign(**{f"{what}_at_home": table[f"{what}_at_home"] / table[what] for what in ("night", "meal")})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--trackintel-python", default=sys.executable, help="A Python that has trackintel 1.4.2.")
    parser.add_argument("--repeats", type=int, default=3, help="The median time is reported.")
    parser.add_argument("--trackintel-side", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.trackintel_side:
        return trackintel_side(arguments.folder)
    with TemporaryDirectory() as scratch:
        base, store = Path(scratch, "base"), Path(scratch, "store")
        ingest = ["ingest", arguments.folder, "--format", "studentlife", "--store", base]
        subprocess.run([sys.executable, "-m", "situgraph", *ingest], check=True)
        print(speed(arguments.folder, base, store, arguments.trackintel_python, arguments.repeats).round(2))
        print(quality(arguments.folder, store).round(3).to_string())


if __name__ == "__main__":
    main()
