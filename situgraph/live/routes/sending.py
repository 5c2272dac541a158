"""Routes that take data in. An answer without an error means that all of a message is stored."""

import asyncio
from concurrent.futures import Future
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Literal

from fastapi import APIRouter, HTTPException, Request, WebSocket, WebSocketDisconnect
from pydantic import BaseModel

from situgraph.extraction import extracted
from situgraph.kg import times
from situgraph.kg.errors import SitugraphError
from situgraph.live import packets, sensor_logger
from situgraph.live.packets import LARGEST_MESSAGE, Delivery, Label, Name, Packet
from situgraph.live.routes.common import body_of, service_of
from situgraph.mappers.records import Options, Person, Sound

if TYPE_CHECKING:
    from situgraph.live.service import Service

router, sockets = APIRouter(tags=["sending"]), APIRouter()

_MOST_UNACKNOWLEDGED = 4096


def _documented(model: type[BaseModel]) -> dict[str, Any]:
    """The body is parsed straight from its bytes, which is several times faster than FastAPI's way."""
    one = model.model_json_schema()
    schema = {"oneOf": [one, {"type": "array", "items": one}]}
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}


@router.post("/packets", openapi_extra=_documented(Packet), summary="Store sensor samples")
@router.post("/labels", openapi_extra=_documented(Label), summary="Store labels from other recognizers")
async def post(request: Request) -> dict[str, int]:
    count, stored = await _submit(service_of(request), await _body(request))
    await asyncio.wrap_future(stored)
    return {"stored": count}


@router.post("/sensor-logger", summary="Store a push of the app Sensor Logger")
async def push(
    request: Request, participant: Name, timezone: str | None = None, acc_sign: Literal["android", "apple"] = "android"
) -> dict[str, int]:
    body = await _body(request)
    records = list(sensor_logger.records(body, participant, acc_sign == "apple"))
    delivery = packets.delivery(participant, None, timezone and times.checked_zone(timezone), records)
    await asyncio.wrap_future(service_of(request).intake.submit([delivery], len(body)))
    return {"stored": len(records)}


@router.post("/drain", summary="Wait until all that is stored has its contexts")
async def drain(request: Request) -> dict[str, str | None]:
    worker = service_of(request).worker
    await asyncio.wrap_future(worker.submit(worker.drain))
    return {"problem": worker.problem}


@sockets.websocket("/stream")
async def stream(socket: WebSocket) -> None:
    """Each message is answered, in order. While the service is behind, it reads no more of them."""
    service = service_of(socket)
    waiting: asyncio.Queue[tuple[int, Future[None]]] = asyncio.Queue(_MOST_UNACKNOWLEDGED)

    async def read() -> None:
        while (message := await socket.receive())["type"] == "websocket.receive":
            while service.intake.is_full:
                await asyncio.sleep(0.05)
            try:
                submitted = await _submit(service, message.get("bytes") or (message.get("text") or "").encode())
            except SitugraphError as error:
                submitted = 0, Future()
                submitted[1].set_exception(error)
            await waiting.put(submitted)

    async def acknowledge() -> None:
        number = 0
        while True:
            (count, stored), number = await waiting.get(), number + 1
            try:
                stored.result() if stored.done() else await asyncio.wrap_future(stored)
            except SitugraphError as error:
                await socket.send_json({"message": number, "error": str(error)})
            else:
                await socket.send_json({"message": number, "stored": count})

    await socket.accept()
    tasks = [asyncio.create_task(one()) for one in (read, acknowledge)]
    try:
        for task in (await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED))[0]:
            with suppress(WebSocketDisconnect):
                task.result()
    finally:
        for task in tasks:
            task.cancel()


async def _body(request: Request) -> bytes:
    body = await body_of(request, LARGEST_MESSAGE)
    if service_of(request).intake.is_full:
        raise HTTPException(429, "The service is behind. Send this again shortly.", {"Retry-After": "1"})
    return body


async def _submit(service: "Service", body: bytes) -> tuple[int, Future[None]]:
    found = packets.deliveries(packets.parse(body), service.ontology)
    if any(isinstance(record, Sound) for one in found for record in one.records):
        found = await asyncio.to_thread(_without_sound, found, service.sound_options)
    return len(found), service.intake.submit(found, len(body))


def _without_sound(found: list[Delivery], options: Options) -> list[Delivery]:
    described = (extracted(one.records, options, f"A packet of {one.participant}") for one in found)
    return [
        one._replace(records=[record for record in records if not isinstance(record, Person)])
        for one, records in zip(found, described, strict=True)
    ]
