"""Notifications as server-sent events, read from the log, so that a slow subscriber holds up nobody."""

import asyncio
import json
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Header, HTTPException, Query, Request
from fastapi.responses import StreamingResponse

from situgraph.kg import notifications
from situgraph.kg.ontology import category_named
from situgraph.live.routes.common import service_of

router = APIRouter(tags=["listening"])

_AT_ONCE = 500
_KEEP_ALIVE_S = 15


@router.get("/events", response_class=StreamingResponse, summary="Subscribe to changes of contexts")
async def events(
    request: Request,
    participant: str | None = None,
    category: str | None = None,
    after: Annotated[int | None, Query(ge=0, description="Begin after this event, not with the next new one.")] = None,
    last_event_id: Annotated[int | None, Header(ge=0)] = None,
) -> StreamingResponse:
    service = service_of(request)
    latest = notifications.latest(service.graph)
    first = next(one for one in (last_event_id, after, latest) if one is not None)
    if first > latest:
        raise HTTPException(409, f"The last event is {latest}. This is another store, or an earlier copy of it.")
    wanted = {"participant": participant, "category": category and category_named(category).name}

    async def told(sent: int) -> AsyncIterator[str]:
        # An id without data moves the point from which a client resumes.
        yield f"retry: 1000\nid: {sent}\n\n"
        while not service.stopping:
            news = service.news
            if (through := min(notifications.latest(service.graph), sent + _AT_ONCE)) > sent:
                found = notifications.read(service.graph, sent, through)
                chosen = (one for one in found if all(own in (None, one.get(key, own)) for key, own in wanted.items()))
                sent = through
                if lines := "".join(f"id: {one['id']}\ndata: {json.dumps(one)}\n\n" for one in chosen):
                    yield lines
                await asyncio.sleep(0)
                continue
            try:
                await asyncio.wait_for(news.wait(), _KEEP_ALIVE_S)
            except TimeoutError:
                yield f"id: {sent}\n\n"

    return StreamingResponse(told(first), media_type="text/event-stream", headers={"X-Accel-Buffering": "no"})
