"""What has been stored and not yet inferred from. Intake adds to it, and live inference takes from it.

It is kept in memory. In the graph, a mark covers ten minutes of a stream at once, so that after a crash the next
inference finds the work, and a packet costs no further write.
"""

from collections import deque
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from threading import Condition
from time import monotonic, time
from uuid import uuid4

from situgraph.kg import arrivals, times
from situgraph.kg.change import Change
from situgraph.kg.times import MINUTE, SECOND, Span
from situgraph.kg.windows import POSITION

Arrived = dict[str, list[Span]]

_MARK = 10 * MINUTE
_MARK_KEPT_S = 30
# Each look at a track reads hours of it, and a place changes seldom.
_PAUSE_S = {POSITION.kind: 10.0}


@dataclass
class Stream:
    """One participant. Floats are times of the monotonic clock."""

    arrived: Arrived = field(default_factory=dict)
    latest: int = 0  # The last instant that their data tell of.
    heard: float = 0
    settled: float = 0  # All that was stored before this has its contexts.
    resting: dict[str, float] = field(default_factory=dict)  # Until when each kind of data waits.
    marks: dict[tuple[str, int], tuple[str, float]] = field(default_factory=dict)  # Its node, and its last use.


@dataclass
class Batch:
    arrived: dict[str, Arrived]
    latest: dict[str, int]
    taken: float
    since: float  # When the first of it was stored.


class Agenda:
    def __init__(self) -> None:
        self.changed = Condition()
        self.streams: dict[str, Stream] = {}
        self.jobs: deque[Callable[[], None]] = deque()  # They go before any batch.
        self._marks: set[str] = set()
        self._waiting: dict[str, float] = {}  # Who has arrivals, and since when.

    def __contains__(self, mark: object) -> bool:
        return mark in self._marks

    def mark(self, change: Change, participant: str, kind: str, spans: Iterable[Span]) -> list[tuple[str, int]]:
        """Make sure that the graph will say that these spans wait for inference. Returns the marks that are new."""
        new = []
        with self.changed:
            marks = self.streams.setdefault(participant, Stream()).marks
            for span in times.pieces((times.widen(one, _MARK) for one in spans), _MARK):
                if (key := (kind, span[0])) not in marks:
                    (node,) = arrivals.announce(change, participant, kind, [span], f"arrival-{uuid4().hex}")
                    self._marks.add(node)
                    marks[key] = node, 0
                    new.append(key)
                marks[key] = marks[key][0], monotonic()
        return new

    def unmark(self, participant: str, keys: Iterable[tuple[str, int]] | None = None) -> list[str]:
        """Stop answering for some marks, or all. If they stay in the graph, the next full inference takes them on."""
        with self.changed:
            marks = self.streams[participant].marks
            nodes = [marks.pop(key)[0] for key in list(marks if keys is None else keys) if key in marks]
            self._marks.difference_update(nodes)
        return nodes

    def spent(self, idle_s: float = _MARK_KEPT_S) -> list[str]:
        """Take out the marks whose work is done."""
        nodes = []
        with self.changed:
            for participant, stream in self.streams.items():
                since = min(stream.settled, monotonic() - idle_s)
                nodes += self.unmark(participant, [key for key, (_, used) in stream.marks.items() if used < since])
        return nodes

    def add(self, arrived: Mapping[str, Arrived], latest: Mapping[str, int]) -> None:
        with self.changed:
            for participant, instant in latest.items():
                stream = self.streams.setdefault(participant, Stream())
                # A clock that is far ahead must not make all later data look late.
                stream.latest, stream.heard = (
                    max(stream.latest, min(instant, int(time() * SECOND) + MINUTE)),
                    monotonic(),
                )
            for participant, kinds in arrived.items():
                stream = self.streams.setdefault(participant, Stream())
                self._waiting.setdefault(participant, monotonic())
                for kind, spans in kinds.items():
                    stream.arrived[kind] = times.coalesce([*stream.arrived.get(kind, []), *spans])
                    for start, _ in times.pieces((times.widen(one, _MARK) for one in spans), _MARK):
                        if mark := stream.marks.get((kind, start)):
                            stream.marks[kind, start] = mark[0], monotonic()
            self.changed.notify()

    def submit(self, job: Callable[[], None]) -> None:
        with self.changed:
            self.jobs.append(job)
            self.changed.notify()

    def take(self, timeout_s: float, *, everything: bool = False) -> Batch:
        """What is due, after waiting for a while if there is neither that nor a job."""
        with self.changed:
            if not (self.jobs or self._due(everything)):
                self.changed.wait(timeout_s)
            batch = Batch({}, {}, monotonic(), self.oldest())
            for participant, kinds in self._due(everything).items():
                stream = self.streams[participant]
                batch.arrived[participant] = {kind: stream.arrived.pop(kind) for kind in kinds}
                batch.latest[participant] = stream.latest
                stream.resting |= {kind: batch.taken + _PAUSE_S[kind] for kind in kinds if kind in _PAUSE_S}
                if not stream.arrived:
                    del self._waiting[participant]
            return batch

    def settle(self, participant: str, batch: Batch) -> None:
        with self.changed:
            if self._waiting.get(participant, batch.taken) >= batch.taken:
                self.streams[participant].settled = batch.taken

    def silence(self, participant: str) -> tuple[int, int] | None:
        """A participant's latest instant and what their clock must show by now, unless data of theirs wait."""
        with self.changed:
            stream = self.streams[participant]
            idle = int((monotonic() - stream.heard) * SECOND)
            return None if participant in self._waiting else (stream.latest, stream.latest + idle)

    def oldest(self) -> float:
        """Since when the arrivals that no batch has taken have waited."""
        with self.changed:
            return min(self._waiting.values(), default=monotonic())

    def forget(self, participant: str) -> None:
        with self.changed:
            self._waiting.pop(participant, None)
            self.streams.pop(participant, None)

    def _due(self, everything: bool) -> dict[str, list[str]]:
        now, due = monotonic(), {}
        for participant in self._waiting:
            stream = self.streams[participant]
            if kinds := [kind for kind in stream.arrived if everything or stream.resting.get(kind, 0) <= now]:
                due[participant] = kinds
        return due
