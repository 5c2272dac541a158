"""The embedded Oxigraph store: its folder, its format version, and reading by named queries."""

import json
import os
import re
import shutil
from collections.abc import Callable, Collection, Container, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import pandas as pd
import pyoxigraph as ox

from situgraph import queries
from situgraph.kg import times
from situgraph.kg.errors import StoreError, StoreInUseError
from situgraph.kg.functions import FUNCTIONS
from situgraph.kg.terms import PREFIXES

FORMAT_VERSION = 1
SNAPSHOTS = "snapshots"
MARKER = "situgraph.json"
_DRAFT = f"{MARKER}.new"

_MANY_LOADS, _MANY_TRIPLES, _BYTES_A_TRIPLE = 32, 5_000_000, 90
_WORTH_A_QUERY = 10
_DATA = ox.DefaultGraph()

Binding = str | Iterable[str] | None


class Graph:
    """One study's triples. Data lie in the default graph, and each ontology file in a named graph.

    Reading gives IRIs in angle brackets, ready to be used as terms again, and literals as their lexical form.
    Write through `situgraph.kg.change.Change`, which validates.
    """

    streaming: Container[str] = ()  # The arrivals that live inference answers for.
    server_url: str | None = None
    can_rebuild = True  # Not where a server or a service holds the files.

    def __init__(self, folder: Path | None = None, *, create: bool = True) -> None:
        self.folder = folder
        self._loads: list[int] = []  # The characters of each bulk load. However small, each leaves a set of files.
        self._added = 0  # Triples, in transactions.
        self._store: ox.Store | None = _open(folder, create) if folder else ox.Store()
        # Whether opening has finished a `rebuild` that was killed after its point of no return.
        self.recovered = folder is not None and _sweep(folder)

    @property
    def store(self) -> ox.Store:
        if self._store is None:
            raise StoreError("This study is closed. Open it again with Study(folder).")
        return self._store

    def close(self) -> None:
        store, self._store = self._store, None
        # All that was written is in the log already, so a full disk here loses nothing.
        with suppress(OSError):
            if store is not None:
                store.flush()
                if self._is_scattered():
                    store.optimize()

    def _is_scattered(self) -> bool:
        """Heavy writing leaves files that every later lookup must search.

        Merging them rewrites the whole store, so it waits for writes that are a good share of it.
        """
        if self.folder is None or (len(self._loads) < _MANY_LOADS and self._added < _MANY_TRIPLES):
            return False
        written = sum(self._loads) + _BYTES_A_TRIPLE * self._added
        return 8 * written > sum(path.stat().st_size for path in self.folder.glob("oxigraph*/*.sst"))

    def refresh(self) -> None:
        """Catch up with other writers. Only a graph that is attached to a service has any."""

    def rebuild(self, quads: Iterable[ox.Quad], check: "Callable[[Graph], None]" = lambda _: None) -> None:
        """Make these quads the whole graph, in new files, and delete the old files and the snapshots.

        Removing a triple leaves it on disk; this does not. The marker file names the folder in use, so replacing it
        is the one step that switches. After a kill the store is the old or the new one, and opening it deletes the
        other. Nothing else may write meanwhile. `check` sees the new graph first, and may refuse it by raising.
        """
        if not self.can_rebuild:
            raise StoreError("Only the service or the server's operator who holds the files can rewrite them.")
        fresh = Graph()
        if self.folder is None:
            fresh.store.extend(quads)
            check(fresh)
            self._store = fresh.store
            return
        fresh.folder, generation = self.folder, _generation(self.folder) + 1
        try:
            self.store.flush()
            _sweep(self.folder)
            _data(self.folder, generation).mkdir(mode=0o700)
            fresh._store = ox.Store(_data(self.folder, generation).resolve())
            fresh.store.bulk_extend(quads)
            fresh.store.flush()
            check(fresh)
            _delete(self.folder / SNAPSHOTS)
            _mark(self.folder, generation)
            self._store = fresh.store
        except OSError as error:
            raise StoreError(
                f"A copy of the store cannot be written in {self.folder}: {error}. The graph is unchanged. "
                "Make room for the copy, and run this again."
            ) from None
        finally:
            fresh._store = None
            _sweep(self.folder)

    def write(self, removed: Collection[ox.Quad], added: Collection[ox.Quad]) -> None:
        """Change the data in one transaction."""
        self._added += len(added)
        if not removed:
            self.store.extend(added)
            return
        old, new = ("".join(f"{quad.triple} .\n" for quad in quads) for quads in (removed, added))
        self.store.update(f"DELETE DATA {{ {old} }} ; INSERT DATA {{ {new} }}", prefixes=PREFIXES)

    def load(self, turtle: str) -> None:
        """Add new nodes in bulk, from a text that has been parsed strictly before."""
        self.store.bulk_load(turtle, ox.RdfFormat.TURTLE, lenient=True)
        self._loads.append(len(turtle))

    def run(self, sparql: str, *, all_graphs: bool = False) -> Any:
        """Users' queries see `all_graphs` as one. The pipeline's name the ontology's, which is a third faster."""
        return self._query(sparql, use_default_graph_as_union=all_graphs)

    def _query(self, sparql: str, **dataset: Any) -> Any:
        return self.store.query(sparql, prefixes=PREFIXES, custom_functions=FUNCTIONS, **dataset)

    def rows(self, name: str, /, **bindings: Binding) -> list[list[Any]]:
        return plain_rows(self.run(queries.bind(queries.source(name), bindings)))

    def named_within(self, stem: str, participant: str, span: times.Span, index: str) -> list[tuple[str, list[str]]]:
        """At least the nodes under a stem that overlap a span, each with the further steps of its name.

        Their names hold their times, and each property that need not be looked up saves as much as finding them costs.
        """
        stem = stem[:-1] + "/"
        found = self.rows("internal/indexed", **times.cells(participant, span, index))
        return [(iri, iri[len(stem) : -1].split("/")) for (iri,) in found if iri.startswith(stem)]

    def select(self, name: str, /, **bindings: Binding) -> pd.DataFrame:
        """The result as a frame, in which `start` and `end` are microseconds."""
        solutions = self.run(queries.bind(queries.source(name), bindings))
        names = [variable.value for variable in solutions.variables]
        columns = list(zip(*plain_rows(solutions), strict=True)) or [()] * len(names)
        return pd.DataFrame(
            {
                name: times.parse(column) if name in ("start", "end") else pd.Series(column, dtype=object)
                for name, column in zip(names, columns, strict=True)
            }
        )

    def facts(self, subject: str, predicate: str | None = None) -> list[ox.Quad]:
        """What all graphs say about a node."""
        return list(self.store.quads_for_pattern(term(subject), _iri(predicate) if predicate else None, None))

    def facts_of(self, subjects: Iterable[str], predicate: str | None = None) -> list[ox.Quad]:
        """The same for many nodes, which takes a server far fewer requests."""
        return [quad for subject in subjects for quad in self.facts(subject, predicate)]

    def values(self, subjects: Sequence[str], predicate: str) -> list[Any]:
        """Each node's value of a single-valued property, or `None`."""
        find, edge = self.store.quads_for_pattern, _iri(predicate)
        found = (next(find(term(subject), edge, None, _DATA), None) for subject in subjects)
        return [None if quad is None else plain(quad.object) for quad in found]

    def columns(self, subjects: Sequence[str], *predicates: str) -> list[list[Any]]:
        """`values` for several properties. For many nodes, one query takes half the time of their lookups."""
        if len(subjects) < _WORTH_A_QUERY:
            return [self.values(subjects, one) for one in predicates]
        names = [f"?value{number}" for number in range(len(predicates))]
        lookups = "".join(f"OPTIONAL {{ ?node {one} {name} }}" for one, name in zip(predicates, names, strict=True))
        sparql = f"SELECT ?node {' '.join(names)} {{ VALUES ?node {{ {' '.join(subjects)} }} {lookups} }}"
        found = {row[0]: row for row in plain_rows(self.run(sparql))}
        return [[found[one][number] for one in subjects] for number in range(1, len(predicates) + 1)]

    def value(self, subject: str, predicate: str) -> Any:
        return self.values([subject], predicate)[0]

    def targets(self, subject: str, predicate: str) -> list[str]:
        return [str(quad.object) for quad in self.facts(subject, predicate)]

    def is_linked(self, predicate: str, target: str) -> bool:
        """Whether any node of the data has this link."""
        return any(True for _ in self.store.quads_for_pattern(None, _iri(predicate), term(target), ox.DefaultGraph()))

    def subjects(self, predicate: str, target: str | None = None) -> list[str]:
        quads = self.store.quads_for_pattern(None, _iri(predicate), term(target) if target else None)
        return sorted({str(quad.subject) for quad in quads})


