"""Who may ask the service what. It stands before every route."""

import hashlib
import hmac
from collections.abc import Collection
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.requests import HTTPConnection
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# These hold no data.
_PUBLIC = ("/", "/page.js", "/page.css", "/openapi.json")
_SENDING = ("/packets", "/labels", "/sensor-logger", "/stream")
_HEADERS = [
    (b"cache-control", b"no-store"),
    (b"referrer-policy", b"no-referrer"),
    (b"x-content-type-options", b"nosniff"),
    (b"content-security-policy", b"default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'"),
]


def sending_token(token: str) -> str:
    """A token for participants' devices, which can send and cannot read."""
    return hmac.new(token.encode(), b"sending", hashlib.sha256).hexdigest()[:32]


class Guard:
    def __init__(self, app: ASGIApp, token: str, hosts: Collection[str]) -> None:
        self.app, self.token, self.sending = app, token.encode(), sending_token(token).encode()
        self.hosts = {"localhost", *(one.lower() for one in hosts)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", []), *_HEADERS]
            await send(message)

        if (refusal := self._refusal(HTTPConnection(scope))) is None:
            await self.app(scope, receive, send_guarded)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            challenge = {"WWW-Authenticate": "Bearer"} if refusal[0] == 401 else None
            await JSONResponse({"detail": refusal[1]}, refusal[0], challenge)(scope, receive, send_guarded)

    def _refusal(self, request: HTTPConnection) -> tuple[int, str] | None:
        host, path = request.headers.get("host", "").lower(), request.scope["path"]
        if not self._is_ours(host):
            return 403, "The service does not answer to this host name. Start it with --allow-host."
        if request.headers.get("origin", f"http://{host}").lower() not in (f"http://{host}", f"https://{host}"):
            return 403, "Pages of other sites may not use the service."
        if path in _PUBLIC:
            return None
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        token = (given if scheme.lower() == "bearer" else request.query_params.get("token", "")).encode()
        if hmac.compare_digest(token, self.token):
            return None
        if hmac.compare_digest(token, self.sending):
            return None if path in _SENDING else (403, "This token can only send data.")
        return 401, "Give the token that serve printed, as 'Authorization: Bearer TOKEN' or as ?token=TOKEN."

    def _is_ours(self, host: str) -> bool:
        """Another site can point its own name at this machine, but cannot make a browser send an address."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in self.hosts or bool(ip_address(name))
        except ValueError:
            return False
