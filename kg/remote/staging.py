"""Writing to a server, whole or not at all.

A change goes in chunks to graphs of its own. Once all are there, one update marks it as committed and moves it into
the study. A server may do only a part of that, as Virtuoso does past its limit on rows. So the effect is checked, and
what is missing is done in steps, if need be by the next process that opens the study.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple
from uuid import uuid4

import pyoxigraph as ox

from situgraph.kg.errors import StoreError
from situgraph.kg.remote.endpoint import RefusalError
from situgraph.kg.remote.server import DATA_GRAPH, Server, spelled
from situgraph.kg.terms import DATA, PREFIXES

# Virtuoso refuses to compile about twice as many.
CHUNK_TRIPLES = 600
_CHUNK_CHARACTERS = 2_000_000
_STAGES = f"{DATA}stages"
_LISTED, _COMMITTED = f"<{_STAGES}#listed>", f"<{_STAGES}#committed>"
_TIME = ox.NamedNode(PREFIXES["xsd"] + "dateTime")
_FILLER = ox.NamedNode(_STAGES)
_ROLES = _OLD, _ERASED, _NEW = "old", "erased", "new"


class _Part(NamedTuple):
    stage: str
    role: str
    number: str
    target: str

    @property
    def graph(self) -> str:
        return f"<{_STAGES}/{self.stage}/{self.role}/{self.number}>"

    @property
    def receipts(self) -> str:
        return f"{self.graph[:-1]}/receipts>"


class _Step(NamedTuple):
    verb: str
    template: str
    everything: str  # The patterns of all that it concerns,
    undone: str  # and of what it still has to do.


def change(server: Server, removed: Iterable[ox.Quad], added: Iterable[ox.Quad], erased: Iterable[Any]) -> None:
    """Remove quads, erase nodes with the links to them, and add quads. `added` is read first."""
    upload, url = _Upload(server), server.endpoint.url
    try:
        upload.put(_NEW, added)
        upload.put(_OLD, removed)
        upload.put(_ERASED, (ox.Quad(node, _FILLER, _FILLER) for node in erased))
        parts = list(upload.parts.values())
        if parts and server.count(_union(f"GRAPH {one.receipts} {{ ?s ?p ?o }}" for one in parts)) != upload.chunks:
            raise StoreError(f"{url} has not kept all that it was sent. The graph is unchanged.")
    except StoreError:
        if upload.is_answered:
            with suppress(StoreError):
                _drop(server, list(upload.parts.values()))
        raise
    if not parts:
        return
    steps, commit = _steps(parts), f"INSERT DATA {{ {_marks(parts)} }}"
    templates = {verb: " ".join(one.template for one in steps if one.verb == verb) for verb in ("DELETE", "INSERT")}
    clauses = " ".join(f"{verb} {{ {own} }}" for verb, own in templates.items() if own)
    with suppress(RefusalError):
        where = _union(one.everything for one in steps)
        server.endpoint.update(f"{commit} ; {clauses} WHERE {{ {where} }}", respells=upload.respells)
        if not server.count(_union(one.undone for one in steps)):
            return _drop(server, parts)
    server.endpoint.update(commit)
    if not server.holds(f"ASK {{ {_marks(parts)} }}", []):
        raise StoreError(f"{url} has not carried out an update, though it reports no error.")
    _finish(server, parts, respells=upload.respells)


def recover(server: Server) -> None:
    """Finish the changes that were committed and then cut short."""
    for parts in _stages(server, _COMMITTED):
        _finish(server, parts)


def sweep(server: Server) -> None:
    """Drop what killed writers have left. A writer that still runs notices, and fails."""
    recover(server)
    for parts in _stages(server, _LISTED):
        _drop(server, parts)


class _Upload:
    def __init__(self, server: Server) -> None:
        self.server, self.name = server, uuid4().hex
        self.parts: dict[tuple[str, str], _Part] = {}
        self.chunks = 0
        self.is_answered = False
        self._instants: dict[str, set[int]] = {role: set() for role in _ROLES}

    @property
    def respells(self) -> bool:
        """Whether an instant stays, and gets another offset."""
        return not self._instants[_NEW].isdisjoint(self._instants[_OLD])

    def put(self, role: str, quads: Iterable[ox.Quad]) -> None:
        lines: dict[str, list[str]] = {}
        count = size = 0
        for quad in quads:
            target = f"<{DATA_GRAPH}>" if type(quad.graph_name) is ox.DefaultGraph else str(quad.graph_name)
            if type(value := quad.object) is ox.Literal and value.datatype == _TIME:
                with suppress(ValueError):
                    self._instants[role].add(hash((quad.subject, quad.predicate, datetime.fromisoformat(value.value))))
            line = f"{spelled(quad.subject)} {quad.predicate} {spelled(value)} ."
            lines.setdefault(target, []).append(line)
            count, size = count + 1, size + len(line)
            if count >= CHUNK_TRIPLES or size >= _CHUNK_CHARACTERS:
                self._send(role, lines)
                lines, count, size = {}, 0, 0
        self._send(role, lines)

    def _send(self, role: str, lines: dict[str, list[str]]) -> None:
        for target, own in lines.items():
            part = self.parts.setdefault((role, target), _Part(self.name, role, str(len(self.parts)), target))
            self.chunks += 1
            triples, receipt = "\n".join(own), f"GRAPH {part.receipts} {{ {part.graph} {_LISTED} {self.chunks} }}"
            self.server.endpoint.update(
                f"INSERT DATA {{ {_marks([part], _LISTED)} GRAPH {part.graph} {{ {triples} }} {receipt} }}"
            )
            self.is_answered = True


def _steps(parts: Sequence[_Part], *, respells: bool = False) -> list[_Step]:
    """Each has variables of its own, so that they can be one operation."""
    new = {one.target: one.graph for one in parts if one.role == _NEW}
    steps: list[_Step] = []
    for part in sorted(parts, key=lambda one: _ROLES.index(one.role)):
        for end in "so" if part.role == _ERASED else "s":
            triple = "{{ ?s{0} ?p{0} ?o{0} }}".format(len(steps))
            staged, stored = f"GRAPH {part.graph} {triple}", f"GRAPH {part.target} {triple}"
            if part.role == _NEW:
                steps.append(_Step("INSERT", stored, staged, f"{staged} FILTER NOT EXISTS {{ {stored} }}"))
                continue
            if part.role == _ERASED:
                staged = f"GRAPH {part.graph} {{ ?{end}{len(steps)} {_FILLER} {_FILLER} }}"
            undone = f"{staged} {stored}"
            if part.target in new and not respells:
                undone += f" FILTER NOT EXISTS {{ GRAPH {new[part.target]} {triple} }}"
            steps.append(_Step("DELETE", stored, staged if part.role == _OLD else f"{staged} {stored}", undone))
    return steps


def _finish(server: Server, parts: Sequence[_Part], *, respells: bool = False) -> None:
    for step in _steps(parts, respells=respells):
        left = server.count(step.undone)
        while left:
            for _ in range(0, left, CHUNK_TRIPLES):
                some = f"SELECT * WHERE {{ {step.undone} }} LIMIT {CHUNK_TRIPLES}"
                server.endpoint.update(f"{step.verb} {{ {step.template} }} WHERE {{ {{ {some} }} }}")
            before, left = left, server.count(step.undone)
            if left >= before:
                raise StoreError(
                    f"{server.endpoint.url} has not carried out an update, though it reports no error. "
                    "Check the server. The next command will try to finish it."
                )
    _drop(server, parts)


def _drop(server: Server, parts: Sequence[_Part]) -> None:
    drops = "".join(f"DROP SILENT GRAPH {one.graph} ; DROP SILENT GRAPH {one.receipts} ; " for one in parts)
    server.endpoint.update(f"DELETE DATA {{ {_marks(parts)} }} ; {drops} DELETE DATA {{ {_marks(parts, _LISTED)} }}")
    # Left committed, it would be done again over later changes.
    if server.count(_union(f"GRAPH <{_STAGES}> {{ {one.graph} ?p ?o }}" for one in parts)):
        raise StoreError(f"{server.endpoint.url} has not carried out an update, though it reports no error.")


def _stages(server: Server, state: str) -> list[list[_Part]]:
    found: dict[str, list[_Part]] = {}
    for graph, target in server.rows(["?graph", "?target"], f"?graph {state} ?target", [_STAGES]):
        stage, role, number = graph.value.split("/")[-3:]
        found.setdefault(stage, []).append(_Part(stage, role, number, str(target)))
    return list(found.values())


def _marks(parts: Iterable[_Part], state: str = _COMMITTED) -> str:
    return f"GRAPH <{_STAGES}> {{ {' . '.join(f'{one.graph} {state} {one.target}' for one in parts)} }}"


def _union(patterns: Iterable[str]) -> str:
    return " UNION ".join(f"{{ {one} }}" for one in patterns)