@contextmanager
def writing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StoreError(f"The store cannot be written: {error}. Cure that, and run this again.") from None


def is_server(store: object) -> bool:
    return isinstance(store, str) and store.lower().startswith(("http://", "https://"))


def plain(term: Any) -> Any:
    return None if term is None else term.value if type(term) is ox.Literal else str(term)


def plain_rows(solutions: ox.QuerySolutions) -> list[list[Any]]:
    return [[plain(term) for term in solution] for solution in solutions]


def term(name: str) -> Any:
    """A node from its Turtle spelling."""
    if name[0] == "_":
        return ox.BlankNode(name[2:])
    return _iri(name)


@lru_cache(maxsize=1 << 12)
def _iri(name: str) -> ox.NamedNode:
    if name[0] == "<":
        return ox.NamedNode(name[1:-1])
    prefix, _, local = name.partition(":")
    return ox.NamedNode(PREFIXES[prefix] + local)


def check_format(version: object, where: object) -> None:
    if version != FORMAT_VERSION:
        raise StoreError(
            f"{where} has store format {version}, and this situgraph reads format {FORMAT_VERSION}. "
            "Upgrade situgraph to open it."
        )


def _generation(folder: Path) -> int:
    """How often the store has been rebuilt."""
    return int(json.loads((folder / MARKER).read_bytes()).get("generation", 0))


