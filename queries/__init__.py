"""The named SPARQL queries, and how values are bound into them.

A query's first comment line says what it answers. A parameter is written `VALUES ?name { UNDEF }`, and several as
`VALUES (?a ?b) { (UNDEF UNDEF) }`, which is valid SPARQL that restricts nothing. Binding replaces `UNDEF` with RDF
terms: unlike Oxigraph's own substitutions, that is visible to its optimizer. The queries under `internal/` serve the
pipeline.
"""

import re
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from itertools import product
from pathlib import Path

FOLDER = Path(__file__).parent
_PARAMETER = re.compile(r"VALUES\s*(\?\w+|\([\s?\w]+\))\s*\{\s*(?:UNDEF|\(\s*(?:UNDEF\s*)+\))\s*\}", re.IGNORECASE)
_NAMES_ITS_GRAPHS = "# Run by name, it sees the ontology only through GRAPH"
_NAME = re.compile(r"\?(\w+)")


@cache
def source(name: str) -> str:
    return (FOLDER / f"{name}.rq").read_text(encoding="utf-8")


@cache
def catalogue(subfolder: str = "") -> dict[str, str]:
    """The name of each query in a folder, and the question that it answers."""
    return {
        path.stem: path.read_text(encoding="utf-8").partition("\n")[0].removeprefix("# ")
        for path in sorted((FOLDER / subfolder).glob("*.rq"))
    }


def needs_all_graphs(query: object) -> bool:
    """Any query does but a named one that says otherwise. A user's copy of that may have been extended."""
    return not (isinstance(query, str) and query in catalogue() and _NAMES_ITS_GRAPHS in source(query))


@lru_cache(maxsize=256)
def parameters(sparql: str) -> list[str]:
    return list(dict.fromkeys(name for found in _PARAMETER.findall(sparql) for name in _NAME.findall(found)))


def bind(sparql: str, bindings: Mapping[str, str | Iterable[str] | None]) -> str:
    """Bind each parameter to one term or to several, all in Turtle syntax. `None` leaves it free."""
    if unknown := bindings.keys() - parameters(sparql):
        raise KeyError(f"the query has no parameter {', '.join(sorted(unknown))}")
    given = {name: [one] if isinstance(one, str) else list(one) for name, one in bindings.items() if one is not None}

    def values(match: re.Match[str]) -> str:
        names = [name for name in _NAME.findall(match[1]) if name in given]
        if not names:
            # Left in place, the empty row would keep the optimizer from ordering the joins well.
            return ""
        if len(names) == 1:
            return f"VALUES ?{names[0]} {{ {' '.join(given[names[0]])} }}"
        rows = " ".join(f"({' '.join(row)})" for row in product(*(given[name] for name in names)))
        return f"VALUES (?{' ?'.join(names)}) {{ {rows} }}"

    return _PARAMETER.sub(values, sparql)
