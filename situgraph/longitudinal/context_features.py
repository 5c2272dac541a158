"""Daily features from the context graph, through the named queries that researchers use too.

What was not observed is missing, and never zero. No feature of a day rests on a later day's contexts.
"""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from situgraph import queries, results
from situgraph.kg import times
from situgraph.kg.errors import StoreError
from situgraph.kg.ontology import Ontology
from situgraph.kg.store import Graph
from situgraph.kg.terms import local_name, person, text
from situgraph.longitudinal.answers import answer
from situgraph.recognizers.gps.geodesy import cartesian, distance_m

# A day with less would read as one of little activity and few places.
FEWEST_HOURS = 8


def context_features(graph: Graph, participants: Sequence[str]) -> pd.DataFrame:
    """Indexed by a participant's position and the local day since 1970."""
    wanted = {person(name) for name in participants}
    if wanted.intersection(graph.values(graph.subjects("rdf:type", "sg:Arrival"), "sg:participant")):
        raise StoreError("Some recordings have not been turned into contexts yet. Run infer first.")
    labels = [(category.name, local_name(label)) for label, category in Ontology(graph).categories.items()]
    observed = {number: name for number, name in enumerate(participants) if graph.is_linked("sg:dayOf", person(name))}
    nothing = pd.DataFrame(index=pd.MultiIndex.from_arrays([pd.Index([], dtype="int64")] * 2))
    if not observed:
        return nothing
    # These two go through everyone's places or stays, whoever is asked for.
    names = [text(name) for name in observed.values()]
    sparql = queries.bind(queries.source("location-entropy"), {"participant": names})
    places = _by_person(results.frame(graph.run(sparql, all_graphs=True), local_times=True))
    stays = _by_person(graph.select("internal/day-stays", participant=names))
    frames = {number: _of_person(graph, name, labels, places[name], stays[name]) for number, name in observed.items()}
    if not (frames := {number: frame for number, frame in frames.items() if len(frame)}):
        return nothing
    return pd.concat(frames).dropna(axis=1, how="all").astype(np.float32)


def _by_person(rows: pd.DataFrame) -> dict[str, pd.DataFrame]:
    return defaultdict(lambda: rows[:0], iter(rows.groupby("participant")))


def _of_person(
    graph: Graph, name: str, labels: list[tuple[str, str]], places: pd.DataFrame, stays: pd.DataFrame
) -> pd.DataFrame:
    def by_day(query: str) -> pd.DataFrame:
        rows = answer(graph, query, participant=name)
        return rows.set_axis(_days(rows.date))

    hours = by_day("hours").astype({"hours": float})
    spent = hours[hours.label != "Unobserved"].set_index(["category", "label"], append=True).hours.unstack([1, 2])
    spent = spent.reindex(hours.index.unique())
    places = places.set_axis(_days(places.date))[["places", "hours", "entropy", "normalized_entropy"]].astype(float)
    places = places.reindex(spent.index)
    seen = {category: spent[category].sum(axis=1) > 0 for category in spent.columns.unique(0)}
    # An unnamed place gives no context, but shows that the person was somewhere else than at home.
    seen["location"] = seen.get("location", False) | (places.hours > 0)
    spent = spent.reindex(columns=pd.MultiIndex.from_tuples(labels)).fillna(0)
    columns = {
        f"{category}_hours_{label}": spent[category, label].where(seen[category])
        for category, label in labels
        if category in seen
    }
    columns |= {
        "places_count": places.places,
        "places_hours": places.hours,
        "places_entropy": places.entropy,
        "places_normalized_entropy": places.normalized_entropy,
    }
    frame = pd.DataFrame(columns, spent.index).join([_sleep(graph, name), _mobility(stays)])
    covered = by_day("coverage").observed_hours.astype(float)
    return frame[np.fmax(covered.reindex(frame.index), places.hours) >= FEWEST_HOURS]


def _sleep(graph: Graph, name: str) -> pd.DataFrame:
    """A night counts for the day on which it ends. Its times are hours from that day's midnight, on the clock."""
    nights = answer(graph, "sleep", participant=name)
    onset, wake = (np.array([stamp[:19] for stamp in nights[end]], "M8[s]") for end in ("onset", "wake"))
    day = wake.astype("M8[D]")
    hours = {"sleep_hours": nights.hours.to_numpy(float)}
    hours |= {f"sleep_{what}": (time - day).astype(float) / 3600 for what, time in (("onset", onset), ("wake", wake))}
    frame = pd.DataFrame(hours, day.astype(np.int64)).sort_values("sleep_hours", kind="stable")
    return frame[~frame.index.duplicated(keep="last")]


def _mobility(stays: pd.DataFrame) -> pd.DataFrame:
    """The way from stay to stay, and the radius of gyration. One journey would outweigh a term, hence logarithms."""
    points, found = stays[["latitude", "longitude"]].to_numpy(float), {}
    weights = (stays.end - stays.start).to_numpy() / times.HOUR
    for day, rows in stays.groupby(_days(stays.date)).indices.items():
        positions = cartesian(points[rows])
        offsets = positions - np.average(positions, axis=0, weights=weights[rows])
        radius = np.sqrt(np.average((offsets**2).sum(axis=1), weights=weights[rows]))
        way = distance_m(points[rows[:-1]], points[rows[1:]]).sum()
        found[day] = len(rows), np.log1p(way / 1000), np.log1p(radius / 1000)
    columns = ["mobility_stays", "mobility_log_distance_km", "mobility_log_radius_km"]
    return pd.DataFrame(list(found.values()), pd.Index(found, dtype="int64"), columns, dtype=float)


def _days(dates: pd.Series) -> pd.Index:
    return pd.Index(np.array(list(dates), "M8[D]").astype(np.int64))
