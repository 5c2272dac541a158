"""Starts the parts of the service around one store, and stops them in order."""

import asyncio
import json
import logging
import os
import secrets
import shutil
import socket
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from ipaddress import ip_address
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING, Any

import uvicorn

from situgraph.kg import exchange, ontology, times
from situgraph.kg.errors import InputError, StoreError
from situgraph.kg.ontology import Ontology
from situgraph.kg.store import SNAPSHOTS
from situgraph.kg.terms import person
from situgraph.kg.times import SECOND
from situgraph.live.agenda import Agenda
from situgraph.live.client import Client
from situgraph.live.endpoint import Endpoint
from situgraph.live.guard import Guard, sending_token
from situgraph.live.hosting import Host
from situgraph.live.intake import Intake
from situgraph.live.packets import LARGEST_MESSAGE
from situgraph.live.routes import application
from situgraph.live.sharing import NOTICE, ServedGraph
from situgraph.live.worker import Worker
from situgraph.mappers.records import Options

if TYPE_CHECKING:
    pass

log = logging.getLogger(__name__)

_TOKEN = "token"
_SHORTEST_TOKEN = 16


@dataclass(frozen=True)
class Settings:
    host: str = "127.0.0.1"
    port: int = 0  # Any that is free.
    allow_hosts: tuple[str, ...] = ()
    timezone: str | None = None
    patience_s: float = 30
    query_timeout_s: float = 30
    query_bytes: int = 50_000_000
    speech_encoder: bool = False
    ambient_sound: bool = False


class Service(Client):
    """A running service, and a client of it."""

    def __init__(self, folder: Path, settings: Settings) -> None:
        from situgraph.study import Study

        self.settings, self.stopping = settings, False
        zone = settings.timezone and times.checked_zone(settings.timezone)
        with ExitStack() as stack:
            listener = stack.enter_context(_listen(settings))
            self.graph = ServedGraph(folder.resolve())
            stack.callback(self.graph.close)
            self.study: Study = Study.over(self.graph)
            ontology.install(self.graph)
            self.ontology = Ontology(self.graph)
            tidy = partial(shutil.rmtree, folder / SNAPSHOTS, ignore_errors=True)
            tidy()
            stack.callback(tidy)
            super().__init__(_url(listener), _token(folder))
            self.sending_token = sending_token(self.token)

            self._loop = asyncio.new_event_loop()
            stack.callback(self._loop.close)
            self.news, self._writes = asyncio.Event(), -1  # It is set and replaced when the log may have grown.
            self.graph.streaming = self.agenda = Agenda()
            self.endpoint = Endpoint(self.graph, settings.query_timeout_s, settings.query_bytes)
            self.intake = Intake(self.graph, self.agenda, zone)
            self.worker = Worker(self.graph, self.agenda, round(settings.patience_s * SECOND), self._notify)
            stack.callback(lambda: self.intake.drop(self.agenda.spent(0)))
            stack.callback(self.worker.close)
            stack.callback(self.intake.close)
            # It finishes what an earlier run has left, and whatever was ingested since.
            self.agenda.submit(partial(self.perform, "infer"))
            self._start_http(stack, listener)
            host = Host(self)
            stack.callback(host.close)
            notice = {"url": self.url, "token": self.token, "socket": host.address, "key": host.key.hex()}
            with exchange.private_file(folder / NOTICE) as file:
                file.write(json.dumps(notice).encode())
            stack.callback((folder / NOTICE).unlink, missing_ok=True)
            self._stack = stack.pop_all()

    @property
    def sound_options(self) -> Options:
        settings = self.settings
        return Options(self.ontology, speech_encoder=settings.speech_encoder, ambient_sound=settings.ambient_sound)

    def close(self) -> None:
        """Finish what was acknowledged, and let go of the store."""
        super().close()
        self._stack.close()

    def perform(self, verb: str, *arguments: Any, **options: Any) -> Any:
        """Run a verb for an attached study. This is a job of the worker."""
        try:
            self.worker.drain()
            if verb != "forget" or options.get("dry_run"):
                return getattr(self.study, verb)(*arguments, **options)
            with self.intake.writing:
                # They all hold the person's data, in files that are about to be deleted.
                asyncio.run_coroutine_threadsafe(self.endpoint.stop(), self._loop).result()
                self.graph.leases.clear()
                counts = self.study.forget(*arguments, **options)
                for name in list(self.agenda.streams):
                    if not self.graph.facts(person(name)):
                        self.worker.forget(name)
                return counts
        finally:
            self.graph.wrote(set())
            self.ontology, self.worker.outdated = Ontology(self.graph), True
            # An open context may have another class now.
            self.worker.announcer.alarms = dict.fromkeys(self.worker.announcer.alarms, 0)

    def _start_http(self, stack: ExitStack, listener: socket.socket) -> None:
        app = Guard(application(self), self.token, [self.settings.host, *self.settings.allow_hosts])
        # No access log: addresses hold tokens, names and queries.
        config = uvicorn.Config(
            app,
            lifespan="off",
            log_config=None,
            log_level="error",
            access_log=False,
            server_header=False,
            ws_max_size=LARGEST_MESSAGE,
            ws_per_message_deflate=False,
            ws_ping_timeout=None,  # A sender that is held back cannot answer.
            timeout_graceful_shutdown=5,
        )
        server = uvicorn.Server(config)

        async def serve() -> None:
            await server.serve([listener])
            await self.endpoint.stop()

        def stop() -> None:
            self.stopping = server.should_exit = True
            self._loop.call_soon_threadsafe(self._wake)
            thread.join()

        thread = Thread(target=self._loop.run_until_complete, args=(serve(),), name="situgraph-http", daemon=True)
        thread.start()
        stack.callback(stop)

    def _notify(self) -> None:
        if self.graph.writes != self._writes:
            self._writes = self.graph.writes
            self._loop.call_soon_threadsafe(self._wake)

    def _wake(self) -> None:
        news, self.news = self.news, asyncio.Event()
        news.set()


def _listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family, backlog=1024)
    except (OSError, OverflowError) as error:
        raise InputError(f"Cannot listen on {settings.host}: {error}. Choose another --port or --host.") from None
    # Connections inherit it. Without it, an answer's second write waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if not ip_address(listener.getsockname()[0]).is_loopback:
        log.warning("Other machines can reach the service, and nothing is encrypted. Use a VPN or an HTTPS proxy.")
    return listener


def _url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _token(folder: Path) -> str:
    """It outlives a restart, since devices have it. Deleting its file makes a new one."""
    if not os.environ.get("SITUGRAPH_TOKEN") and not (folder / _TOKEN).is_file():
        with exchange.private_file(folder / _TOKEN) as file:
            file.write(secrets.token_urlsafe(32).encode())
    token = os.environ.get("SITUGRAPH_TOKEN") or (folder / _TOKEN).read_text().strip()
    if len(token) < _SHORTEST_TOKEN:
        raise StoreError(f"The token in SITUGRAPH_TOKEN or {folder / _TOKEN} needs {_SHORTEST_TOKEN} characters.")
    return token
