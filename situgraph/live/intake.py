"""Stores packets. All that have come meanwhile share one transaction, so a heavier load costs less a packet."""

import logging
from collections.abc import Iterable
from concurrent.futures import Future
from dataclasses import dataclass, field
from threading import Condition, RLock, Thread
from time import monotonic, sleep

from situgraph.ingestion import DEFAULT_DATASET
from situgraph.kg.change import Change
from situgraph.kg.errors import InputError, SitugraphError
from situgraph.kg.store import Graph
from situgraph.kg.times import Span
from situgraph.live.agenda import Agenda, Arrived
from situgraph.live.packets import Delivery
from situgraph.mappers.records import Record, Signal
from situgraph.mappers.triples import Writer
from situgraph.mappers.windowing import add_windows

log = logging.getLogger(__name__)

MOST_QUEUED_BYTES = 64_000_000
_LEAST_BYTES = 4_000  # What a message is taken to cost, however short.
_TIDY_EVERY_S = 10
_BEHIND_S = 0.25
_LONGEST_PAUSE_S = 1.0


@dataclass
class _Request:
    deliveries: list[Delivery]
    size: int
    stored: Future[None] = field(default_factory=Future)


class Intake:
    def __init__(self, graph: Graph, agenda: Agenda, timezone: str | None) -> None:
        self.graph, self.agenda, self.timezone = graph, agenda, timezone
        self.writing = RLock()  # Held by whoever writes what packets might also write.
        self.queued_bytes = 0
        self._queue: list[_Request] = []
        self._changed = Condition()
        self._open = True
        self._thread = Thread(target=self._run, name="situgraph-intake", daemon=True)
        self._thread.start()

    @property
    def is_full(self) -> bool:
        return self.queued_bytes >= MOST_QUEUED_BYTES

    def submit(self, deliveries: list[Delivery], size: int) -> Future[None]:
        """The future is done once all is stored, or fails if none of it is."""
        request = _Request(deliveries, max(size, _LEAST_BYTES))
        request.stored.set_running_or_notify_cancel()  # A sender that goes away does not take its packet back.
        with self._changed:
            self.queued_bytes += request.size
            self._queue.append(request)
            self._changed.notify()
        return request.stored

    def close(self) -> None:
        with self._changed:
            self._open = False
            self._changed.notify()
        self._thread.join()

    def drop(self, marks: list[str]) -> None:
        change = Change(self.graph)
        change.drop(marks)
        change.commit()

    def _run(self) -> None:
        tidied = monotonic()
        while self._open or self._queue:
            with self._changed:
                if self._open and not self._queue:
                    self._changed.wait(_TIDY_EVERY_S)
                requests, self._queue = self._queue, []
            began = monotonic()
            with self.writing:
                self._store(requests)
                if monotonic() > tidied + _TIDY_EVERY_S:
                    tidied = monotonic()
                    try:
                        self.drop(self.agenda.spent())
                    except SitugraphError as error:
                        log.error("%s", error)
            with self._changed:
                self.queued_bytes -= sum(one.size for one in requests)
            if self._open and self.agenda.oldest() < began - _BEHIND_S:
                # Inference shares the interpreter, and small transactions back to back would starve it.
                sleep(min(_LONGEST_PAUSE_S, 3 * (monotonic() - began)))

    def _store(self, requests: list[_Request]) -> None:
        try:
            self._write([one for request in requests for one in request.deliveries])
        except Exception as error:
            if isinstance(error, InputError) and len(requests) > 1:
                # One sender's mistake must cost no other sender anything.
                self._store(requests[: len(requests) // 2])
                self._store(requests[len(requests) // 2 :])
                return
            for request in requests:
                request.stored.set_exception(error)
        else:
            for request in requests:
                request.stored.set_result(None)

    def _write(self, deliveries: list[Delivery]) -> None:
        people: dict[str, list[Delivery]] = {}
        for one in deliveries:
            if one.records:
                people.setdefault(one.participant, []).append(one)
        arrived: dict[str, Arrived] = {}
        marked: list[tuple[str, list[tuple[str, int]]]] = []

        def announce(change: Change, participant: str, kind: str, spans: Iterable[Span]) -> None:
            if spans := list(spans):
                arrived.setdefault(participant, {}).setdefault(kind, []).extend(spans)
                marked.append((participant, self.agenda.mark(change, participant, kind, spans)))

        change, sources, signals = Change(self.graph), {}, []
        try:
            for participant, own in people.items():
                records: list[Record] = [record for one in own for record in one.records]
                zone = next((one.timezone for one in own if one.timezone), self.timezone)
                dataset = next((one.dataset for one in own if one.dataset), DEFAULT_DATASET)
                writer = Writer(self.graph, dataset, zone, announce=announce)
                sources[participant] = writer.stream(change, participant, records, f"The packet of {participant}")
                signals += [one for one in records if isinstance(one, Signal)]
            add_windows(change, signals, sources, "The packet", announce)
            change.commit()
        except Exception:
            for participant, keys in marked:
                self.agenda.unmark(participant, keys)
            raise
        self.agenda.add(arrived, {name: max(one.latest for one in own) for name, own in people.items()})
