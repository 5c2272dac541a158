"""The reasoner on a large ontology, and classifying a long history again.

    python benchmarks/definitions.py [CONTEXTS]

The ontology has 50 labels in each category and 20 more classes, some of which use the time. It and the history are
simulated.
"""

import os
import random
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import lookup

from situgraph import Study
from situgraph.kg.ontology import Ontology
from situgraph.kg.reasoner import Classifier
from situgraph.kg.terms import PROLOGUE


def defined(name, **parts):
    some = " ".join(f"[ owl:onProperty sg:has{part} ; owl:someValuesFrom sg:{one} ]" for part, one in parts.items())
    return f"sg:{name} owl:equivalentClass [ owl:intersectionOf ( sg:HighLevelContext {some} ) ] ."


def timed(what, work):
    began, used = time.perf_counter(), sum(os.times()[:4])
    result = work()
    print(f"{what}: {time.perf_counter() - began:.1f} s, {sum(os.times()[:4]) - used:.1f} s of CPU", flush=True)
    return result


def large_ontology(path):
    built_in = {"Activity": 16, "Location": 8, "Emotion": 8}
    lines = [f"sg:{kind}{n} rdfs:subClassOf sg:{kind} ." for kind, own in built_in.items() for n in range(50 - own)]
    for n in range(20):
        when = {"DayPart": "Evening", "DayType": "Weekend"} if n % 2 else {}
        lines.append(defined(f"Class{n}", Activity=f"Activity{n}", Location=f"Location{n}", **when))
    path.write_text(PROLOGUE + "\n".join(lines))
    with Study() as study:
        timed("adding 118 labels and 20 classes", lambda: study.add_ontology(path))
        classifier, draw, wanted = Classifier(Ontology(study.graph)), random.Random(0), set()
        choices = classifier.ontology.definitions.choices()
        while len(wanted) < 5_000:
            wanted.add(tuple(draw.choice([one for one in own if one]) for own in choices))
        timed("classifying and storing 5,000 new combinations", lambda: classifier.classify(wanted))


def long_history(folder, contexts):
    lookup.build(folder / "store", contexts)
    (folder / "relaxing.ttl").write_text(PROLOGUE + defined("Relaxing", Activity="Sitting", Location="Home"))
    with Study(folder / "store") as study:
        outcome = timed(f"a new class for {contexts:,} contexts", lambda: study.add_ontology(folder / "relaxing.ttl"))
    print(outcome.changes.to_string(index=False))


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        large_ontology(Path(scratch, "large.ttl"))
        long_history(Path(scratch), int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000)
