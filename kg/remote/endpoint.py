"""Requests to a SPARQL server: credentials, time-outs, retries, and replies that are not what they claim."""

import json
import os
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import unquote, urlsplit
from urllib.request import HTTPDigestAuthHandler, HTTPPasswordMgrWithDefaultRealm, HTTPRedirectHandler, build_opener

import tenacity
from SPARQLWrapper import JSON, POST, POSTDIRECTLY, SPARQLWrapper

from situgraph.kg.errors import StoreError

ATTEMPTS = 4
FIRST_WAIT_S = 0.5
_PASSING = (408, 429, 502, 503, 504)


class RefusalError(StoreError):
    """The server has answered, and will not do this."""


class _PassingError(StoreError):
    """Another attempt may succeed."""


class _NoRedirects(HTTPRedirectHandler):
    """A redirect would carry the password to another host."""

    def redirect_request(self, *_: Any) -> None:
        return None


class _Wrapper(SPARQLWrapper):
    def send(self, passwords: HTTPPasswordMgrWithDefaultRealm) -> tuple[bytes, Any]:
        """SPARQLWrapper's own opener follows redirects, and its Digest login changes that of the whole process."""
        opener = build_opener(_NoRedirects, HTTPDigestAuthHandler(passwords))
        with opener.open(self._createRequest(), timeout=self.timeout) as reply:
            return reply.read(), reply.headers


class Endpoint:
    """Every request may be sent more than once."""

    def __init__(self, url: str) -> None:
        try:
            parts = urlsplit(url)
            self.url = parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
            if not parts.hostname or parts.port == 0 or parts.query or parts.fragment or not self.url.isascii():
                raise ValueError
        except ValueError:
            raise StoreError(
                "--store is not the address of a server. Write it like http://localhost:7878/query, with no "
                "parameters, and give a password in SITUGRAPH_STORE_PASSWORD."
            ) from None
        beside = self.url.removesuffix("query") + "update" if parts.path.endswith("/query") else self.url
        self._update_url = os.environ.get("SITUGRAPH_STORE_UPDATE_URL") or beside
        self._user = unquote(parts.username or "") or os.environ.get("SITUGRAPH_STORE_USER", "")
        self._password = unquote(parts.password or "") or os.environ.get("SITUGRAPH_STORE_PASSWORD", "")
        self._passwords = HTTPPasswordMgrWithDefaultRealm()
        if self._user:
            self._passwords.add_password(None, [self.url, self._update_url], self._user, self._password)
        self._basic = False  # The password is sent as it is only to a server that has asked for that.
        self._software = ""
        timeout = os.environ.get("SITUGRAPH_STORE_TIMEOUT", "300")
        if not (timeout.isdecimal() and int(timeout)):
            raise StoreError(f"SITUGRAPH_STORE_TIMEOUT cannot be {timeout!r}. Give a whole number of seconds.")
        self._timeout_s = int(timeout)

    def ask(self, sparql: str, graphs: list[str] | None = None) -> dict[str, Any]:
        """The JSON of a SELECT or an ASK, in which the default graph is the union of `graphs`."""
        return self._retried(self._ask, sparql, graphs or [])

    def update(self, sparql: str, *, respells: bool = False) -> None:
        """The protocol leaves the reply open, so the caller must look whether it has had its effect.

        It `respells` if it gives an instant another offset. Virtuoso keeps the old one, unless it commits row by row.
        """
        if respells and self._software.startswith("Virtuoso"):
            sparql = f"DEFINE sql:log-enable 3 {sparql}"
        self._retried(self._send, self._wrapper(sparql, "INSERT"))

    def _ask(self, sparql: str, graphs: list[str]) -> dict[str, Any]:
        wrapper = self._wrapper(sparql, "SELECT")
        for graph in graphs:
            wrapper.addParameter("default-graph-uri", graph)
        body, headers = self._send(wrapper)
        self._software = headers.get("Server", "")
        # Virtuoso marks so what it has found before its time ran out.
        if headers.get("X-SQL-State"):
            raise RefusalError(f"{self.url} gave a partial answer: {headers.get('X-SQL-Message')}. Raise its limits.")
        try:
            answer = json.loads(body)
            if isinstance(answer.get("boolean"), bool) or isinstance(answer["results"]["bindings"], list):
                return answer
        except (ValueError, LookupError, TypeError, AttributeError):
            pass
        raise _PassingError(f"{self.url} gave no whole SPARQL result. Its reply ends in {_printable(body[-200:])}")

    def _wrapper(self, sparql: str, kind: str) -> _Wrapper:
        wrapper = _Wrapper(self.url, self._update_url, JSON, agent="situgraph")
        wrapper.setMethod(POST)
        wrapper.setOnlyConneg(True)
        wrapper.setTimeout(self._timeout_s)
        if kind != "SELECT":
            wrapper.setRequestMethod(POSTDIRECTLY)
        # `setQuery` would guess the kind from the text, with expressions that take long on a large one.
        wrapper.queryString, wrapper.queryType = sparql, kind
        return wrapper

    def _send(self, wrapper: _Wrapper) -> tuple[bytes, Any]:
        if basic := self._basic:
            wrapper.setCredentials(self._user, self._password)
        try:
            return wrapper.send(self._passwords)
        except HTTPError as error:
            challenge = error.headers.get("WWW-Authenticate", "") if error.headers else ""
            if self._user and not basic and challenge.lower().startswith("basic"):
                self._basic = True
                return self._send(wrapper)
            raise self._explained(error) from None
        except (OSError, HTTPException) as error:
            raise _PassingError(f"{self.url} does not answer: {getattr(error, 'reason', error)}") from None
        except ValueError as error:
            raise StoreError(f"{self.url} cannot be used: {error}") from None

    def _explained(self, error: HTTPError) -> StoreError:
        if error.code in (401, 403):
            return StoreError(
                f"{self.url} refuses {f'the user {self._user}' if self._user else 'anonymous users'}. "
                "Check SITUGRAPH_STORE_USER and SITUGRAPH_STORE_PASSWORD."
            )
        try:
            # Servers repeat the request after the cause, and that holds people's data.
            cause = error.read(300).strip().partition(b"\n")[0]
        except (OSError, HTTPException):
            cause = b""
        message = f"{self.url} answered {error.code} {error.reason}: {_printable(cause)}"
        if error.code in _PASSING or b"deadlock" in cause:
            return _PassingError(message)
        return RefusalError(f"{message}. Check the address, and that this user may read and write all graphs.")

    def _retried(self, request: Any, *arguments: object) -> Any:
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(_PassingError),
            stop=tenacity.stop_after_attempt(ATTEMPTS),
            wait=tenacity.wait_exponential(FIRST_WAIT_S),
            reraise=True,
        )
        try:
            return retrying(request, *arguments)
        except _PassingError as error:
            raise StoreError(f"{error}. It was tried {ATTEMPTS} times. Check the server, and run this again.") from None


def _printable(content: bytes) -> str:
    return repr(content.decode(errors="replace"))
