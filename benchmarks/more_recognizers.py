"""The accuracy of the recognizers of stress, faces, sounds and rooms, measured through `evaluate`.

    python benchmarks/more_recognizers.py DATA [stress] [faces] [sounds] [rooms]

DATA holds the folders stress-predict, physionet-wearable-stress, ravdess-action-units, esc50-daily, emodb and
ujiindoorloc. The models were designed on half of the people of each, and the other half is also scored alone.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import balanced_accuracy_score

from situgraph import Study
from situgraph.kg.ontology import UNKNOWN
from situgraph.kg.terms import local_name, text
from situgraph.kg.times import DAY, MINUTE
from situgraph.kg.windows import FINGERPRINT, Windows
from situgraph.recognizers import registry
from situgraph.recognizers.models import Model
from situgraph.recognizers.router import decide
from situgraph.recognizers.threads import single_threaded

PREDICTIONS = """SELECT ?fold ?participant ?actual ?predicted ?guess {{
  ?f sg:inRun/rdfs:label {run} ; rdfs:label ?fold .
  ?p sg:inFold ?f ; sg:about/rdfs:label ?participant ; sg:actual ?actual ; sg:predicted ?predicted ;
    sg:guess ?guess }}"""
FLAWED = [f"wearable-stress-{name}" for name in ("S02", "f07", "f14")]


def evaluated(study, recognizer, dataset, measure, **options):
    result = study.evaluate(recognizer, dataset=dataset, **options)
    parts = result.folds.groupby("fold") if "split" in options else [(dataset, result.scores)]
    for name, scores in parts:
        scores = scores[scores.model != "majority"] if "model" in scores else scores
        one = scores.set_index("measure").loc[measure]
        print(f"{recognizer} {options} | {name} | {measure} {one.value:.3f} ({one.lower:.3f}-{one.upper:.3f})")
    return study.query(PREDICTIONS.format(run=text(result.scores.run[0])))


def unused_in_design(made):
    return made[made.participant.isin(sorted(set(made.participant))[1::2])]


def stress(study, data):
    study.add_ontology("stress")
    names = ["stress-predict", "physionet-wearable-stress"]
    study.ingest(*(data / name for name in names))
    within = {name: evaluated(study, "physiological-emotion", name, "balanced-accuracy") for name in names}
    across = evaluated(study, "physiological-emotion", names, "balanced-accuracy", split="leave-one-dataset-out")
    for name in names:
        for kind, made in (("within", within[name]), ("from the other", across[across.fold == name])):
            made = made[~made.participant.isin(FLAWED)]
            whole, unused = (
                balanced_accuracy_score(one.actual, one.predicted) for one in (made, unused_in_design(made))
            )
            print(f"  {name}, {kind}: {whole:.3f} without flawed recordings, {unused:.3f} unused in design")


def faces(study, data):
    study.ingest(data / "ravdess-action-units")
    for model in ("default", "no-baseline"):
        made = evaluated(study, "video-emotion", "ravdess-action-units", "accuracy", model=model)
        unused = made[made.participant.str[-2:].astype(int).mod(4).isin([0, 3])]
        print(f"  unused in design: {(unused.actual == unused.predicted).mean():.3f}")

    # The baseline is the face's own past, so the order of the clips matters.
    recognizer, random = registry.named("video-emotion", study.graph), np.random.default_rng(0)
    recipe, windows = recognizer.recipe(), recognizer.annotated()
    examples, labels = recognizer.labelled(windows, recipe)

    def in_turn(own):
        return [pd.concat([own[own.label == label] for label in random.permutation(own.label.unique())])]

    def dominated(own, share):
        for _, main in own.groupby("label"):
            others = own.drop(main.index).sample(round(24 * (1 - share)), random_state=random)
            yield pd.concat([main.sample(24 - len(others), replace=True, random_state=random), others]).sample(
                frac=1, random_state=random
            )

    orders = {"one emotion after another": in_turn}
    orders |= {f"{share:.0%} one emotion": lambda own, share=share: dominated(own, share) for share in (0.67, 1)}
    right = {name: [] for name in orders}
    for person, own in windows.table.groupby("participant"):
        model = Model.fit(recipe, examples, labels, np.flatnonzero(examples.table.participant != person))
        for name, order in orders.items():
            for table in order(own):
                retimed = Windows(study.graph, table.assign(start=np.arange(len(table)) * MINUTE))
                made = model.predict(recognizer.examples(retimed, recipe), np.arange(len(table)))
                right[name] += (made.label == retimed.table.label).tolist()
    print("  " + ", ".join(f"{name} {np.mean(hits):.3f}" for name, hits in right.items()))


def sounds(study, data):
    study.ingest(data / "esc50-daily")
    print(
        f"  {len(study.query('SELECT DISTINCT ?p { ?w a sg:SpeechWindow ; prov:wasDerivedFrom ?p }'))} pass for speech"
    )
    evaluated(study, "audio-activity", "esc50-daily", "accuracy")
    study.train("audio-activity")
    study.ingest(data / "emodb", ambient_sound=True)
    recognizer = registry.named("audio-activity", study.graph)
    people = [name for name in study.query("participants").participant if name.startswith("emodb")]
    made = pd.concat(decide(recognizer, name, (0, 2 * DAY)) for name in people)
    print(f"  {(made.label != UNKNOWN).sum()} of {len(made)} EmoDB sentences get an activity")


def rooms(study, data):
    """A room that nobody else visited cannot be learned. A scan that hears nothing has no window, and is wrong."""
    study.ingest(data / "ujiindoorloc")
    made = evaluated(study, "indoor-location", "ujiindoorloc", "accuracy")
    visits = study.graph.select("internal/annotations", dataset=text("ujiindoorloc"))
    visits = visits[visits.groupby("label").participant.transform("nunique") > 1]
    people = sorted(set(made.participant))
    made = made[made.actual.str.extract(r"(\w+)$")[0].isin(visits.label.map(local_name))]
    for name, some in (("all", people), ("unused in design", people[1::2])):
        own = made[made.participant.isin(some)]
        scans = (visits.end - visits.start)[visits.participant.isin(some)].sum() // FINGERPRINT.length
        for answer in ("predicted", "guess"):  # With and without rejection.
            floors = [own[column].str.partition("Room")[0] for column in ("actual", answer)]
            room, floor = (own.actual == own[answer]).sum() / scans, (floors[0] == floors[1]).sum() / scans
            print(f"  {name}, {scans} scans, {answer}: room {room:.3f}, building and floor {floor:.3f}")


if __name__ == "__main__":
    for part in (stress, faces, sounds, rooms):
        if part.__name__ in sys.argv[2:] or not sys.argv[2:]:
            with Study() as study, single_threaded():
                part(study, Path(sys.argv[1]))
