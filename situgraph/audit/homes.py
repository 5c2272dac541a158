"""Whose coordinates show where they live. The findings hold no coordinates themselves."""

import pandas as pd

from situgraph.audit.verdicts import CANNOT_TELL, LEAKS
from situgraph.kg.store import Graph
from situgraph.kg.terms import node
from situgraph.recognizers.gps import discovery, tracks


def exposed(graph: Graph, dataset: str) -> tuple[pd.DataFrame, dict[str, object] | None]:
    """Each exposed `participant` with the `reason`, and a row of the verdicts unless nobody has coordinates."""
    people = {name for (name,) in graph.rows("audit/people", dataset=node("dataset", dataset))}
    zones = {name: zone for name, zone, _ in graph.rows("internal/participants")}
    places = graph.select("audit/places")
    places = places[places.participant.isin(people)]
    reasons = dict.fromkeys(places.participant[places.home == "true"], "A place on their map is labelled Home.")
    found = tracks.by_minute(graph, sorted(people))
    for name, track in found.items():
        result = discovery.discover(track, zones[name])
        if result.home is not None:
            nights = result.places.nights[result.home]
            reasons[name] = f"Their fixes show {nights} night{'s' * int(nights > 1)} in one place."
    homes = pd.DataFrame(sorted(reasons.items()), columns=["participant", "reason"])
    if not (located := len({*found, *places.participant})):
        return homes, None
    reason = (
        f"The coordinates of {len(homes)} of {located} people show where they live."
        if reasons
        else "Nobody's fixes show a night in one place, but a track often starts or ends at a home."
    )
    return homes, {"verdict": LEAKS if reasons else CANNOT_TELL, "reason": reason, "people": located}
