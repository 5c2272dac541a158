"""Runs inference: decisions, then low-level and high-level contexts, wherever they are new or outdated.

Each step replaces what lies in its span, and arrivals are cleared last, so a run that is cut short is finished
by the next.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial

from situgraph.kg import arrivals, calendar, decisions, history, notifications, times
from situgraph.kg.arrivals import Checkpoints
from situgraph.kg.change import Change
from situgraph.kg.ontology import Ontology
from situgraph.kg.overlap import ahead
from situgraph.kg.reasoner import Classifier
from situgraph.kg.store import Graph
from situgraph.kg.terms import person
from situgraph.kg.timeline import PIECE, Timeline, Witness
from situgraph.kg.times import DAY, HOUR, Span
from situgraph.kg.windows import MOTION
from situgraph.progress import progress
from situgraph.recognizers import registry
from situgraph.recognizers.labelling import Labeller
from situgraph.recognizers.router import Revision, Router, Step

# After every second bulk load, the store rewrites its indexes. So the fewer the better, as far as memory allows.
_DECISIONS_A_CHANGE = 20_000
_REPLACING = 4
_PIECE_WITH_MOTION = 2 * DAY


@dataclass
class Task:
    """One participant's share of a run."""

    checkpoints: Checkpoints
    zone: str
    arrived: Mapping[str, list[Span]]  # For each kind of data to look at, where it has changed.
    changed: list[Span] = field(default_factory=list)  # Where their decisions may have changed.
    pieces: list[Span] = field(default_factory=list)  # Where their contexts are rewritten, a transaction for each.


class Inference:
    """The stages, with the models and definitions as they were when it was made."""

    def __init__(self, graph: Graph, *, live: bool = False) -> None:
        self.graph, self.live = graph, live
        self.ontology = Ontology(graph)
        self.router = Router(kind(graph) for kind in registry.known().values())
        self.counts: Counter[str] = Counter()

    @cached_property
    def classifier(self) -> Classifier:
        return Classifier(self.ontology, waits=not self.live)

    @cached_property
    def labeller(self) -> Labeller:
        return Labeller(self.ontology, self.classifier.classify)

    def recognize(self, tasks: Mapping[str, Task]) -> None:
        steps: list[Step] = []
        for task in tasks.values():
            steps += self.router.plan(task.checkpoints, task.arrived)
            task.changed += task.arrived.get(decisions.DECISION, [])
        if not steps:
            return
        revisions, commit = self.router.revisions(steps), partial(Change.commit, piecewise=True)
        if self.live:
            list(map(commit, self._changes(revisions, tasks)))
        else:
            # One change is validated and written while the next is decided.
            list(ahead(commit, self._changes(progress(revisions, "Recognizing", "span", len(steps)), tasks)))

    def _changes(self, revisions: Iterable[Revision], tasks: Mapping[str, Task]) -> Iterator[Change]:
        change, size = Change(self.graph), 0
        for revision in revisions:
            recognizer, participant, span = revision.step
            # An earlier batch run may have stored the same decisions, and then have been cut short.
            tasks[participant].changed += revision.differences() if self.live else [recognizer.held(span)]
            self.counts["decisions"] += len(revision.now["start"])
            revision.describe(change)
            # A change that replaces decisions is one transaction, which takes far more memory than a bulk load.
            size += len(revision.now["start"]) + _REPLACING * len(revision.before.start)
            if size >= _DECISIONS_A_CHANGE:
                yield change
                change, size = Change(self.graph), 0
        yield change

    def classify(self, task: Task, *witnesses: Witness) -> None:
        graph, participant, spans = self.graph, task.checkpoints.participant, task.changed
        redefined = task.checkpoints.outdated("classes", self.ontology.version)
        if redefined and not graph.is_linked("sg:isContextOf", person(participant)):
            redefined = False
        everything = task.checkpoints.outdated("contexts", f"{task.zone} {self.labeller.basis}")
        if everything or (redefined and self.labeller.uses_definitions(participant)):
            # The last decisions of a day may hold into the next.
            days = arrivals.occupied(graph, participant).values()
            spans = spans + [(start, end + HOUR) for own in days for start, end in own]
        timeline = Timeline(self.classifier, participant, task.zone, *witnesses)
        # A day of motion has a hundred times the decisions of a day of anything else.
        is_long = sum(end - start for start, end in spans) > _PIECE_WITH_MOTION
        piece = _PIECE_WITH_MOTION if is_long and MOTION.kind in arrivals.occupied(graph, participant) else PIECE
        task.pieces = list(times.pieces((self.labeller.affected(participant, one) for one in spans), piece))
        for span in task.pieces:
            episodes = self.labeller.episodes(participant, span)
            self.counts["high-level contexts"] += timeline.rewrite(span, episodes)
            calendar.cover(graph, participant, task.zone, span)
        if redefined:
            self.counts["high-level contexts"] += history.bring_up_to_date(timeline)


def reclassify(graph: Graph, witness: Witness) -> None:
    """Bring stored contexts under the definitions in force, and leave new data to the next inference."""
    inference = Inference(graph)
    people = [row for row in graph.rows("internal/participants") if graph.is_linked("sg:isContextOf", person(row[0]))]
    _classify(inference, {name: Task(Checkpoints(graph, name), zone, {}) for name, zone, _ in people}, {}, witness)


def infer(graph: Graph) -> Counter[str]:
    """Counts of the decisions and high-level contexts in the spans that were worked on."""
    inference, tasks, waiting = Inference(graph), {}, arrivals.waiting(graph)
    for participant, zone, _ in graph.rows("internal/participants"):
        # Every kind is looked at, since its model may have changed.
        arrived: dict[str, list[Span]] = {kind: [] for kind in arrivals.occupied(graph, participant)}
        for one in waiting.get(participant, []):
            arrived.setdefault(one.kind, []).append(one.span)
        tasks[participant] = Task(Checkpoints(graph, participant), zone, arrived)
    inference.recognize(tasks)
    inference.router.report_undecided()

    # Only now are all labels known, so that one run of the reasoner can serve everyone.
    _classify(inference, tasks, waiting)
    return +inference.counts


def _classify(
    inference: Inference, tasks: Mapping[str, Task], waiting: Mapping[str, list[arrivals.Arrival]], *witnesses: Witness
) -> None:
    witnesses += (notifications.correct,) * notifications.is_kept(inference.graph)
    for participant, task in progress(tasks.items(), "Classifying", "person"):
        inference.classify(task, *witnesses)
        task.checkpoints.settle(one.node for one in waiting.get(participant, []))
    history.drop_old_answers(inference.ontology)
