"""Talks to a service from Python: sending, and subscribing with callbacks."""

import json
import logging
import socket
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from threading import Event, Thread, current_thread
from time import sleep
from typing import Any, Self
from urllib.parse import urlencode, urlsplit

from situgraph.kg.errors import InputError, SitugraphError, StoreError

log = logging.getLogger(__name__)

Message = Mapping[str, Any]

_SILENCE_S = 60  # The service speaks at least every 15 s.


class Client:
    def __init__(self, url: str, token: str) -> None:
        self.url, self.token = url.rstrip("/"), token
        self._subscriptions: list[Subscription] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        while self._subscriptions:
            self._subscriptions.pop().close()

    def send(self, messages: Message | Sequence[Message]) -> None:
        """Store packets and labels, all or none. While the service is behind, this waits."""
        self._post("/packets", json.dumps(messages, default=_plain))

    def drain(self) -> None:
        """Wait until all that was sent has its contexts."""
        self._post("/drain", "")

    def subscribe(
        self,
        callback: Callable[[dict[str, Any]], object],
        *,
        participant: str | None = None,
        category: str | None = None,
        after: int | None = None,
    ) -> "Subscription":
        """Have a thread call back with each event from now on, or from `after` the one with that id."""
        filters = {name: value for name, value in (("participant", participant), ("category", category)) if value}
        self._subscriptions.append(Subscription(self, callback, filters, after))
        return self._subscriptions[-1]

    def _post(self, path: str, body: str) -> None:
        while True:
            connection, _, response = self.request("POST", path, body, None)
            with closing(connection):
                response.read()
            if response.status != 429:
                return
            sleep(float(response.headers["Retry-After"]))

    def request(
        self, method: str, path: str, body: str | None, timeout_s: float | None
    ) -> tuple[HTTPConnection, socket.socket, HTTPResponse]:
        """It goes straight to the service: a proxy from the environment would see the token and the data."""
        address = urlsplit(self.url)
        connection = (HTTPSConnection if address.scheme == "https" else HTTPConnection)(
            address.netloc, timeout=timeout_s
        )
        try:
            connection.request(method, address.path + path, body, {"Authorization": f"Bearer {self.token}"})
            line = connection.sock
            response = connection.getresponse()
            if response.status in (200, 429):
                return connection, line, response
            problem = json.load(response)["detail"]
        except (OSError, HTTPException, ValueError) as error:
            connection.close()
            raise StoreError(f"The service at {self.url} does not answer: {error}") from None
        connection.close()
        raise (StoreError if response.status >= 500 else InputError)(problem)


class Subscription:
    """It reconnects for as long as it is open, and resumes after `last`, so that no event is missed or repeated."""

    def __init__(
        self, client: Client, callback: Callable[[dict[str, Any]], object], filters: dict[str, str], after: int | None
    ) -> None:
        self.client, self.callback, self.filters, self.last = client, callback, filters, after
        self._closed = Event()
        self._connect()
        self._thread = Thread(target=self._listen, name="situgraph-subscription", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closed.set()
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        if self._thread is not current_thread():
            self._thread.join()

    def _connect(self) -> None:
        query = urlencode(self.filters | ({} if self.last is None else {"after": str(self.last)}))
        self._connection, self._socket, self._response = self.client.request(
            "GET", f"/events?{query}", None, _SILENCE_S
        )

    def _listen(self) -> None:
        while True:
            with closing(self._connection), suppress(OSError, HTTPException):
                self._read()
            while not self._closed.wait(0.5):
                try:
                    self._connect()
                    break
                except StoreError:
                    continue
                except SitugraphError as error:
                    log.error("The subscription has ended: %s", error)
                    return
            else:
                return

    def _read(self) -> None:
        fields: dict[bytes, bytes] = {}
        while not self._closed.is_set() and (line := self._response.readline()).endswith(b"\n"):
            if line != b"\n":
                name, _, fields[name] = line.partition(b": ")
                continue
            if b"data" in fields:
                try:
                    self.callback(json.loads(fields[b"data"]))
                except Exception:
                    log.exception("A subscriber's callback failed.")
            self.last, fields = int(fields[b"id"]), {}


def _plain(value: Any) -> Any:
    """NumPy's arrays and numbers, and times."""
    return value.isoformat() if hasattr(value, "isoformat") else value.tolist()
