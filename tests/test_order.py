"""Whatever order or batches the same data arrive in, the contexts are the same."""

from functools import cache

import numpy as np
import pandas as pd
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from support import at, intervals, teach

from situgraph import Study, simulation

HOME, GYM = (52.5, 13.4), (52.51, 13.42)
LABELS = {"activity": ["Sitting", "Running"], "location": ["Home", "Gym"], "emotion": ["Anger", "Neutral"]}
examples = settings(deadline=None, derandomize=True, database=None, phases=[Phase.generate])


@cache
def prepared():
    """A trained model and the reasoner's answers, so that each example need not wait for them."""
    study = Study()
    teach(study, ("phone", "watch"))
    rows = [(kind, name, 9 * row, 9 * row + 9) for kind, names in LABELS.items() for row, name in enumerate(names)]
    study.ingest(intervals(*rows, participant="trainer-0"), format="contexts")
    study.infer()
    return list(study.graph.store)


def contexts_after(batches, infer_after):
    study = Study()
    study.graph.store.extend(prepared())
    for (table, options), infers in zip(batches, infer_after, strict=False):
        study.ingest(table, participant="p01", **options)
        if infers:
            study.infer()
    study.infer()
    assert study.validate().empty
    return set(study.query("CONSTRUCT { ?c ?p ?o } { ?c sg:isContextOf/rdfs:label 'p01' ; ?p ?o }"))


@cache
def recordings():
    start = at(-41.3)  # Across a full hour, and off the grid of windows.
    bouts = [("LyingDown", 20), ("Walking", 14), ("Running", 31), ("Sitting", 16)]
    phone = simulation.motion(start, bouts)
    places = pd.DataFrame(
        [("Home", *HOME, 50), ("Gym", *GYM, 50)], columns=["label", "latitude", "longitude", "radius_m"]
    )
    return [
        (phone.drop(range(2000, 2100)), {}),
        (simulation.motion(start, bouts[:3], seed=1), {"device": "watch"}),
        (simulation.track(start, [(HOME, 34), (GYM, 60)], interval_s=2), {}),
        (places, {}),
        (intervals(("emotion", "Neutral", -30, 2), ("emotion", "Anger", 10, 17.5)), {"format": "contexts"}),
    ]


@cache
def all_at_once():
    found = contexts_after(recordings(), [False] * 5)
    assert {"Sleeping", "Exercising"} <= {str(value).partition("#")[2] for _, _, value in found}
    return found


@settings(examples, max_examples=12)
@given(st.data())
def test_sensor_files(data):
    batches = []
    for table, options in recordings():
        if data.draw(st.booleans(), label="interleaved"):
            lots = np.random.default_rng(data.draw(st.integers(0, 99))).integers(0, 2, len(table))
        else:
            cuts = data.draw(st.lists(st.integers(0, len(table)), max_size=3))
            lots = np.searchsorted(sorted(cuts), np.arange(len(table)))
        batches += [(part, options) for _, part in table.groupby(lots)]
    batches = data.draw(st.permutations([*batches, data.draw(st.sampled_from(batches), label="sent twice")]))

    assert contexts_after(batches, [data.draw(st.booleans()) for _ in batches]) == all_at_once()


@st.composite
def reports(draw):
    category = draw(st.sampled_from(list(LABELS)))
    start = draw(st.integers(0, 12))
    return category, draw(st.sampled_from(LABELS[category])), start * 1000, (start + draw(st.integers(1, 8))) * 1000


@settings(examples, max_examples=25)
@given(st.lists(reports(), min_size=2, max_size=8, unique_by=lambda row: (row[0], row[2], row[3])))
def test_contexts_from_elsewhere(rows):
    one_by_one = [(intervals(row), {"format": "contexts"}) for row in rows]

    together = contexts_after([(intervals(*sorted(rows)), {"format": "contexts"})], [False])

    assert together
    assert contexts_after(one_by_one, [True] * len(rows)) == together
