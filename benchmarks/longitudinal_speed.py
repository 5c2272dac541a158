"""The CPU time of Chikersal's features, of Reorder's training steps, and of ingesting a cohort of full width.

    python benchmarks/longitudinal_speed.py [GLOBEM_SAMPLE_FOLDER]

The first two use simulated cohorts of full size. The third repeats the people of the sample's third cohort under new
names until it has as many days as the largest simulated one.
"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from longitudinal import timed
from threadpoolctl import threadpool_limits

from situgraph import Study
from situgraph.longitudinal import cells, samples
from situgraph.longitudinal.simulation import Simulation
from situgraph.recognizers.behaviour import registry

COPIES = 35
STEPS = 200


def cpu_seconds(work):
    start = time.process_time()
    work()
    return time.process_time() - start


def methods(folder):
    Simulation(seed=1).write(folder)
    with Study() as study:
        study.ingest(folder)
        found = samples.load(study.graph, samples.target(study.graph, None, None), [], lambda names: names)
    spent = cpu_seconds(lambda: cells.described(registry.resolve("chikersal"), found.table, found.windows))
    print(f"Chikersal's 5,120 features: {1000 * spent / len(found.table):.2f} ms a window")
    reorder, rows = registry.resolve("reorder"), np.flatnonzero(found.table.cohort != "simulated_1")
    train, labels = cells.described(reorder, found.table, found.windows)[rows], found.table.positive.to_numpy()[rows]
    reorder.epochs, reorder.steps = 2, STEPS // 2
    # On the sample, whose cohorts have 30 labels each, the reference's batch cannot exceed 90.
    for reorder.batch_size in (512, 90):
        # The first fit imports and warms up. Each includes its set-up, and a check on held-out people per 100 steps.
        each = [1000 * cpu_seconds(lambda: reorder.fit(train, labels, 0)) / STEPS for _ in range(8)][1:]
        spread = f"from {min(each):.1f} to {max(each):.1f}"
        print(f"Reorder, batch {reorder.batch_size}: {np.median(each):.1f} ms a step ({spread})")


def wide_ingest(sample, folder):
    for path in (sample / "INS-W-sample_3").glob("*/*.csv"):
        header, _, rows = path.read_text().partition("\n")
        (copy := folder / "wide_1" / path.parent.name / path.name).parent.mkdir(parents=True, exist_ok=True)
        copy.write_text(header + "\n" + "".join(rows.replace("INS-W_", f"{number}_") for number in range(COPIES)))
    with Study(folder / "store") as study:
        print(timed("A cohort with all 5,508 columns", lambda: study.ingest(folder / "wide_1")))


if __name__ == "__main__":
    with TemporaryDirectory() as scratch, threadpool_limits(1):
        if len(sys.argv) > 1:
            wide_ingest(Path(sys.argv[1]), Path(scratch, "wide"))
        methods(Path(scratch, "simulated"))
