"""Runs inference: decisions, then low-level and high-level contexts, wherever they are new or outdated.

Each step replaces what lies in its span, and arrivals are cleared last, so a run that is cut short is finished
by the next.
"""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from situgraph.kg import arrivals, calendar, decisions, history, times
from situgraph.kg.ontology import LOW_LEVEL, Ontology
from situgraph.kg.reasoner import Classifier
from situgraph.kg.store import Graph
from situgraph.kg.terms import local_name
from situgraph.kg.timeline import Timeline
from situgraph.kg.times import DAY, HOUR, Span
from situgraph.mappers.triples import REPORTED
from situgraph.progress import progress
from situgraph.recognizers import registry
from situgraph.recognizers.router import Router
from situgraph.recognizers.unifier import SLOT, unify

_PIECE = 10 * DAY


def infer(graph: Graph) -> Counter[str]:
    """Counts of the decisions and high-level contexts in the spans that were worked on."""
    ontology = Ontology(graph)
    router = Router(kind(graph) for kind in registry.known().values())
    arrived = graph.select("internal/arrivals")
    counts: Counter[str] = Counter()

    people, steps, changed = [], [], dict[str, list[Span]]()
    for participant, zone, _ in graph.rows("internal/participants"):
        checkpoints, own = (arrivals.Checkpoints(graph, participant), arrived[arrived.participant == participant])
        people.append((participant, zone, checkpoints, own))
        planned = list(router.plan(checkpoints, own))
        steps += [(recognizer, participant, span) for recognizer, span in planned]
        reported = own[own.kind == decisions.DECISION]
        changed[participant] = [
            *(recognizer.held(span) for recognizer, span in planned),
            *zip(reported.start.tolist(), reported.end.tolist(), strict=True),
        ]
    # Validating and writing release the interpreter's lock, so they overlap with deciding the next span.
    with ThreadPoolExecutor(1) as writer:
        writing = writer.submit(bool)
        for step in progress(steps, "Recognizing", "span"):
            change, made = router.revise(*step)
            writing.result()
            writing = writer.submit(change.commit, piecewise=True)
            counts["decisions"] += made
        writing.result()
    router.report_undecided()

    # Only now are all labels known, so that one run of the reasoner can serve everyone.
    classifier = Classifier(ontology)
    for participant, zone, checkpoints, own in progress(people, "Classifying", "person"):
        spans = changed[participant]
        if checkpoints.outdated("contexts", zone):
            # The last decisions of a day may hold into the next.
            days = arrivals.occupied(graph, participant).values()
            spans += [(start, end + HOUR) for own in days for start, end in own]
        timeline = Timeline(classifier, participant, zone)
        for span in times.pieces((times.widen(span, SLOT) for span in spans), _PIECE):
            counts["high-level contexts"] += _rewrite(timeline, ontology, span)
            calendar.cover(graph, participant, zone, span)
        if checkpoints.outdated("classes", ontology.version):
            parts = history.stored_combinations(ontology)
            found = history.stored_moments(graph, ontology.definitions, parts, participant, zone)
            for span in times.pieces(times.coalesce(history.changed(found, classifier.classify), HOUR), _PIECE):
                counts["high-level contexts"] += timeline.reclassify(span)
        checkpoints.settle(own.arrival)
    history.drop_old_answers(ontology)
    return +counts


def _rewrite(timeline: Timeline, ontology: Ontology, span: Span) -> int:
    graph = ontology.graph
    found = decisions.read(graph, timeline.participant, span)
    recognizers = found.recognizer.unique().tolist()
    categories = found.recognizer.map(dict(zip(recognizers, graph.values(recognizers, "sg:category"), strict=True)))
    models = dict(zip(recognizers, graph.values(recognizers, "sg:currentModel"), strict=True))
    weights = {recognizer: float(graph.value(model, "sg:weight")) for recognizer, model in models.items() if model}
    reported = {one for one in recognizers if local_name(one).startswith(REPORTED)}
    labels = {
        # A label outside the ontology may win the vote, and then there is no context.
        category: [
            episode._replace(label=label)
            for episode in unify(found[categories == category.iri], span, weights, reported)
            if (label := ontology.read_as(episode.label))
        ]
        for category in LOW_LEVEL
    }
    return timeline.rewrite(span, labels)
