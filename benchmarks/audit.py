"""Every figure of docs/audit.md.

    python benchmarks/audit.py DATA [published] [false-alarms] [remedies] [linking]

DATA holds the folders one-minute-app-usage, uci-har-test, motionsense and wisdm-2019.
"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.stats import binomtest

from situgraph import Study
from situgraph.audit import recordings, verdicts
from situgraph.audit.targets import Folds, Target
from situgraph.mappers.summaries import FEATURES
from situgraph.recognizers.attributes.inference import Discriminant
from situgraph.recognizers.threads import single_threaded

ONE_MINUTE = "one-minute-app-usage"
PAPER = {"gender": 0.982, "age": 0.917, "hand": 0.404, "app": 0.365}
DEALS = 400


def show(title, table):
    print(f"\n{title}\n{table.round(3).to_string(index=False)}", flush=True)


def feature_errors(folder):
    """For each raw recording, how far our features lie from the nearest row of the authors' tables, and of ours."""
    with Study() as study:
        study.ingest(*sorted(folder.glob("*/Accelerometer/*.csv")))
        ours = study.recording_features()
    tables = {
        "published": np.vstack([np.loadtxt(path, delimiter=",") for path in folder.glob("*/final_*_data.csv")]),
        "derived": pd.read_csv(folder / "derived" / "features_109.csv")[FEATURES].to_numpy(),
    }
    errors = {
        name: abs(ours[FEATURES].to_numpy()[:, None] - rows).max(axis=2).min(axis=1) for name, rows in tables.items()
    }
    return ours[["participant", "app"]].assign(**errors)


def published(data):
    errors = feature_errors(data / ONE_MINUTE)
    # The authors published no table for Facebook.
    own = errors[errors.app != "Facebook"]
    print(f"Largest error against {len(own)} published rows: {own.published.max():.1e}")
    print(f"Largest error against {len(errors)} rows of features_109.csv: {errors.derived.max():.1e}")
    with TemporaryDirectory() as folder, Study(Path(folder, "store")) as study:
        study.ingest(data / ONE_MINUTE, data / "uci-har-test")
        began = time.process_time(), time.perf_counter()

        def clock(what):
            print(f"{what}: {time.process_time() - began[0]:.1f} CPU s, {time.perf_counter() - began[1]:.1f} s")

        audit = study.audit(ONE_MINUTE, apply_to="uci-har", on_verdicts=lambda _: clock("Verdicts"))
        clock("Whole audit, with the transfer")
    show("Verdicts", audit.verdicts.assign(paper=audit.verdicts.attribute.map(PAPER)).drop(columns="reason"))
    show("Accuracy", audit.classifiers())
    show("Transfer", audit.transfer.groupby(["attribute", "predicted", "far"]).recordings.sum().reset_index())


@single_threaded()
def false_alarms(data):
    """Made-up attributes, which nothing can reveal, tested on real recordings."""
    rows = []
    for dataset in (ONE_MINUTE, "motionsense"):
        with Study() as study:
            study.ingest(data / dataset)
            own = recordings.load(study.graph, dataset)[0]["phone"]
            sides = Folds(study.graph, dataset, 0).sides(own.table.participant, verdicts.FOLDS)
        discriminant, random = Discriminant(own.blocks, sides), np.random.default_rng(0)
        for unit, values in (("participant", 2), ("participant", 4), ("stretch", 3)):
            units, alarms = pd.factorize(own.table[unit])[0], 0
            for seed in range(DEALS):
                cells = pd.Series(random.permutation(np.arange(units.max() + 1) % values)[units]).astype(str)
                target = Target.of("made-up", cells, own.table)
                alarms += verdicts.inferred(discriminant, target, verdicts.PERMUTATIONS, seed).p_value <= verdicts.LEVEL
            rows.append((dataset, unit, values, alarms / DEALS, *binomtest(alarms, DEALS).proportion_ci()))
    show(
        f"False alarms in {DEALS} deals", pd.DataFrame(rows, columns=["data", "to", "values", "rate", "lower", "upper"])
    )


def remedies(data):
    files = sorted((data / "motionsense").glob("*/*/sub_*.csv"))
    unused = [path for path in files if int(path.stem.removeprefix("sub_")) % 2 == 0]
    for title, paths in (("All of MotionSense", files), ("Its even subjects, not used for design", unused)):
        with Study() as study:
            study.ingest(*paths)
            # Naming a remedy has them all measured, even without the classifiers.
            audit = study.audit(verdicts_only=True, remedies="none")
        show(title, audit.verdicts.drop(columns="reason"))
        wanted = audit.remedies[audit.remedies.attribute.str.match("gender|identity")]
        show(audit.advice, wanted[["remedy", "attribute", "activity_f1", "leakage", "removed", "published_leakage"]])


def linking(data):
    with Study() as study:
        study.ingest(data / "wisdm-2019")
        show("WISDM", study.audit(verdicts_only=True).verdicts.drop(columns="reason"))


if __name__ == "__main__":
    parts = {"published": published, "false-alarms": false_alarms, "remedies": remedies, "linking": linking}
    for name in sys.argv[2:] or parts:
        parts[name](Path(sys.argv[1]))
