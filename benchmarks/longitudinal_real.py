"""The benchmark on two real studies that are not GLOBEM, leaving one person out at a time.

    python benchmarks/longitudinal_real.py depresjon|studentlife FOLDER

Depresjon's daily features and the consensus method were tried on the people with odd numbers alone, so the scores
of those with even numbers are shown too. StudentLife goes from GPS fixes through places and contexts.
"""

import sys

import pandas as pd
from longitudinal import timed
from sklearn.metrics import f1_score, matthews_corrcoef

from situgraph import Study

METHODS = ["majority", "saeb", "wang", "consensus"]


def even_people(study, run):
    """Each person has one sample, so a prediction holds one date and one chance."""
    made = study.query("benchmark-predictions", run=run)
    made = made[made.participant.str.contains("[02468]$")]
    made = made.assign(truth=made.actual == "Positive", said=made.chances.str.split().str[1].astype(float) > 0.5)
    each = [
        {"f1": f1_score(own.truth, own.said), "mcc": matthews_corrcoef(own.truth, own.said), "people": len(own)}
        for _, own in made.groupby(made.fold.str.split().str[-1])
    ]
    return pd.DataFrame(each).mean().round(3).to_dict()


def main(name, folder):
    with Study() as study:
        print(timed("ingest", lambda: study.ingest(folder, format=name)))
        if name == "studentlife":
            timed("places and contexts", lambda: (study.discover_places(), study.infer()))
            print(timed("daily features", study.daily_features).describe().T.query("max > 0").round(2).to_string())
        result = timed("benchmark", lambda: study.benchmark(METHODS, "leave-one-participant-out"))
        scores = result.scores[result.scores.measure != "accuracy"]
        print(result.settings.samples.iloc[0])
        print(scores[["model", "measure", "value", "lower", "upper"]].round(3).to_string(index=False))
        if name == "depresjon":
            print("consensus, even numbers:", even_people(study, scores.run.iloc[-1]))


if __name__ == "__main__":
    main(*sys.argv[1:])