def _data(folder: Path, generation: int) -> Path:
    return folder / (f"oxigraph-{generation}" if generation else "oxigraph")


def _mark(folder: Path, generation: int) -> None:
    with (draft := folder / _DRAFT).open("w") as file:
        print(json.dumps({"format": FORMAT_VERSION, "generation": generation}), file=file, flush=True)
        os.fsync(file.fileno())
    draft.replace(folder / MARKER)


def _sweep(folder: Path) -> bool:
    """Delete what a rebuild has left, for whoever holds the store's lock. Returns whether that had switched."""
    generation = _generation(folder)
    left = [
        (int(found[1] or 0), path)
        for path in folder.iterdir()
        if (found := re.fullmatch(r"oxigraph(?:-(\d+))?", path.name)) and path != _data(folder, generation)
    ]
    # A marker that was put back from elsewhere must not cost the only copy of the data.
    if left and not any(_data(folder, generation).glob("*.sst")):
        raise StoreError(f"{folder / MARKER} names an empty folder, beside {left[0][1].name}. Restore it from a copy.")
    for _, path in left:
        _delete(path)
    return any(number < generation for number, _ in left)


def _delete(path: Path) -> None:
    try:
        if path.exists():
            shutil.rmtree(path.resolve())
        path.unlink(missing_ok=True)  # A link to another disk.
    except OSError as error:
        raise StoreError(f"{path} holds data that must go, and cannot be deleted: {error}. Delete it.") from None


def _open(folder: Path, create: bool) -> ox.Store:
    marker = folder / MARKER
    try:
        if not marker.is_file():
            if not create:
                raise StoreError(f"There is no store at {folder}. Ingest some data first, or check --store.")
            if folder.exists() and (folder.is_file() or any(one.name != _DRAFT for one in folder.iterdir())):
                raise StoreError(f"{folder} exists and is not a store. Give --store a new or empty folder.")
            # Health and location data are for their owner's eyes only.
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            _mark(folder, 0)
        check_format(json.loads(marker.read_bytes())["format"], folder)
        generation = _generation(folder)
        _data(folder, generation).mkdir(mode=0o700, exist_ok=True)
        # Within one process, RocksDB notices a second opening only if the path is spelled the same.
        store = ox.Store(_data(folder, generation).resolve())
        if _generation(folder) != generation:
            raise OSError("LOCK")  # Another process has just rebuilt it.
        # What a bulk load has left when it was killed or found the disk full. It never became part of the store.
        for path in _data(folder, generation).glob("bulk-*.sst"):
            path.unlink()
        return store
    except (ValueError, KeyError, TypeError):
        raise StoreError(f"{marker} is damaged. Restore it from a copy of the store.") from None
    except (OSError, RuntimeError) as error:
        if "LOCK" in str(error):
            raise StoreInUseError(
                f"The store {folder} is in use by another process or Study. "
                "Wait for that to finish or close it, then try again."
            ) from None
        raise StoreError(f"The store {folder} cannot be opened: {error}") from None
