"""A simulated morning, taken through the real pipeline."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from situgraph import simulation
from situgraph.display import render
from situgraph.kg.errors import StoreError

if TYPE_CHECKING:
    from situgraph.study import Study

_ZONE = "Europe/Berlin"
_TRAINING, _MORNING = "simulated-training", "simulated-morning"
_PLACES = {
    "Home": (52.500, 13.400),
    "Gym": (52.505, 13.410),
    "Office": (52.515, 13.390),
    "Restaurant": (52.520, 13.400),
}
# Activity, place and minutes.
_PLAN = [
    ("LyingDown", "Home", 8),
    ("Walking", "Home", 3),
    ("Running", "Gym", 6),
    ("Walking", "Office", 1),
    ("Sitting", "Office", 12),
    ("Sitting", "Restaurant", 5),
]
_QUERY = """\
SELECT ?context ?activity ?start ?end WHERE {
  ?c a sg:HighLevelContext ; sg:label/rdfs:label ?context ; sg:hasActivity/sg:label/rdfs:label ?activity ;
     sg:hasLocation [ a sg:Office ] ; sg:hasStartTime ?start ; sg:hasEndTime ?end .
} ORDER BY ?start"""


def build(study: "Study") -> None:
    if set(study.query("sources").dataset) - {_TRAINING, _MORNING}:
        raise StoreError("This store holds a study, which simulated data would spoil. Give --store a new folder.")
    start = pd.Timestamp("2024-05-06 08:00", tz=_ZONE)
    lesson = [(activity, 30) for activity in ("LyingDown", "Sitting", "Standing", "Walking", "Running")]
    for seed in (1, 2, 3):
        whose: dict[str, Any] = {"participant": f"simulated-trainer-{seed}", "dataset": _TRAINING, "timezone": _ZONE}
        study.ingest(simulation.motion(start - pd.Timedelta(days=1), lesson, seed), **whose)
        truth = simulation.intervals(start - pd.Timedelta(days=1), "activity", lesson)
        study.ingest(truth, format="annotations", **whose)
    study.train("inertial-activity", dataset=_TRAINING, model="paper")

    places = pd.DataFrame(
        [(label, *point, 60) for label, point in _PLACES.items()],
        columns=["label", "latitude", "longitude", "radius_m"],
    )
    motion = simulation.motion(start, [(activity, 60 * minutes) for activity, _, minutes in _PLAN])
    track = simulation.track(start, [(_PLACES[place], 60 * minutes) for _, place, minutes in _PLAN], interval_s=15)
    study.ingest(motion, track, places, participant="simulated-01", dataset=_MORNING, timezone=_ZONE)
    study.infer()


def tour(study: "Study") -> str:
    contexts = study.query("contexts", participant="simulated-01", local_times=True)
    high = contexts[contexts.category == "high-level"]

    def parts(category: str) -> list[str]:
        own = contexts[contexts.category == category]
        return ["".join(own.label[(own.start <= start) & (own.end > start)]) for start in high.start]

    timeline = pd.DataFrame(
        {
            "from": high.start.str[11:19],
            "to": high.end.str[11:19],
            "activity": parts("activity"),
            "location": parts("location"),
            "high-level context": high.label,
        }
    )
    return "\n\n".join(
        [
            "A recognizer learned from three simulated people. From the phone of a fourth, it and the reasoner found:",
            render(timeline, "table"),
            "What happened at the office? In SPARQL:",
            _QUERY,
            render(study.query(_QUERY, local_times=True), "table"),
        ]
    )
