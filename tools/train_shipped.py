"""Train the models that come with the package, and print the figures of their model card.

    python tools/train_shipped.py DATA

DATA holds the folders motionsense, wisdm-2019, uci-daily-sports and emodb, whose licences allow commercial use.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score

from situgraph import Study
from situgraph.kg.terms import local_name, sg
from situgraph.kg.windows import Windows
from situgraph.recognizers import registry
from situgraph.recognizers.examples import Examples, View
from situgraph.recognizers.learned import SHIPPED
from situgraph.recognizers.models import Model
from situgraph.recognizers.threads import single_threaded

ACTIVITIES = ["ClimbingStairs", "DescendingStairs", "Eating", "Jogging", "LyingDown", "Sitting", "Standing", "Walking"]
FOLDS = 5
NOISY_COPIES = 2


def with_noise(recipe, seed):
    """The recipe as a noisier sensor would feed it, so that the model does not tell postures by a sensor's hiss."""
    random = np.random.default_rng(seed)

    def noisy(signal, low, high):
        size = np.exp(random.uniform(np.log(low), np.log(high), (len(signal), 1, 1)))
        return (signal + size * random.normal(size=signal.shape)).astype(np.float32)

    def features(acceleration, rotation):
        return recipe.features(
            noisy(acceleration, 0.01, 0.08), None if rotation is None else noisy(rotation, 0.001, 0.01)
        )

    return replace(recipe, features=features)


def fit_view(recipe, name, copies, labels, rows):
    """One member and its accuracy on held-out people. The first copy is the clean one, and the only one tested."""
    table = pd.concat([one.table.iloc[rows] for one in copies], ignore_index=True)
    features = np.vstack([one.views[name].features(rows) for one in copies])
    examples = Examples(table, {name: View(np.arange(len(table)), lambda: features)})
    labels, folds = np.tile(labels[rows], len(copies)), examples.people % FOLDS
    made = pd.concat(
        Model.fit(recipe, examples, labels, np.flatnonzero(folds != fold)).predict(
            examples, np.flatnonzero(folds[: len(rows)] == fold)
        )
        for fold in range(FOLDS)
    ).sort_index()
    truth, names = labels[: len(rows)], np.unique(labels)
    scores = [f1_score(truth, made[column], labels=names, average="macro") for column in ("label", "guess")]
    each = ", ".join(
        f"{local_name(n)} {s:.2f}"
        for n, s in zip(names, f1_score(truth, made.label, labels=names, average=None), strict=True)
    )
    print(f"{name}: {len(rows)} examples, macro F1 {scores[0]:.3f}, {scores[1]:.3f} without rejection ({each})")
    member = Model.fit(recipe, examples, labels, np.arange(len(table))).members[name]
    return replace(member, idle_labels=[]), (made.guess == truth).mean()


def inertial(study):
    recognizer = registry.named("inertial-activity", study.graph)
    recipe = recognizer.recipe()
    table = recognizer.annotated().table
    # The treadmill's 8 km/h is what the other data sets call jogging.
    table["label"] = table.label.replace(sg("Running"), sg("Jogging"))
    table = table[table.label.isin(map(sg, ACTIVITIES))]
    members, accuracies = {}, []
    for devices in (["phone"], ["watch"], ["phone", "watch"]):
        # A phone in a pocket cannot tell eating from sitting.
        own = table[table.device.isin(devices) & ((table.label != sg("Eating")) | ("watch" in devices))]
        windows = Windows(study.graph, own)
        clean, labels = recognizer.labelled(windows, recipe)
        copies = [clean, *(recognizer.examples(windows, with_noise(recipe, seed)) for seed in range(NOISY_COPIES))]
        for name in ("+".join(devices), "+".join(devices) + ", no gyroscope"):
            members[name], accuracy = fit_view(recipe, name, copies, labels, clean.views[name].rows)
            accuracies.append(accuracy)
    return Model(recipe.name, members, round(float(np.mean(accuracies)), 4))


def speech(study):
    recognizer = registry.named("audio-emotion", study.graph)
    recipe = recognizer.recipe()
    examples, labels = recognizer.labelled(recognizer.annotated(), recipe)
    member, accuracy = fit_view(recipe, "all", [examples], labels, np.arange(len(examples)))
    return Model(recipe.name, {"all": member}, round(float(accuracy), 4))


def main(data):
    with Study() as study, single_threaded():
        for folder in ("motionsense", "wisdm-2019", "uci-daily-sports", "emodb"):
            study.ingest(data / folder)
        for name, model in (("inertial-activity", inertial(study)), ("audio-emotion", speech(study))):
            print(f"{name}: {(SHIPPED / f'{name}.zip').write_bytes(model.dumps()) / 1000:.0f} kB")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
