"""Who was observed when, what they did around the clock, and how their time adds up."""

from collections.abc import Iterator, Sequence

import pandas as pd

from situgraph.kg.ontology import HIGH_LEVEL, LOW_LEVEL, UNIDENTIFIED, Category, Ontology
from situgraph.kg.store import Graph
from situgraph.kg.terms import local_name
from situgraph.progress import progress
from situgraph.reporting import charts
from situgraph.reporting.diary import CELL_MINUTES, Diary
from situgraph.reporting.section import Picture, Section

ORDER = 0
_PEOPLE_IN_A_PICTURE = 12


def sections(graph: Graph) -> Iterator[Section]:
    people, ontology = graph.rows("internal/participants"), Ontology(graph)
    if not people:
        yield Section("Coverage", ["This store is empty. Add recordings with situgraph ingest, then run infer."])
        return
    everyone = [Diary.read(ontology, name, zone) for name, zone, _ in progress(people, "Reading", "person")]
    diaries = [one for one in everyone if len(one.days) and len(one.contexts)]
    if not diaries:
        text = f"Participants: {len(people)}. None has contexts yet; situgraph infer makes them from recordings."
        yield Section("Coverage", [text])
        return
    notes = []
    if graph.subjects("rdf:type", "sg:Arrival"):
        notes.append("Some data have arrived since the last inference, and are not shown. Run situgraph infer.")
    if unzoned := sum(bool(assumed) for *_, assumed in people):
        notes.append(
            f"For {unzoned} of the {len(people)} participants no time zone was given, so their days are UTC's."
        )
    yield _coverage(everyone, diaries, notes)

    names = [one.participant for one in diaries]
    hours = {
        category: table
        for category in (HIGH_LEVEL, *LOW_LEVEL)
        if len((table := pd.DataFrame([one.hours(category) for one in diaries], names).fillna(0)).columns)
    }
    yield _rasters(diaries, hours)
    yield _budgets(diaries, hours)


def _coverage(everyone: Sequence[Diary], diaries: Sequence[Diary], notes: Sequence[str]) -> Section:
    table = pd.DataFrame(
        [
            (one.participant, one.zone, min(one.days.date, default=""), max(one.days.date, default=""), len(one.days),
             round(one.observed_hours.sum(), 2), round(one.day_hours.sum() - one.observed_hours.sum(), 2))
            for one in everyone
        ],
        columns=["participant", "time zone", "first day", "last day", "days", "observed hours", "unobserved hours"],
    )  # fmt: skip
    summary = (
        f"Participants with contexts: {len(diaries)} of {len(everyone)}. Person-days: {table.days.sum():,}. "
        f"Observed hours: {table['observed hours'].sum():,.1f}. Time counts as observed if it has any context. "
        "GPS gives none in a place that has no name."
    )
    caption = "Observed hours of each person's local days. White days lie outside their recording."
    return Section("Coverage", [summary, *notes, Picture(caption, charts.coverage(diaries)), table])


def _rasters(diaries: Sequence[Diary], hours: dict[Category, pd.DataFrame]) -> Section:
    # With GPS or motion alone, little has a high-level class, and the picture would be grey.
    named = {one: table.drop(columns=UNIDENTIFIED, errors="ignore").to_numpy().sum() for one, table in hours.items()}
    shown = max(named, key=lambda one: named[one] * (2 if one == HIGH_LEVEL else 1))
    colours, columns = charts.palette(hours[shown].sum()), 1 if len(diaries) == 1 else 2 if len(diaries) <= 6 else 3
    groups = [diaries[at : at + _PEOPLE_IN_A_PICTURE] for at in range(0, len(diaries), _PEOPLE_IN_A_PICTURE)]
    return Section(
        "Around the clock",
        [
            f"Each row is a local day, with the {shown.name} context every {CELL_MINUTES} minutes. White is a gap.",
            *(
                Picture(
                    "The days of " + " to ".join(dict.fromkeys([group[0].participant, group[-1].participant])) + ".",
                    charts.rasters(group, shown, colours, columns),
                )
                for group in groups
            ),
        ],
    )


def _budgets(diaries: Sequence[Diary], hours: dict[Category, pd.DataFrame]) -> Section:
    days = [one.day_hours.sum() / 24 for one in diaries]
    blocks: list[str | pd.DataFrame | Picture] = [
        "Hours a day over all of each person's days. Unobserved time is left white, and is not shared out."
    ]
    for category, table in hours.items():
        daily, colours = table.div(days, axis=0), charts.palette(table.sum())
        blocks.append(Picture(f"Time in each {category.name} context.", charts.budgets(daily, colours)))
        mean = daily.mean().sort_values(ascending=False).rename(local_name)
        mean["Unobserved"] = abs(24 - mean.sum())
        blocks.append(mean.round(2).rename_axis(category.name).to_frame("hours a day, mean of people"))
    return Section("Time budgets", blocks)
