"""The accuracy figures of the docs, measured through `evaluate`.

    python benchmarks/accuracy.py DATA [--speech-encoder]

DATA holds the folders uci-hapt, motionsense, wisdm-2019, emodb and utd-mhad. The default models were designed on
every other person of each data set (of EmoDB: 03, 09, 11, 13 and 15). The last column scores only the others.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation
from sklearn.metrics import f1_score

from situgraph import Study
from situgraph.kg.terms import text
from situgraph.recognizers import registry
from situgraph.recognizers.models import Model
from situgraph.recognizers.threads import single_threaded

INERTIAL = ["uci-hapt", "motionsense", "wisdm"]
PREDICTIONS = """SELECT ?fold ?participant ?actual ?predicted {{
  ?f sg:inRun/rdfs:label {run} ; rdfs:label ?fold .
  ?p sg:inFold ?f ; sg:about/rdfs:label ?participant ; sg:actual ?actual ; sg:predicted ?predicted .
  FILTER NOT EXISTS {{ ?actual sg:auxiliary true }} }}"""


def unused_in_design(people):
    people = sorted(set(people))
    if people[0].startswith("emodb"):
        return [name for name in people if name[-2:] not in ("03", "09", "11", "13", "15")]
    return people if people[0].startswith("utd") else people[1::2]


def report(study, recognizer, dataset, model, measure="macro-f1", **options):
    result = study.evaluate(recognizer, dataset=dataset, model=model, **options)
    made = study.query(PREDICTIONS.format(run=text(result.scores.run[0])))
    if options.get("split") == "leave-one-dataset-out":
        parts = [(f"to {name}", own, made[made.fold == name]) for name, own in result.folds.groupby("fold")]
    else:
        parts = [(dataset, result.scores[result.scores.model != "majority"], made)]
    for name, scores, own in parts:
        scores = scores.set_index("measure")
        main = scores.loc[measure]
        others = [f"{key} {value:.3f}" for key, value in scores.value.items() if "rejec" in key or "calib" in key]
        others += [f"{row.measure} {row.value:.4f}" for row in result.folds.itertuples() if "weight" in row.measure]
        own = own[own.participant.isin(unused_in_design(own.participant))]
        unused = f1_score(own.actual, own.predicted, labels=own.actual.unique(), average="macro")
        print(
            f"{recognizer} | {name} | {model} | {measure} {main.value:.3f} ({main.lower:.3f}-{main.upper:.3f}) | "
            f"{', '.join(others)} | macro F1 of people unused in design {unused:.3f}",
            flush=True,
        )


def disturbed(recipe, disturb):
    return replace(recipe, features=lambda acceleration, rotation: recipe.features(*disturb(acceleration, rotation)))


def turned(acceleration, rotation):
    turn = Rotation.random(len(acceleration), rng=0).as_matrix().astype(np.float32)
    return acceleration @ turn, None if rotation is None else rotation @ turn


def robustness(study, dataset):
    """Models trained on the recordings as they are, in five folds by person, and tested on disturbed ones."""
    recognizer = registry.named("inertial-activity", study.graph)
    recipe, windows = recognizer.recipe(), recognizer.annotated([dataset])
    clean, labels = recognizer.labelled(windows, recipe)
    rows = np.flatnonzero(~np.isin(labels, study.graph.subjects("sg:auxiliary")))
    folds = [(rows[clean.people[rows] % 5 != fold], rows[clean.people[rows] % 5 == fold]) for fold in range(5)]
    models = [Model.fit(recipe, clean, labels, train, test) for train, test in folds]
    cases = {"as recorded": lambda *signals: signals, "turned at random": turned}
    for gain in (0.97, 1.03):
        cases[f"gain {gain}"] = lambda *signals, gain=gain: [None if one is None else one * gain for one in signals]
    scores = []
    for case, disturb in cases.items():
        examples = recognizer.examples(windows, disturbed(recipe, disturb))
        made = [model.predict(examples, test).label for model, (_, test) in zip(models, folds, strict=True)]
        truth = np.concatenate([labels[one.index] for one in made])
        scores.append(f"{case} {f1_score(truth, np.concatenate(made), labels=np.unique(truth), average='macro'):.3f}")
    print(f"{dataset} | {', '.join(scores)}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--speech-encoder", action="store_true")
    arguments = parser.parse_args()
    with Study() as study, single_threaded():
        for folder in ("uci-hapt", "motionsense", "wisdm-2019", "utd-mhad"):
            study.ingest(arguments.data / folder)
        study.ingest(arguments.data / "emodb", speech_encoder=arguments.speech_encoder)
        for model in ("paper", "default"):
            for dataset in INERTIAL:
                report(study, "inertial-activity", dataset, model)
            report(study, "inertial-activity", INERTIAL[:2], model, split="leave-one-dataset-out")
        for model in ("fixed-placement", "shipped"):
            report(study, "inertial-activity", "uci-hapt", model)
        for dataset in INERTIAL:
            robustness(study, dataset)
        for model in ("paper", "default", *["encoder"] * arguments.speech_encoder):
            report(study, "audio-emotion", "emodb", model)
        for recognizer, models in {
            "video-activity": ("paper", "default"),
            "inertial-activity": ("paper", "default", "gesture"),
            "inertial-activity+video-activity": ("paper", "default", "gesture+default"),
        }.items():
            for model in models:
                report(study, recognizer, "utd-mhad", model, "accuracy", split="odd-to-even")


if __name__ == "__main__":
    main()
