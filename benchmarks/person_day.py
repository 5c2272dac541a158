"""A person-day of 50 Hz six-axis CSV to stored, validated high-level contexts, against TSFEL's features alone.

    python benchmarks/person_day.py HAPT_FOLDER [--hours 24] [--model paper] [--without-peer]

The day is HAPT's recordings of users 21 to 25, repeated, and the model is trained on the others beforehand.
Our time is that of two fresh processes, `ingest` and `infer`. TSFEL is handed windows that are already in memory.
"""

import argparse
import subprocess
import sys
import time
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from peers import COLUMNS, published_kinds

from situgraph import Study, simulation
from situgraph.ingestion import save_frame

START = pd.Timestamp("2024-05-06", tz="UTC")
DAY_ROWS = 24 * 3600 * 50
PLACES = {"Home": (52.50, 13.40), "Office": (52.52, 13.39), "Gym": (52.51, 13.42)}


def recorded(hapt: Path, users: str) -> np.ndarray:
    """The six axes of the users who match a pattern, end to end."""
    return np.concatenate(
        [
            np.hstack([np.loadtxt(acc) * 9.80665, np.loadtxt(acc.with_name(acc.name.replace("acc", "gyro")))])
            for acc in sorted(hapt.rglob(f"acc_*_user{users}.txt"))
        ]
    )


def compose(hapt: Path, folder: Path, hours: float) -> np.ndarray:
    rows = round(hours * 3600 * 50)
    samples = np.resize(recorded(hapt, "2[1-5]"), (min(rows, DAY_ROWS), 6)).round(5)
    with (folder / "motion.csv").open("wb") as file:
        for first in range(0, rows, DAY_ROWS):
            # Each day differs in its last digit, or the store would keep equal windows only once.
            table = pd.DataFrame((samples[: rows - first] + first // DAY_ROWS / 1e5).round(5), columns=COLUMNS)
            table.insert(0, "time", int(START.timestamp()) * 1000 + 20 * (first + np.arange(len(table))))
            options = pyarrow.csv.WriteOptions(include_header=not first)
            pyarrow.csv.write_csv(pa.Table.from_pandas(table), file, options)
    whereabouts(folder, hours)
    return samples


def whereabouts(folder: Path, hours: float) -> None:
    stays = [(PLACES[name], hours * 900) for name in ("Home", "Office", "Gym", "Home")]
    save_frame(simulation.track(START, stays, interval_s=60), folder / "track.csv")
    lines = "".join(f"{name},{lat},{lon},80\n" for name, (lat, lon) in PLACES.items())
    (folder / "places.csv").write_text("label,latitude,longitude,radius_m\n" + lines)


def measured(command: list[object]) -> tuple[float, float]:
    """A command's CPU seconds and peak kilobytes. A child would inherit our peak, so a small process starts it."""
    script = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=sys.stderr); "
        "used = resource.getrusage(resource.RUSAGE_CHILDREN); print(used.ru_utime + used.ru_stime, used.ru_maxrss)"
    )
    cpu_s, peak = map(float, subprocess.check_output([sys.executable, "-c", script, *command]).split())
    return cpu_s, peak / (1024 if sys.platform == "darwin" else 1)


def ours(hapt: Path, folder: Path, model: str | None) -> float:
    store = folder / "store"
    with Study(folder / "training") as study:
        study.ingest(*(path for path in hapt.rglob("acc_*.txt") if int(path.stem[-2:]) <= 20))
        study.train("inertial-activity", model=model)
        study.infer()
    (folder / "training").rename(store)
    files = [folder / name for name in ("motion.csv", "track.csv", "places.csv")]
    total = 0.0
    for command in (["ingest", *files, "--participant", "p01"], ["infer"]):
        began = time.perf_counter()
        cpu_s, peak_kb = measured([sys.executable, "-m", "situgraph", *command, "--store", store])
        total += (taken := time.perf_counter() - began)
        print(f"  {command[0]}: {taken:.1f} s, {cpu_s:.1f} s of CPU, {peak_kb / 1e3:.0f} MB of memory")
    size = sum(path.stat().st_size for path in store.rglob("*"))
    print(f"  store {size / 1e6:.0f} MB, CSV {files[0].stat().st_size / 1e6:.0f} MB")
    return total


def peer(samples: np.ndarray, jobs: int | None) -> float:
    import tsfel

    settings = published_kinds()
    windows, features = list(samples.reshape(-1, 150, 6)), []
    began = time.perf_counter()
    # Its fastest way: arrays, and few enough at a time, since it copies all results so far for each window.
    for first in range(0, len(windows), 1800):
        part = windows[first : first + 1800]
        features.append(tsfel.time_series_features_extractor(settings, part, fs=50, n_jobs=jobs, verbose=0))
    taken = time.perf_counter() - began
    print(f"TSFEL, {'all cores' if jobs else 'one core'}: {taken:.1f} s for {pd.concat(features).shape} features")
    return taken


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hapt", type=Path)
    parser.add_argument("--hours", type=float, default=24)
    parser.add_argument("--model")
    parser.add_argument("--without-peer", action="store_true")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    with TemporaryDirectory() as scratch:
        samples = compose(arguments.hapt, Path(scratch), arguments.hours)
        taken = ours(arguments.hapt, Path(scratch), arguments.model)
    print(f"situgraph: {taken:.1f} s for {arguments.hours:g} hours")
    if arguments.without_peer:
        return
    samples = np.resize(samples, (round(arguments.hours * 3600 * 50), 6))
    single, parallel = peer(samples, None), peer(samples, -1)
    print(f"{single / taken:.1f} times faster than TSFEL on one core, {parallel / taken:.1f} times on all cores")


if __name__ == "__main__":
    main()
