"""Live inference: the one thread that writes decisions, contexts and notifications."""

import logging
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from threading import Thread
from time import monotonic
from typing import TypeVar

from situgraph.inference import Inference, Task
from situgraph.kg import decisions, notifications
from situgraph.kg.arrivals import Checkpoints
from situgraph.kg.change import Change
from situgraph.kg.errors import SitugraphError
from situgraph.kg.ontology import Category
from situgraph.kg.owl.definitions import Combination
from situgraph.kg.reasoner import UnansweredError, reason, require_answers
from situgraph.kg.store import Graph
from situgraph.kg.terms import person
from situgraph.kg.timeline import Revised
from situgraph.live.agenda import Agenda, Arrived, Batch
from situgraph.live.announcer import Announcer
from situgraph.recognizers.threads import single_threaded

T = TypeVar("T")
log = logging.getLogger(__name__)

_TICK_S = 0.25


class Worker:
    def __init__(self, graph: Graph, agenda: Agenda, patience: int, notify: Callable[[], None]) -> None:
        self.graph, self.agenda, self.notify = graph, agenda, notify
        self.announcer = Announcer(graph, patience)
        self.inference = Inference(graph, live=True)
        self.outdated = False  # Whether models, maps or definitions may have changed.
        self.problem: str | None = None  # The last thing that went wrong.
        self._busy_since: float | None = None
        self._parked: dict[str, Arrived] = {}  # Whose contexts wait for the reasoner.
        self._questions: set[Combination] = set()
        self._asking = False
        self._reasoner = ThreadPoolExecutor(1, "situgraph-reasoner")
        self._open = True
        change = Change(graph)
        notifications.append(change, [])
        change.commit()
        agenda.add({}, self.announcer.unfinished())
        self._thread = Thread(target=self._run, name="situgraph-inference", daemon=True)
        self._thread.start()

    @property
    def lag_s(self) -> float:
        """For how long the oldest packet without its contexts has been stored."""
        since = min(self.agenda.oldest(), self._busy_since or monotonic())
        return monotonic() - since

    def submit(self, job: Callable[[], T]) -> Future[T]:
        """Run something between two batches."""
        future: Future[T] = Future()
        future.set_running_or_notify_cancel()

        def run() -> None:
            try:
                future.set_result(job())
            except Exception as error:
                future.set_exception(error)

        self.agenda.submit(run)
        return future

    def drain(self) -> None:
        """A job that gives all stored packets their contexts."""
        self._renew()
        self._release()
        self.inference.classifier.waits = True
        try:
            self._work(self.agenda.take(0, everything=True))
        finally:
            self.inference.classifier.waits = False

    def forget(self, participant: str) -> None:
        self.agenda.forget(participant)
        self.announcer.reset(participant)
        self._parked.pop(participant, None)

    def close(self) -> None:
        self.submit(self.drain).exception()
        self._open = False
        self.agenda.submit(lambda: None)
        self._thread.join()
        self._reasoner.shutdown()

    def _run(self) -> None:
        with single_threaded():
            while self._open:
                try:
                    self._turn()
                except Exception as error:
                    self._complain(error)
                self.notify()

    def _turn(self) -> None:
        if self.agenda.jobs:
            return self.agenda.jobs.popleft()()
        self._work(self.agenda.take(_TICK_S))
        for participant, alarm in list(self.announcer.alarms.items()):
            if participant not in self._parked and (clock := self.agenda.silence(participant)) and clock[1] >= alarm:
                self._renew()
                try:
                    self.announcer.advance(self.inference.ontology, participant, *clock)
                except Exception:
                    self.announcer.reset(participant)
                    raise
        return self._ask()

    def _renew(self) -> None:
        if self.outdated:
            self.outdated = False
            self.inference = Inference(self.graph, live=True)

    def _work(self, batch: Batch) -> None:
        self._renew()
        zones = self.graph.values([person(name) for name in batch.arrived], "sg:timeZone")
        tasks = {
            name: Task(Checkpoints(self.graph, name), zone, arrived)
            for (name, arrived), zone in zip(batch.arrived.items(), zones, strict=True)
        }
        self._busy_since = batch.since if tasks else None
        try:
            self.inference.recognize(tasks)
        except Exception:
            for name in tasks:
                self.agenda.unmark(name)
            raise
        else:
            for name, task in tasks.items():
                self._classify(name, task, batch)
                self.notify()
        finally:
            self._busy_since = None

    def _classify(self, name: str, task: Task, batch: Batch) -> None:
        def witness(change: Change, participant: str, zone: str, revised: Mapping[Category, Revised]) -> None:
            # Telling in the transaction that stores the contexts saves a read and a write, if no other one follows.
            alone = len(task.pieces) == 1 and name not in self._parked
            self.announcer.witness(change, participant, zone, revised, batch.latest[name] if alone else None)

        try:
            self.inference.classify(task, witness)
            task.checkpoints.settle([])
            if name not in self._parked:
                self.announcer.advance(self.inference.ontology, name, batch.latest[name], batch.latest[name])
                self.agenda.settle(name, batch)
        except UnansweredError as error:
            self._questions.update(error.combinations)
            self._parked.setdefault(name, {}).setdefault(decisions.DECISION, []).extend(task.changed)
            # The decisions are stored, and nothing else would bring their kinds back.
            for kind in task.arrived:
                self._parked[name].setdefault(kind, [])
        except Exception as error:
            # Their marks stay in the graph, for the next full inference.
            self.agenda.unmark(name)
            self.announcer.reset(name)
            self._complain(error)

    def _ask(self) -> None:
        """The reasoner takes seconds, in which everyone else's contexts go on."""
        if self._asking or not self._questions:
            return
        classifier = self.inference.classifier
        questions, self._questions = list(self._questions), set()
        asked = self._reasoner.submit(
            reason, classifier.ontology.definitions, questions + classifier.likely(unseen=True)
        )
        self._asking = True
        version = classifier.ontology.version
        asked.add_done_callback(lambda done: self.agenda.submit(lambda: self._learn(done, questions, version)))

    def _learn(
        self, answers: Future[dict[Combination, str | None]], questions: list[Combination], version: str
    ) -> None:
        self._asking = False
        self._renew()
        try:
            if self.inference.ontology.version == version:
                self.inference.classifier.learn(answers.result())
                require_answers(self.inference.classifier.unanswered(questions))
        except Exception:
            for name in self._parked:
                self.agenda.unmark(name)
            self._parked = {}
            raise
        self._release()

    def _release(self) -> None:
        self.agenda.add(self._parked, {})
        self._parked = {}

    def _complain(self, error: Exception) -> None:
        """A stream would repeat the same complaint every second."""
        if str(error) != self.problem:
            log.error("Live inference failed: %s", error, exc_info=not isinstance(error, SitugraphError) and error)
        self.problem = str(error)
