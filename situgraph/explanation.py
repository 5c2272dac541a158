"""Why a context has its class, and the definitions in words."""

from collections.abc import Iterator
from itertools import combinations, product
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd

from situgraph.kg import arrivals, decisions, timeline, times
from situgraph.kg.errors import InputError
from situgraph.kg.ontology import HIGH_LEVEL, LOW_LEVEL, PARTS, UNIDENTIFIED, UNKNOWN, Category, Ontology
from situgraph.kg.owl.definitions import FALLBACK, Combination, Definitions
from situgraph.kg.owl.expressions import any_of, words
from situgraph.kg.reasoner import Classifier, moments
from situgraph.kg.store import Graph
from situgraph.kg.terms import local_name, node, person
from situgraph.kg.timeline import Episode
from situgraph.kg.times import HOUR, Span
from situgraph.recognizers.labelling import Labeller

# Beyond this many questions the reasoner would keep a user waiting.
_MOST_NEIGHBOURS = 2_500
_MOST_CORRECTIONS = 5


def definitions(known: Definitions) -> pd.DataFrame:
    order = [HIGH_LEVEL, *PARTS]
    taxonomy = known.taxonomy
    return pd.DataFrame(
        [
            (
                kind.name,
                local_name(name),
                ", ".join(sorted(map(local_name, taxonomy.within[name]))),
                known.modules[known.origin[name]].name,
                in_words(known, name),
            )
            for name, kind in sorted(
                taxonomy.categories.items(), key=lambda one: (order.index(one[1]), local_name(one[0]))
            )
        ],
        columns=["category", "name", "within", "module", "definition"],
    )


def listing(table: pd.DataFrame) -> str:
    """The table of `definitions` for a terminal."""
    lines = [f"Modules: {', '.join(table.module.unique())}"]
    for category, own in table.groupby("category", sort=False):
        names = own.name + (" (within " + own.within + ")").where(own.within != "", "")
        plain = ", ".join(names[own.definition == ""])
        entries = [*[plain] * bool(plain), *(names + ": " + own.definition + ".")[own.definition != ""]]
        lines += ["", category, *(fill(one, 100, initial_indent="  ", subsequent_indent="    ") for one in entries)]
    return "\n".join(lines)


def in_words(known: Definitions, name: str) -> str:
    if name not in known.origin or not (conditions := known.sufficient(name)):
        return ""
    if known.taxonomy.categories[name] != HIGH_LEVEL and name not in known.defined:
        return ""
    said = words(any_of(conditions))
    return said + ", and no added class fits" * (name == FALLBACK and bool(known.rivals))


def explain(ontology: Ontology, participant: str, time: object) -> dict[str, Any]:
    graph, known = ontology.graph, ontology.definitions
    zone = graph.value(person(participant), "sg:timeZone")
    instant = latest(graph, participant) if time is None else times.instant(time, zone)
    if instant is None:
        raise InputError(f"{participant} has no contexts yet. Run infer.")
    around = timeline.touching(graph, participant, (instant, instant))
    found = {ontology.any_category[one.label]: one for one in around if one.start <= instant < one.end}
    if (context := found.get(HIGH_LEVEL)) is None:
        raise InputError(
            f"{participant} has no context at {times.iso([instant], zone)[0]}. Run infer, or see when they have: "
            "situgraph query contexts"
        )
    iri = node("context", participant, HIGH_LEVEL.name, context.start)
    labels = tuple(found[one].label if one in found else None for one in LOW_LEVEL)
    ((*_, combination),) = moments(known, zone, instant, instant + 1, labels)
    made = decisions.read(graph, participant, context[:2])
    return {
        "context": iri[1:-1],
        "participant": participant,
        **_dated(context, zone),
        "definition": in_words(known, context.label),
        "module": known.modules[known.origin[context.label]].name if context.label in known.origin else None,
        "ontology_version": graph.value(graph.value(iri, "sg:combination"), "sg:ontologyVersion"),
        "time": [local_name(one or "") for one in combination[len(LOW_LEVEL) :]],
        "parts": [
            {"category": kind.name, **_dated(found[kind], zone), "decisions": list(_behind(graph, made, kind))}
            for kind in LOW_LEVEL
            if kind in found
        ],
        "corrections": _corrections(ontology, participant, context[:2], zone),
        "nearest": _nearest(ontology, combination) if context.label == UNIDENTIFIED else [],
    }


def as_text(found: dict[str, Any]) -> str:
    lines = [f"{found['participant']}, {found['start']} to {found['end']}: {found['label']}"]
    if found["definition"]:
        lines.append(f"Its definition, from the module {found['module']!r}: {found['definition']}.")
    lines.append(f"Classified under ontology version {found['ontology_version']}.")
    lines += [f"time: {', '.join(found['time'])}"] * bool(found["time"])
    for part in found["parts"]:
        lines.append(f"{part['category']}: {part['label']}, {part['start']} to {part['end']}")
        for one in part["decisions"]:
            lines.append(
                f"  {one['recognizer']} said {one['label']} {one['count']} time{'s' * (one['count'] > 1)}, "
                f"with confidence {one['confidence']:.2f}"
            )
            lines += [f"    model: {one['recipe']} ({one['model']})"] * bool(one["model"])
            lines += [f"    from: {', '.join(one['sources'])}"] * bool(one["sources"])
    for one in found["corrections"][:_MOST_CORRECTIONS]:
        lines.append(
            f"Self-cleaning changed {one['before'] or 'no activity'} to {one['after'] or 'no activity'}, "
            f"{one['start']} to {one['end']}, because of {one['reason']}."
        )
    if (more := len(found["corrections"]) - _MOST_CORRECTIONS) > 0:
        lines.append(f"It made {more} more correction{'s' * (more > 1)}.")
    lines += ["No definition fits. The nearest are:"] * bool(found["nearest"])
    return "\n".join(lines + [f"  {one['label']}, if {one['needs']}" for one in found["nearest"]])


