"""Serves the commands and programs that attach to a service's store. No network reaches this."""

import logging
import secrets
import shutil
from contextlib import suppress
from functools import partial
from multiprocessing import AuthenticationError
from multiprocessing.connection import Client, Listener
from pathlib import Path
from threading import Thread, get_ident
from typing import TYPE_CHECKING, Any

import pyoxigraph as ox

from situgraph.kg import snapshots
from situgraph.kg.errors import SitugraphError, StoreError
from situgraph.live.sharing import Lease, subjects

if TYPE_CHECKING:
    from situgraph.live.service import Service

log = logging.getLogger(__name__)


class Host:
    def __init__(self, service: "Service") -> None:
        self.service, self.graph = service, service.graph
        self.key = secrets.token_bytes(32)
        self._listener = Listener(authkey=self.key, backlog=16)
        self.address = self._listener.address
        self._open = True
        Thread(target=self._accept, name="situgraph-host", daemon=True).start()

    def close(self) -> None:
        with self.service.intake.writing:
            self._open = False
        with suppress(OSError, EOFError):
            Client(self.address).close()  # Wakes the thread that waits for callers.
        self._listener.close()

    def _accept(self) -> None:
        while self._open:
            with suppress(AuthenticationError, OSError, EOFError):
                Thread(target=self._attend, args=(self._listener.accept(),), daemon=True).start()

    def _attend(self, caller: Any) -> None:
        lease: Lease | None = None
        with caller, suppress(EOFError, OSError):
            while (request := caller.recv()) and self._open:
                result: Any = None
                try:
                    if request[0] == "snapshot":
                        lease, result = self._renew(lease)
                    elif request[0] == "verb":
                        result = self.service.worker.submit(partial(self._verb, *request[1:])).result()
                    else:
                        self._mirror(lease, *request)
                except SitugraphError as error:
                    result = error
                except Exception as error:
                    log.exception("A command failed in the service.")
                    result = StoreError(f"The service failed: {error}")
                caller.send(result)
        if lease:
            self.graph.leases.discard(lease)
            shutil.rmtree(lease.snapshot, ignore_errors=True)

    def _renew(self, old: Lease | None) -> tuple[Lease, Path | None]:
        if old in self.graph.leases and old and old.writes == self.graph.writes:
            return old, None
        with self.service.intake.writing:
            self.graph.leases.discard(old)
            self.graph.leases.add(lease := Lease(Path(), self.graph.writes))
            lease.snapshot = snapshots.take(self.graph, self.graph.home)
        return lease, lease.snapshot

    def _mirror(self, lease: Lease | None, kind: str, *content: Any) -> None:
        if kind == "load":
            write, nodes = partial(self.graph.load, content[0], lease), subjects((), (), content[0])
        else:
            removed, added = (list(ox.parse(own, ox.RdfFormat.N_QUADS)) for own in content)
            write, nodes = partial(self.graph.write, removed, added, lease), subjects(removed, added)
        with self.service.intake.writing:
            if not (self._open and lease and lease in self.graph.leases and nodes.isdisjoint(lease.stale)):
                raise StoreError("The service has changed the same data meanwhile. Run this again.")
            write()
            self.service.worker.outdated = True

    def _verb(
        self, name: str, arguments: tuple[Any, ...], options: dict[str, Any]
    ) -> tuple[Any, list[tuple[int, str]]]:
        notices = _Notices()
        logging.getLogger("situgraph").addHandler(notices)
        try:
            return self.service.perform(name, *arguments, **options), notices.found
        finally:
            logging.getLogger("situgraph").removeHandler(notices)


class _Notices(logging.Handler):
    """What this thread has to say is meant for the caller."""

    def __init__(self) -> None:
        super().__init__()
        self.thread = get_ident()
        self.found: list[tuple[int, str]] = []

    def emit(self, record: logging.LogRecord) -> None:
        if record.thread == self.thread:
            self.found.append((record.levelno, record.getMessage()))
