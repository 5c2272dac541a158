"""Simulated studies with answers that can be worked out by hand."""

import pandas as pd

from situgraph import simulation
from situgraph.kg.owl import hermit, review
from situgraph.kg.owl.hermit import superclasses

START = pd.Timestamp("2024-05-06 09:00", tz="UTC")
LESSON = [(activity, 30) for activity in ("LyingDown", "Sitting", "Walking", "Running")]


def at(seconds):
    return START + pd.Timedelta(seconds=seconds)


def intervals(*rows, participant="p01"):
    """A `contexts` or `annotations` table from rows of category, label, start and end in seconds."""
    return pd.DataFrame(
        [(participant, category, label, at(start), at(end)) for category, label, start, end in rows],
        columns=["participant", "category", "label", "start", "end"],
    )


def timeline(study, category, participant="p01"):
    """The contexts of a category as label, start and end in seconds."""
    rows = study.query("contexts", participant=participant, category=category)
    return [
        (row.label, (row.start - START).total_seconds(), (row.end - START).total_seconds()) for row in rows.itertuples()
    ]


def teach(study, devices=("phone",), lesson=LESSON, people=2):
    """Train the published inertial recipe on simulated people."""
    for seed in range(people):
        whose = {"participant": f"trainer-{seed}", "dataset": "lesson"}
        for device in devices:
            study.ingest(simulation.motion(START, lesson, seed + 100), device=device, **whose)
        study.ingest(simulation.intervals(START, "activity", lesson), format="annotations", **whose)
    return study.train("inertial-activity", dataset="lesson", model="paper")


def count(study, pattern):
    return study.query(f"SELECT (COUNT(*) AS ?n) {{ {pattern} }}").n[0]


def snapshot(study):
    return set(study.graph.store)


ANSWERS = {}


def spare_the_reasoner(patch):
    """For tests of storage. HermiT answers each question once, and new modules are not reviewed: neither writes."""

    def remembering(turtle, classes):
        classes = list(classes)
        # The members of a union come in any order.
        question = frozenset(tuple(sorted(line.split())) for line in turtle.splitlines()), frozenset(classes)
        if question not in ANSWERS:
            ANSWERS[question] = superclasses(turtle, classes)
        return dict(ANSWERS[question])

    patch.setattr(hermit, "superclasses", remembering)
    patch.setattr(review, "review", lambda *_: ([], []))