def _dated(episode: Episode, zone: str) -> dict[str, str]:
    start, end = times.iso(episode[:2], zone)
    return {"label": local_name(episode.label), "start": start, "end": end}


def latest(graph: Graph, participant: str) -> int | None:
    """The last instant at which a participant has a context."""
    days = times.coalesce(span for own in arrivals.occupied(graph, participant).values() for span in own)
    for start, end in reversed(days):
        # The last decisions of a day may hold into the next.
        for hour in reversed(times.hours(participant, start, end + HOUR)):
            if graph.is_linked("sg:contextHour", hour):
                return max(one.end for one in timeline.touching(graph, participant, times.hour_span(hour))) - 1
    return None


def _behind(graph: Graph, made: decisions.Decisions, category: Category) -> Iterator[dict[str, Any]]:
    """The decisions of a category, by recognizer, label and model, with the most frequent first."""
    made = made.where(np.array(graph.values(made.recognizer.tolist(), "sg:category"), dtype=object) == category.iri)
    groups: dict[tuple[str, str, str | None], list[int]] = {}
    models = graph.values(made.decision.tolist(), "sosa:usedProcedure")
    for row, key in enumerate(zip(made.recognizer.tolist(), made.label.tolist(), models, strict=True)):
        groups.setdefault(key, []).append(row)
    for (recognizer, label, model), rows in sorted(groups.items(), key=lambda one: (-len(one[1]), one[0][:2])):
        own = made.decision[rows].tolist()
        evidence = {*own, *(used for one in own for used in graph.targets(one, "prov:used"))}
        sources = {source for one in evidence for source in graph.targets(one, "prov:wasDerivedFrom")}
        yield {
            "recognizer": graph.value(recognizer, "rdfs:label"),
            "label": local_name(label),
            "count": len(rows),
            "confidence": round(float(made.confidence[rows].mean()), 3),
            "model": model and model[1:-1],
            "recipe": model and graph.value(model, "sg:recipe"),
            "sources": sorted(set(filter(None, graph.values(list(sources), "rdfs:label")))),
        }


def _corrections(ontology: Ontology, participant: str, span: Span, zone: str) -> list[dict[str, str | None]]:
    labeller = Labeller(ontology, Classifier(ontology).consider)
    found = []
    for one in labeller.corrections(participant, span):
        start, end = times.iso([one.start, one.end], zone)
        before, after = (None if label == UNKNOWN else local_name(label) for label in (one.before, one.after))
        reason = "the place" if one.by_place else "the decisions around it"
        found.append({"start": start, "end": end, "before": before, "after": after, "reason": reason})
    return found


def _nearest(ontology: Ontology, combination: Combination) -> list[dict[str, str]]:
    """The classes that the reasoner gives once the fewest parts are changed."""
    known = ontology.definitions
    choices = known.choices()
    for distance in (1, 2):
        neighbours = [
            (
                places,
                changed,
                tuple(dict(zip(places, changed, strict=True)).get(n, one) for n, one in enumerate(combination)),
            )
            for places in combinations(range(len(combination)), distance)
            for changed in product(*([one for one in choices[n] if one != combination[n]] for n in places))
        ]
        neighbours = [one for one in neighbours if any(one[2][: len(LOW_LEVEL)])][:_MOST_NEIGHBOURS]
        answers = Classifier(ontology).consider(whole for *_, whole in neighbours)
        ways: dict[str, dict[tuple[int, ...], list[Combination]]] = {}
        for places, changed, whole in neighbours:
            if (label := answers[whole]) not in (None, UNIDENTIFIED):
                ways.setdefault(label or "", {}).setdefault(places, []).append(changed)
        if ways:
            # A part that is missing is a smaller step than one that would have to be wrong.
            ranked = sorted(
                ways, key=lambda name: (min(sum(bool(combination[n]) for n in p) for p in ways[name]), name)
            )
            return [
                {
                    "label": local_name(name),
                    "definition": in_words(known, name),
                    "needs": "; or if ".join(_needs(*way) for way in ways[name].items()),
                }
                for name in ranked
            ]
    return []


def _needs(places: tuple[int, ...], changes: list[Combination]) -> str:
    """The labels that would do for the last of some parts, given the first that would do for the others."""
    options = [[one] for one in changes[0][:-1]] + [[one[-1] for one in changes if one[:-1] == changes[0][:-1]]]
    return " and ".join(
        f"the {PARTS[place].name} were " + words(any_of(one or "<#absent>" for one in own))
        for place, own in zip(places, options, strict=True)
    )
