"""What each command costs for one person's recording, in a folder or in an empty server.

    python benchmarks/scale.py HAPT_FOLDER [--hours 24] [--store URL] [--only COMMAND] [--without-motion]

The recording is that of `person_day.py`, and the model is the shipped one. CPU time and memory are the command's own,
without those of a server.
"""

import argparse
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from person_day import compose, measured, whereabouts


def megabytes(path: Path) -> float:
    return sum(one.stat().st_size for one in [path, *path.rglob("*")]) / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hapt", type=Path)
    parser.add_argument("--hours", type=float, default=24)
    parser.add_argument("--store")
    parser.add_argument("--only")
    parser.add_argument("--without-motion", action="store_true")
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        if arguments.without_motion:
            whereabouts(folder, arguments.hours)
        else:
            compose(arguments.hapt, folder, arguments.hours)
        files = sorted(folder.glob("*.csv"))
        store = arguments.store or folder / "store"
        for command in (
            ["ingest", *files, "--participant", "p01"],
            ["infer"],
            ["query", "SELECT (COUNT(*) AS ?triples) { ?s ?p ?o }"],
            ["query", "hours", "--format", "csv"],
            ["validate"],
            ["backup", folder / "backup"],
        ):
            if arguments.only not in (None, command[0]):
                continue
            began = time.perf_counter()
            cpu_s, peak_kb = measured([sys.executable, "-m", "situgraph", *command, "--store", store])
            print(f"{command[0]}: {time.perf_counter() - began:.1f} s, {cpu_s:.1f} s of CPU, {peak_kb / 1e3:.0f} MB")
        for path in (*files, folder / "store", folder / "backup"):
            if path.exists():
                print(f"{path.name}: {megabytes(path):.1f} MB")


if __name__ == "__main__":
    main()
