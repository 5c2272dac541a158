"""A process that answers SPARQL from snapshots. A query cannot be interrupted, but a process can be killed.

It reads one line of JSON for each query, and writes one line of JSON and then the bytes of the answer.
"""

import faulthandler
import json
import os
import sys
from io import BytesIO
from pathlib import Path
from typing import Any

import pyoxigraph as ox

from situgraph.kg import sparql
from situgraph.kg.errors import SitugraphError
from situgraph.kg.snapshots import Snapshot
from situgraph.kg.terms import PREFIXES

# The first of each is the default.
_TABLES = {
    "application/sparql-results+json": ox.QueryResultsFormat.JSON,
    "application/sparql-results+xml": ox.QueryResultsFormat.XML,
    "text/csv": ox.QueryResultsFormat.CSV,
    "text/tab-separated-values": ox.QueryResultsFormat.TSV,
    "application/json": ox.QueryResultsFormat.JSON,
    "application/xml": ox.QueryResultsFormat.XML,
}
_GRAPHS = {
    "text/turtle": ox.RdfFormat.TURTLE,
    "application/n-triples": ox.RdfFormat.N_TRIPLES,
    "application/rdf+xml": ox.RdfFormat.RDF_XML,
    "application/ld+json": ox.RdfFormat.JSON_LD,
}
_MOST_MEMORY = 4 << 30


class _RefusedError(Exception):
    """With an HTTP status and a message."""


class _Answer(BytesIO):
    most_bytes = 0

    def write(self, content: Any) -> int:
        if self.tell() + len(content) > self.most_bytes:
            raise _RefusedError(413, f"The answer is over {self.most_bytes:,} bytes. Add a LIMIT, or use export.")
        return super().write(content)


def negotiate(accept: str, offered: list[str]) -> str:
    """The type that an Accept header likes best. A type's weight is that of the narrowest range that holds it."""
    weights = {}
    for part in (accept or "*/*").lower().split(","):
        kind, *parameters = (one.strip() for one in part.split(";"))
        weights[kind] = next((float(one[2:]) for one in parameters if one.startswith("q=")), 1.0)

    def rank(kind: str) -> tuple[float, bool]:
        ranges = (kind, kind.partition("/")[0] + "/*", "*/*")
        return next((weights[one] for one in ranges if one in weights), 0.0), kind in weights

    if rank(best := max(offered, key=rank))[0] <= 0:
        raise _RefusedError(406, f"This query's answer comes as {', '.join(offered)}.")
    return best


def _answer(snapshot: Snapshot, request: dict[str, Any]) -> tuple[int, str, bytes]:
    snapshot.default_graphs, snapshot.named_graphs = request["default_graphs"], request["named_graphs"]
    output = _Answer()
    output.most_bytes = request["most_bytes"]
    try:
        result = sparql.ask(snapshot, request["query"])
        if isinstance(result, ox.QueryTriples):
            kind = negotiate(request["accept"], list(_GRAPHS))
            ox.serialize(result, output, _GRAPHS[kind], prefixes=PREFIXES)
        else:
            kind = negotiate(request["accept"], list(_TABLES))
            result.serialize(output, _TABLES[kind])
    except _RefusedError as refusal:
        return refusal.args[0], "", refusal.args[1].encode()
    except (SitugraphError, ValueError, RuntimeError) as error:
        return 400, "", str(error).encode()
    return 200, kind, output.getvalue()


def main() -> None:
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (_MOST_MEMORY, _MOST_MEMORY))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A core file would hold the data.
        os.nice(5)  # Packets go first.
    snapshot = None
    print(flush=True)
    for line in sys.stdin.buffer:
        request = json.loads(line)
        # The service kills a query that runs too long. This ends it if the service itself was killed.
        faulthandler.dump_traceback_later(request["timeout_s"] + 5, exit=True)
        if snapshot is None or snapshot.path != Path(request["snapshot"]):
            snapshot = Snapshot(Path(request["snapshot"]))
        status, kind, body = _answer(snapshot, request)
        faulthandler.cancel_dump_traceback_later()
        sys.stdout.buffer.write(json.dumps([status, kind, len(body)]).encode() + b"\n" + body)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
