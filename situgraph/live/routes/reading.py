"""Routes that read the graph, and the page that shows it."""

from pathlib import Path
from time import time_ns
from typing import Annotated, Any, Literal
from urllib.parse import parse_qs

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.responses import FileResponse, JSONResponse
from starlette.background import BackgroundTask

from situgraph import explanation, queries
from situgraph.kg import notifications, snapshots, times
from situgraph.kg.errors import InputError
from situgraph.kg.exchange import FORMATS
from situgraph.kg.ontology import Ontology
from situgraph.kg.terms import local_name, person
from situgraph.kg.timeline import touching
from situgraph.kg.times import HOUR
from situgraph.live.routes.common import body_of, service_of

router, page = APIRouter(tags=["reading"]), APIRouter(include_in_schema=False)

_PAGE = Path(__file__).parents[1] / "page"
_LONGEST_QUERY = 1_000_000
_UPDATES = "The endpoint takes no updates. Send packets or labels, or use ingest."


@page.get("/")
@page.get("/page.js")
@page.get("/page.css")
def page_file(request: Request) -> FileResponse:
    return FileResponse(_PAGE / (request.scope["path"][1:] or "index.html"))


@router.get("/sparql", summary="The SPARQL 1.1 Protocol for queries")
@router.post("/sparql", summary="The SPARQL 1.1 Protocol for queries")
async def sparql(request: Request, query: Annotated[str | None, Query()] = None) -> Response:
    fields = {name: request.query_params.getlist(name) for name in request.query_params}
    if request.method == "POST":
        kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
        try:
            body = (await body_of(request, _LONGEST_QUERY)).decode()
            if kind == "application/x-www-form-urlencoded":
                fields |= parse_qs(body, errors="strict")
        except UnicodeDecodeError:
            raise HTTPException(400, "A query is written in UTF-8.") from None
        if kind in ("application/sparql-query", "application/sparql-update"):
            fields[kind.partition("-")[2]] = [body]
        elif kind != "application/x-www-form-urlencoded":
            raise HTTPException(415, "Post a form, or a query as application/sparql-query.")
    if "update" in fields:
        raise HTTPException(403, _UPDATES)
    if len(fields.get("query", [])) != 1:
        raise HTTPException(400, "Give exactly one query.")
    status, kind, answer = await service_of(request).endpoint.answer(
        query=fields["query"][0],
        accept=request.headers.get("accept", ""),
        default_graphs=fields.get("default-graph-uri", []),
        named_graphs=fields.get("named-graph-uri", []),
    )
    if status != 200:
        raise HTTPException(status, answer.decode())
    return Response(answer, media_type=kind, headers={"Vary": "Accept"})


@router.get("/status", summary="How far the service is behind")
async def status(request: Request) -> dict[str, Any]:
    service = service_of(request)
    return {
        "last_event": notifications.latest(service.graph),
        "queued_bytes": service.intake.queued_bytes,
        "lag_s": round(service.worker.lag_s, 3),
        "ontology_version": service.ontology.version,
        "problem": service.worker.problem,
    }


@router.get("/participants", summary="Who takes part")
def participants(request: Request) -> list[dict[str, str]]:
    rows = service_of(request).graph.rows("internal/participants")
    return [{"participant": name, "timezone": zone} for name, zone, _ in rows]


@router.get("/timeline", summary="A person's contexts in some hours before a time, or before the end of their last")
def timeline(
    request: Request, participant: str, hours: Annotated[float, Query(gt=0, le=168)] = 1, end: str | None = None
) -> JSONResponse:
    service = service_of(request)
    if (zone := service.graph.value(person(participant), "sg:timeZone")) is None:
        raise InputError(f"The store has no participant {participant!r}.")
    if end is None:
        last = (explanation.latest(service.graph, participant) or time_ns() // 1000) + 1
        # A label that still holds ends in the future.
        stream = service.agenda.streams.get(participant)
        if stream and participant in service.worker.announcer.alarms:
            last = min(last, stream.latest + round(hours * HOUR) // 20)
    else:
        last = times.instant(end, zone)
    span, kinds = (last - round(hours * HOUR), last), Ontology(service.graph).any_category
    found = [one for one in touching(service.graph, participant, span) if one.start < span[1] and one.end > span[0]]
    stamps = times.iso([*span, *(edge for one in found for edge in one[:2])], zone)
    contexts = [
        {"category": kinds[one.label].name, "label": local_name(one.label), "start": start, "end": stop}
        for one, start, stop in zip(found, stamps[2::2], stamps[3::2], strict=True)
    ]
    return JSONResponse({"start": stamps[0], "end": stamps[1], "timezone": zone, "contexts": contexts})


@router.get("/explain", summary="Why a person's context at a time, or their latest, has its class")
def explain(request: Request, participant: str, time: str | None = None) -> dict[str, Any]:
    found = service_of(request).study.explain(participant, time)
    return found | {"text": explanation.as_text(found)}


@router.get("/definitions", summary="The labels, and the definitions in plain words")
def definitions(request: Request) -> list[dict[str, str]]:
    return list(service_of(request).study.definitions().to_dict("records"))


@router.get("/queries", summary="The named queries")
def named_queries() -> list[dict[str, str]]:
    return [
        {"name": name, "question": question, "sparql": queries.bind(queries.source(name), {})}
        for name, question in queries.catalogue().items()
    ]


@router.get("/export", response_class=FileResponse, summary="The graph, or a part of it, as RDF")
def export(
    request: Request,
    format: Literal["nquads", "trig", "turtle", "jsonld"] = "nquads",
    participant: Annotated[list[str], Query()] = [],  # noqa: B006
    kind: Annotated[list[str], Query()] = [],  # noqa: B006
    since: str | None = None,
    until: str | None = None,
) -> FileResponse:
    service = service_of(request)
    path = snapshots.scratch(service.graph.home)
    service.study.export(path, format=format, participants=participant, kinds=kind, since=since, until=until)
    return FileResponse(
        path,
        media_type=FORMATS[format].media_type,
        filename=f"study.{FORMATS[format].file_extension}",
        background=BackgroundTask(path.unlink, missing_ok=True),
    )


@router.get("/report", response_class=Response, summary="The report, as one HTML file")
def report(request: Request) -> Response:
    headers = {"Content-Disposition": 'attachment; filename="report.html"'}
    return Response(service_of(request).study.report(), media_type="text/html", headers=headers)
