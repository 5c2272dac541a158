"""The CPU time of each research query, for one month of one person, in a store of many people by 90 days.

    python benchmarks/queries.py FOLDER [PEOPLE]

The store is built in FOLDER if that does not exist. The contexts are simulated, about 110 a day, and written by the
same validated path as inference writes them. Each figure is the median over five people, each asked once.
"""

import sys
import time
from datetime import date, timedelta
from pathlib import Path

import numpy as np

from situgraph import Study
from situgraph.kg import calendar, times
from situgraph.kg.change import Change
from situgraph.kg.ontology import ACTIVITY, LOCATION, Ontology
from situgraph.kg.reasoner import Classifier
from situgraph.kg.terms import node, person, sg, text
from situgraph.kg.timeline import Episode, Timeline
from situgraph.kg.times import HOUR, SECOND

ZONE, FIRST, DAYS = "Europe/Berlin", date(2024, 2, 1), 90
MONTH = {"since": "2024-03-05", "until": "2024-04-03"}
NAMES = ("hours", "coverage", "sleep", "sleep-regularity", "time-at-home", "meals", "sitting-bouts", "place-hours",
         "location-entropy", "before-questionnaire")  # fmt: skip
PLACES = ((0, "Home"), (8, "Transport"), (9, "Office"), (12, "Restaurant"), (13, "Office"), (17, "Transport"),
          (18, "Home"), (24, None))  # fmt: skip


def one_day(random, midnight, following):
    def instant(hour):
        return min(midnight + int(hour * 1200) * 3 * SECOND, following) if hour < 24 else following

    edges = [0, *np.sort(random.uniform(6.5, 23.5, 50)), 24]
    names = ["LyingDown", *(("Walking", "Sitting", "Standing")[k % 3] for k in range(49)), "LyingDown"]
    hours = [hour + random.uniform(0, 0.5) * (0 < hour < 24) for hour, _ in PLACES]
    return [
        [
            Episode(instant(a), instant(b), sg(name))
            for a, b, name in zip(at, at[1:], what, strict=False)
            if instant(a) < instant(b)
        ]
        for at, what in ((edges, names), (hours, [name for _, name in PLACES]))
    ]


def build(study, people):
    classifier, random = Classifier(Ontology(study.graph)), np.random.default_rng(0)
    bounds = [calendar.bounds(ZONE, FIRST + timedelta(step)) for step in range(DAYS)]
    for name in (f"p{number:03}" for number in range(people)):
        days = [one_day(random, *span) for span in bounds]
        activities, locations = ([one for day in days for one in day[side]] for side in (0, 1))
        change, owner = Change(study.graph), f"sg:participant {person(name)}"
        change.put(person(name), f"a sg:User ; rdfs:label {text(name)} ; sg:timeZone {text(ZONE)}")
        places = {
            label: node("discovered-place", name, k) for k, label in enumerate(("Home", "Office", "Restaurant"), 1)
        }
        spot = f"{owner} ; sg:latitude 52.5 ; sg:longitude 13.4"
        for number, place in enumerate(places.values(), 1):
            change.put(
                place,
                f"a sg:DiscoveredPlace ; {spot} ; sg:placeNumber {number} ; sg:radius 50 ; "
                "sg:metresPerDegreeEast 67700 ; sg:hoursSpent 1 ; sg:visits 1 ; sg:nights 1",
            )
        for one in locations:
            if place := places.get(one.label[1:-1].partition("#")[2]):
                start, end = times.literals(one[:2], ZONE)
                facts = f"a sg:Stay ; {spot} ; sg:atPlace {place} ; sg:hasStartTime {start} ; sg:hasEndTime {end}"
                change.put(node("stay", name, one.start), facts)
        dataset, source = node("dataset", "simulated"), node("source", "simulated")
        change.put(dataset, 'a sg:Dataset ; rdfs:label "simulated"')
        change.put(source, f"a sg:Source ; sg:inDataset {dataset}")
        # Two answers, so that the 14 days before each make about a month.
        for day in (40, 70):
            (when,) = times.literals([bounds[day][0] + 9 * HOUR])
            facts = f'sg:instrument "PHQ-9" ; sg:hasStartTime {when} ; sg:score 9 ; prov:wasDerivedFrom {source}'
            change.put(node("response", name, day), f"a sg:Response ; {owner} ; {facts}")
        change.commit()
        span = bounds[0][0], bounds[-1][1]
        Timeline(classifier, name, ZONE).rewrite(span, {ACTIVITY: activities, LOCATION: locations})
        calendar.cover(study.graph, name, ZONE, span)
    study.graph.store.optimize()


def main(folder, people):
    if not folder.exists():
        with Study(folder) as study:
            build(study, people)
    with Study(folder) as study:
        contexts = study.query("SELECT (COUNT(*) AS ?n) { ?context sg:isContextOf ?person }").n[0]
        names = study.query("participants").participant.tolist()
        print(f"{len(names)} people, {contexts:,} contexts")
        for turn, query in enumerate(NAMES):
            taken = []
            for name in np.roll(names, 5 * turn)[:5].tolist():
                began = time.process_time()
                rows = study.query(query, participant=name, **({} if query == "before-questionnaire" else MONTH))
                taken.append(time.process_time() - began)
            print(f"{query:22} {np.median(taken):.3f} s  {len(rows)} rows", flush=True)
        began, span = time.process_time(), calendar.bounds(ZONE, FIRST)
        for _ in range(1000):
            calendar.cover(study.graph, names[0], ZONE, span)
        print(f"cover, with nothing to do: {time.process_time() - began:.3f} ms")


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 100)
