"""The time to look up a person's concurrent contexts, at 10,000 and at 1,000,000 stored contexts.

    python benchmarks/lookup.py [LARGE]

The contexts are simulated, and written by the same validated path as inference writes them. Lookups in the two
stores take turns, each at a fresh random instant, so that neither a busy machine nor a cache favours one.
"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from situgraph import Study
from situgraph.kg import timeline
from situgraph.kg.change import Change
from situgraph.kg.ontology import ACTIVITY, LOCATION, Ontology
from situgraph.kg.reasoner import Classifier
from situgraph.kg.terms import person, sg, text
from situgraph.kg.times import MINUTE

START = 1_700_000_040_000_000
CHANGES = 2_400  # Each makes an activity and a high-level context, and every sixth a location: 5,200 in all.
STEP = 5 * MINUTE
LOOKUPS = 5_000


def build(folder, contexts):
    """Ten people at most, so that a larger store also means longer histories."""
    stretches = -(-contexts // 5_200)
    with Study(folder) as study:
        classifier = Classifier(Ontology(study.graph))
        for number in range(stretches):
            name, start = f"p{number % 10}", START + number // 10 * CHANGES * STEP
            change = Change(study.graph)
            change.put(person(name), f'a sg:User ; rdfs:label {text(name)} ; sg:timeZone "UTC"')
            change.commit()
            labels = {
                category: [
                    timeline.Episode(start + k * step, start + (k + 1) * step, sg(names[k % 2]))
                    for k in range(CHANGES * STEP // step)
                ]
                for category, names, step in (
                    (ACTIVITY, ("Sitting", "Walking"), STEP),
                    (LOCATION, ("Home", "Office"), 6 * STEP),
                )
            }
            timeline.Timeline(classifier, name, "UTC").rewrite((start, start + CHANGES * STEP), labels)
    return stretches


def main(large):
    random = np.random.default_rng(0)
    with TemporaryDirectory() as scratch:
        stretches = [build(Path(scratch, str(size)), size) for size in (10_000, large)]
        studies = [Study(Path(scratch, str(size))) for size in (10_000, large)]
        taken = np.empty((LOOKUPS, 2))
        for turn, which in np.ndindex(taken.shape):
            number = int(random.integers(stretches[which]))
            instant = START + number // 10 * CHANGES * STEP + int(random.integers(CHANGES * STEP))
            began = time.perf_counter()
            found = timeline.touching(studies[which].graph, f"p{number % 10}", (instant, instant))
            taken[turn, which] = time.perf_counter() - began
            assert len(found) == 3
        medians = np.median(taken, axis=0) * 1000
        for study, median in zip(studies, medians, strict=True):
            stored = study.query("SELECT (COUNT(*) AS ?n) { ?context sg:isContextOf ?person }").n[0]
            print(f"{stored:,} contexts: median {median:.3f} ms")
            study.close()
        print(f"ratio {medians[1] / medians[0]:.2f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000)
