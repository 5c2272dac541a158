"""The few functions that SPARQL 1.1 lacks for questions about time and spread. Every query can call them."""

import math
from collections.abc import Callable
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

import pyoxigraph as ox

from situgraph.kg.terms import PREFIXES, SG

_MATH = "http://www.w3.org/2005/xpath-functions/math#"
_DATE = ox.NamedNode(PREFIXES["xsd"] + "date")


def _hours_between(start: str, end: str) -> ox.Literal:
    return ox.Literal((datetime.fromisoformat(end) - datetime.fromisoformat(start)).total_seconds() / 3600)


def _local_date(instant: str, zone: str) -> ox.Literal | None:
    moment = datetime.fromisoformat(instant)
    return ox.Literal(str(moment.astimezone(ZoneInfo(zone)).date()), datatype=_DATE) if moment.tzinfo else None


def _on_literals(function: Callable[..., ox.Literal | None]) -> Callable[..., ox.Literal | None]:
    """As with SPARQL's own functions, arguments that do not fit leave the result unbound."""

    def call(*terms: Any) -> ox.Literal | None:
        try:
            return function(*[term.value for term in terms])
        except (ValueError, TypeError, AttributeError, LookupError, OverflowError, OSError):
            return None

    return call


FUNCTIONS: dict[ox.NamedNode, Any] = {
    ox.NamedNode(f"{SG}hoursBetween"): _on_literals(_hours_between),
    ox.NamedNode(f"{SG}localDate"): _on_literals(_local_date),
    ox.NamedNode(f"{_MATH}log"): _on_literals(lambda number: ox.Literal(math.log(float(number)))),
    ox.NamedNode(f"{_MATH}sqrt"): _on_literals(lambda number: ox.Literal(math.sqrt(float(number)))),
}
