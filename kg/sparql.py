"""Users' own SPARQL: it may read the graph, and may neither change it nor reach the network."""

import re
from itertools import accumulate
from typing import Any

import pyoxigraph as ox

from situgraph.kg.errors import QueryError
from situgraph.kg.store import Graph

MOST_CHARACTERS, DEEPEST = 1_000_000, 100
# IRIs, texts, comments and escapes, in which a bracket is no bracket.
INERT = re.compile(r"""<[^<>"{}\s]*>|\\.|#.*|("{3}|'{3})(?:\\.|(?!\1)[\s\S])*+\1?|(["'])(?:\\.|(?!\2).)*+\2?""")
_SERVICE = re.compile("(s)e(rvice)", re.IGNORECASE)
_UPDATE = re.compile(r"\b(INSERT|DELETE|LOAD|CLEAR|DROP|CREATE|COPY|MOVE|ADD)\s", re.IGNORECASE)


def ask(graph: Graph, sparql: str, *, all_graphs: bool = True) -> ox.QuerySolutions | ox.QueryBoolean | ox.QueryTriples:
    """Run a query. Updates, `LOAD` among them, are not part of the query grammar and fail to parse."""
    _refuse_huge(sparql)
    if _SERVICE.search(sparql):
        _refuse_service(sparql)
    try:
        result: Any = graph.run(sparql, all_graphs=all_graphs)
    except SyntaxError as error:
        if _UPDATE.search(sparql):
            raise QueryError(
                "This is not a valid query. Updates such as LOAD and INSERT are not allowed: use ingest. "
                f"The parser says: {_short(error)}"
            ) from None
        raise QueryError(f"This is not valid SPARQL: {_short(error)}") from None
    except RuntimeError as error:
        raise QueryError(f"The query cannot be run: {error}") from None
    return result


def _refuse_huge(sparql: str) -> None:
    """The parser is recursive, and would take the process down with it."""
    if len(sparql) > MOST_CHARACTERS:
        raise QueryError(f"The query has over {MOST_CHARACTERS:,} characters. Split it.")
    brackets = re.findall(r"[][(){}]", INERT.sub("", sparql))
    if max(accumulate(1 if one in "[({" else -1 for one in brackets), default=0) > DEEPEST:
        raise QueryError(f"The query's brackets are nested over {DEEPEST} deep. Flatten it.")


def _refuse_service(sparql: str) -> None:
    """Let Oxigraph's own parser tell whether the word is used as a keyword.

    Misspelling it leaves a variable, name, string or comment valid, and breaks only the keyword. A second
    parser could disagree with the first about where a string or a comment ends.
    """
    try:
        Graph().run(_SERVICE.sub(r"\1x\2", sparql))
    except SyntaxError as error:
        raise QueryError(
            "The query uses SERVICE, or is not valid SPARQL. Queries never reach the network: "
            f"export the graph and join it elsewhere. The parser says: {_short(error)}"
        ) from None
    except RuntimeError:
        return  # It parsed.


def _short(error: SyntaxError) -> str:
    return " ".join(str(error).split())[:160]
