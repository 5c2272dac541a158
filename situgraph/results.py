"""Users' queries: finding the text that they mean, and turning solutions into frames."""

import re
from collections.abc import Mapping
from datetime import date
from pathlib import Path
from typing import Any

import pandas as pd
import pyoxigraph as ox

from situgraph import queries
from situgraph.kg.errors import QueryError
from situgraph.kg.terms import PREFIXES, text

_XSD = PREFIXES["xsd"]
_NUMBERS = {_XSD + name for name in ("integer", "decimal", "double", "float")}


def sparql_of(query: str | Path, bindings: Mapping[str, str]) -> str:
    """The text of a named query, a file or the query itself, with its parameters bound to strings."""
    if isinstance(query, str) and query in queries.catalogue():
        sparql = queries.source(query)
    elif (isinstance(query, str) and "{" in query) or str(query).upper().startswith(("DESCRIBE ", "LOAD ")):
        sparql = str(query)
    else:
        try:
            sparql = Path(query).read_text(encoding="utf-8-sig")
        except (OSError, ValueError) as error:
            raise QueryError(
                f"{str(query)[:80]!r} is not SPARQL, a readable UTF-8 file ({getattr(error, 'strerror', error)}) or "
                f"a named query. The named queries are {', '.join(queries.catalogue())}."
            ) from None
    if unknown := bindings.keys() - queries.parameters(sparql):
        known = ", ".join(queries.parameters(sparql)) or "none"
        raise QueryError(f"The query has no parameter {min(unknown)}. Its parameters are: {known}.")
    if query in queries.catalogue():
        _check(bindings)
    elif not bindings:
        return sparql
    return queries.bind(sparql, {name: text(str(value)) for name, value in bindings.items()})


def _check(bindings: Mapping[str, str]) -> None:
    """SPARQL would answer a malformed date or number with no rows, as if there were no data."""
    for name, value in bindings.items():
        try:
            if name in ("since", "until") and str(date.fromisoformat(str(value))) != str(value):
                raise ValueError
            if name in ("days", "min_hours") and not re.fullmatch(r"[0-9]+(\.[0-9]+)?", str(value)):
                raise ValueError
        except ValueError:
            example = "date such as 2024-05-06" if name in ("since", "until") else "number such as 14"
            raise QueryError(f"{name} cannot be {value!r}. Give a {example}.") from None


def frame(solutions: ox.QuerySolutions, *, local_times: bool = False) -> pd.DataFrame:
    """Numbers and truth values as such. Times are UTC timestamps, or with `local_times` the stored text."""
    names = [variable.value for variable in solutions.variables]
    columns = list(zip(*map(tuple, solutions), strict=True)) or [()] * len(names)
    return pd.DataFrame({name: _column(terms, local_times) for name, terms in zip(names, columns, strict=True)})


def _column(terms: tuple[Any, ...], local_times: bool) -> pd.Series:
    kinds = {term.datatype.value if type(term) is ox.Literal else "" for term in terms if term is not None}
    texts = pd.Series([None if term is None else getattr(term, "value", str(term)) for term in terms], dtype="str")
    try:
        if kinds == {_XSD + "integer"}:
            return texts.astype("Int64" if texts.hasnans else "int64")
        if kinds and kinds <= _NUMBERS:
            return texts.astype(float)
        if kinds == {_XSD + "dateTime"} and not local_times:
            return pd.to_datetime(texts, format="ISO8601", utc=True)
    except (ValueError, OverflowError):
        return texts  # RDF allows literals that do not fit their type.
    if kinds == {_XSD + "boolean"}:
        return texts.map({"true": True, "false": False}).astype("boolean")
    return texts
