"""One store for a service and for the commands and programs beside it.

Only one process can hold a store. So another gets a snapshot to read, and makes each write both there and, through
a local socket, in the service. A write is refused if the service has changed the same nodes since the snapshot.
"""

import json
import logging
import shutil
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import chain
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client
from pathlib import Path
from threading import Lock
from typing import Any, cast

import pyoxigraph as ox

from situgraph.kg.errors import StoreError
from situgraph.kg.store import Graph

# Where a running service says how to reach it. Only the store's owner can read it.
NOTICE = "service.json"
# A study that is left open beside a busy service must not fill its memory. Its next verb takes a new snapshot.
_MOST_STALE = 1_000_000
_READS = ("query", "quads_for_pattern", "named_graphs", "contains_named_graph", "dump", "backup", "flush")


@dataclass(eq=False)
class Lease:
    snapshot: Path
    writes: int  # How many the snapshot has seen.
    stale: set[str] = field(default_factory=set)  # The nodes that others have written since.


def subjects(removed: Collection[ox.Quad], added: Collection[ox.Quad], turtle: str = "") -> set[str]:
    """The nodes that a write touches. In the Turtle of a change, each line describes one."""
    nodes = {str(one) for one in {quad.subject for quad in chain(removed, added)}}
    return nodes | {line[: line.find(" ")] for line in turtle.split("\n") if line.startswith("<")}


class ServedGraph(Graph):
    """The service's side. It keeps track of what each snapshot has missed."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.home = folder
        self.writes = 0
        self.leases: set[Lease] = set()
        self._counting = Lock()

    def write(self, removed: Collection[ox.Quad], added: Collection[ox.Quad], by: Lease | None = None) -> None:
        super().write(removed, added)
        self.wrote(subjects(removed, added) if self.leases else set(), by)

    def load(self, turtle: str, by: Lease | None = None) -> None:
        super().load(turtle)
        self.wrote(subjects((), (), turtle) if self.leases else set(), by)

    def wrote(self, nodes: set[str], by: Lease | None = None) -> None:
        with self._counting:
            self.writes += 1
            for lease in list(self.leases):
                if lease is by:
                    lease.writes += 1
                else:
                    lease.stale |= nodes
                    if len(lease.stale) > _MOST_STALE:
                        self.leases.discard(lease)


class AttachedGraph(Graph):
    """The other side."""

    can_rebuild = False

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder = folder
        notice = json.loads((folder / NOTICE).read_bytes())
        self.service_url: str = notice["url"]
        self.token: str = notice["token"]
        try:
            self._service = Client(notice["socket"], authkey=bytes.fromhex(notice["key"]))
        except AuthenticationError as error:
            raise OSError(error) from None
        self._speaking = Lock()
        self._snapshot: Path | None = None
        self.refresh()

    @property
    def store(self) -> ox.Store:
        return cast(ox.Store, _Reading(super().store))

    def refresh(self) -> None:
        if snapshot := self._call("snapshot"):
            self._store, old, self._snapshot = ox.Store(snapshot), self._snapshot, snapshot
            self._discard(old)

    def write(self, removed: Collection[ox.Quad], added: Collection[ox.Quad]) -> None:
        self._call("write", *(ox.serialize(own, format=ox.RdfFormat.N_QUADS) for own in (removed, added)))
        self._copy().write(removed, added)

    def load(self, turtle: str) -> None:
        self._call("load", turtle)
        self._copy().load(turtle)

    def delegate(self, verb: str, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
        """Have the service run a verb of its own study."""
        result, notices = self._call("verb", verb, arguments, options)
        for level, message in notices:
            logging.getLogger("situgraph").log(level, "%s", message)
        self.refresh()
        return result

    def close(self) -> None:
        self._store = None
        self._discard(self._snapshot)
        self._service.close()

    def _copy(self) -> Graph:
        copy = Graph()
        copy._store = super().store
        return copy

    def _discard(self, snapshot: Path | None) -> None:
        if snapshot:
            shutil.rmtree(snapshot, ignore_errors=True)

    def _call(self, *request: Any) -> Any:
        super().store  # noqa: B018  It raises once the study is closed.
        try:
            with self._speaking:
                self._service.send(request)
                result = self._service.recv()
        except (EOFError, OSError):
            raise StoreError(f"The service that held {self.folder} has stopped. Run this again.") from None
        except BaseException:
            self._service.close()  # Its answer would be taken for that of the next request.
            raise
        if isinstance(result, Exception):
            raise result
        return result


class _Reading:
    """A write that reached only the snapshot would be lost without a word."""

    def __init__(self, store: ox.Store) -> None:
        self._store = store

    def __getattr__(self, name: str) -> Any:
        if name not in _READS:
            raise StoreError("That cannot be done while a service holds the store. Stop the service first.")
        return getattr(self._store, name)

    def __iter__(self) -> Iterator[ox.Quad]:
        return iter(self._store)

    def __contains__(self, quad: ox.Quad) -> bool:
        return quad in self._store
