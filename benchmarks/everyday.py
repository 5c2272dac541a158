"""The extension `everyday` against the published definitions, on ExtraSensory's self-reports.

    python benchmarks/everyday.py DATA

Reported activities and places go in as contexts, and the high-level contexts are scored by time against what people
reported doing. The extension was designed on the first five people by name, and the other five are held out.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from situgraph import Study

# For each reported class, the class that is scored against it once the extension is there.
WIDER = {"OfficeWork": "Work", "HavingMeal": "Meal", "Exercising": "Sport"}
STEP = "20s"


def labels_at(table: pd.DataFrame, grid: pd.DataFrame) -> np.ndarray:
    found = pd.merge_asof(grid, table.sort_values("start"), left_on="time", right_on="start", by="participant")
    return found.label.where(found.time < found.end, "").to_numpy()


def scores(study: Study, reports: pd.DataFrame) -> dict[str, float]:
    """The share of time with an activity that has no class, and the F1 of each class."""
    contexts = study.query("contexts", category="high-level")
    known = reports[reports.category != "high-level"]
    grid = pd.concat(
        pd.DataFrame({"participant": one.participant, "time": pd.date_range(one.start.ceil(STEP), one.end, freq=STEP)})
        for one in known.itertuples()
    )
    grid = grid.drop_duplicates().astype({"time": contexts.start.dtype}).sort_values("time")
    found = labels_at(contexts, grid)
    activity, truth = (labels_at(reports[reports.category == one], grid) for one in ("activity", "high-level"))
    within = {one.name: one.within.split(", ") for one in study.definitions().itertuples()}
    result = {"unclassified, with an activity": float(np.mean(found[activity != ""] == "Unidentified"))}
    for reported in sorted(set(truth) - {""}):
        for name in dict.fromkeys([reported, WIDER.get(reported, reported)]):
            said = np.isin(found, [one for one in within if name in (one, *within[one])])
            if name in within:
                result[f"F1 {name}"] = 2 * (said & (truth == reported)).sum() / (said.sum() + (truth == reported).sum())
    return result


def measure(files: list[Path], extended: bool) -> dict[str, float]:
    with Study() as study:
        if extended:
            study.add_ontology("everyday")
        study.ingest(*files)
        reports = study.query("annotations")[["participant", "category", "label", "start", "end"]]
        study.ingest(reports[reports.category != "high-level"], format="contexts")
        study.infer()
        return scores(study, reports)


if __name__ == "__main__":
    people = sorted(Path(sys.argv[1], "extrasensory").glob("*.gz"))
    columns = {
        f"{group}, {'everyday' if extended else 'published'}": measure(files, extended)
        for group, files in (("design", people[:5]), ("held out", people[5:]))
        for extended in (False, True)
    }
    print(pd.DataFrame(columns).sort_index().round(3).to_string())
