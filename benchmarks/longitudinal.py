"""The longitudinal benchmark on simulated cohorts of GLOBEM's size, where the right answer is known.

    python benchmarks/longitudinal.py planted  [--group G]... [--task T]... [--seeds N] [--jobs N] [--small]
    python benchmarks/longitudinal.py null     (the same options)
    python benchmarks/longitudinal.py spurious [--seeds N] [--small]

planted   Every learning method should beat chance.
null      Labels are independent of the features, so about one interval in forty should lie above chance.
          past-future is left out: people differ in habits and in mood, so recognizing them does beat chance there.
spurious  A strong feature follows the label in training, to differing degrees, and opposes it in the test.

A time includes reading the graph and storing the results. CPU time and memory are those of this process, so they
are complete only with one job. The methods were designed on cohorts with other seeds than these.
"""

import argparse
import logging
import resource
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from situgraph import Study
from situgraph.longitudinal.simulation import FULL_SIZE, Simulation
from situgraph.longitudinal.tasks import PAST_FUTURE, PUBLISHED
from situgraph.recognizers.behaviour.registry import METHODS

SMALL = ((20, 120),) * 4
DEEP = [name for name, (home, _) in METHODS.items() if home.startswith("deep.")]
ADDED = ["last-label", "person-majority", "consensus"]
GROUPS = {"classical": [name for name in METHODS if name not in DEEP + ADDED], "added": ADDED, "deep": DEEP}
BASELINES = ["majority", *ADDED[:2]]
SCENES = {
    "planted": {"seed": 1},
    "null": {"signal": 0, "seed": 2},
    "spurious": {"signal": 1.5, "misleading": 0.25, "spurious": (0.05, 0.98, 0.95, 0.45), "seed": 3},
}
FIRST_COHORT = """SELECT ?dataset ?role {
  VALUES ?dataset { UNDEF } BIND(IF(?dataset = "simulated_1", "test", "train") AS ?role)
}"""


def timed(what, work):
    cpu, clock = time.process_time(), time.monotonic()
    result = work()
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    spent = f"{time.process_time() - cpu:.0f} CPU s, {time.monotonic() - clock:.0f} s on the clock"
    print(f"{what}: {spent}, {gigabytes:.2f} GB at most so far", flush=True)
    return result


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("scene", choices=SCENES)
    parser.add_argument("--group", action="append", choices=GROUPS)
    parser.add_argument("--task", action="append", default=[])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--small", action="store_true", help="80 people and 480 labels")
    parser.add_argument("--store", type=Path, help="keep this scene's store here, and resume from it")
    options = parser.parse_args(argv)
    groups, tasks = {name: GROUPS[name] for name in options.group or GROUPS}, options.task
    if options.scene == "null":
        tasks = tasks or [task for task in PUBLISHED if task != PAST_FUTURE]
    if options.scene == "spurious":
        groups, tasks = {"erm and irm": ["erm-1dcnn", "irm"]}, [FIRST_COHORT]
    # Nobody really returns, so everyone trains, which is also the most work.
    cells, settings = [], {"seeds": options.seeds, "jobs": options.jobs, "keep_returning": True}
    with TemporaryDirectory() as scratch, Study(options.store or Path(scratch, "store")) as study:
        if study.query("participants").empty:
            Simulation(SMALL if options.small else FULL_SIZE, **SCENES[options.scene]).write(Path(scratch, "data"))
            print(timed("ingest", lambda: study.ingest(Path(scratch, "data"))))
        for name, methods in groups.items():
            result = timed(name, partial(study.benchmark, methods, tasks, **settings))
            print(result.render("table"), flush=True)
            cells.append(result.cells())
    cells = pd.concat(cells)
    # The published pairs are four of the twelve, and no further evidence.
    learned = cells[~cells.method.isin(BASELINES) & ~cells.task.str.startswith("published pairs")]
    above = (learned.lower > 0.5).groupby(learned.task, sort=False).agg(["sum", "count"])
    print(above.set_axis(["intervals above chance", "cells"], axis=1).to_string())
    return cells


if __name__ == "__main__":
    logging.basicConfig(format="%(message)s")
    logging.getLogger("situgraph.longitudinal.benchmark").setLevel("DEBUG")
    main()
