"""What the routes share."""

from typing import TYPE_CHECKING

from fastapi import HTTPException, Request
from starlette.requests import ClientDisconnect, HTTPConnection

if TYPE_CHECKING:
    from situgraph.live.service import Service


def service_of(request: HTTPConnection) -> "Service":
    service: Service = request.app.state.service
    return service


async def body_of(request: Request, most_bytes: int) -> bytes:
    body, declared = bytearray(), int(request.headers.get("content-length", 0))
    try:
        async for chunk in request.stream():
            body += chunk
            if max(len(body), declared) > most_bytes:
                raise HTTPException(413, f"A request here may have {most_bytes:,} bytes. Send less at once.")
    except ClientDisconnect:
        raise HTTPException(400, "The request was cut off.") from None
    return bytes(body)
