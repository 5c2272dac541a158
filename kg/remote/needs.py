"""Which triples a query can touch, as plain joins that any server answers alike.

Oxigraph then evaluates the query on those triples alone, with our functions, and gives the answer that it would give
on the whole graph. Each basic pattern is narrowed by what must match beside it. Leaving such a condition out only
fetches more, so whatever is not understood is left out.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import count, product
from threading import Lock
from typing import Any, Self

from rdflib import BNode, URIRef, Variable, paths
from rdflib.plugins.sparql import algebra, parser
from rdflib.plugins.sparql.parserutils import CompValue

from situgraph.kg.errors import QueryError
from situgraph.kg.terms import PREFIXES

Pattern = tuple[str, str, str]  # Terms and variables as SPARQL spells them.
_MOST_ALTERNATIVES = 16
_MOST_CONDITIONS = 4
# No variable of a query has a hyphen. All get plain names in the end.
_fresh = (f"?-{number}" for number in count())
_lock = Lock()  # rdflib's parser is not safe in threads.


@dataclass(frozen=True)
class Join:
    patterns: tuple[Pattern, ...] = ()
    tables: tuple[tuple[tuple[str, ...], tuple[tuple[str, ...], ...]], ...] = ()  # The variables and rows of VALUES.
    same: tuple[tuple[str, str], ...] = ()  # The ends of paths of length zero.

    def __add__(self, other: "Join") -> "Join":
        return Join(self.patterns + other.patterns, self.tables + other.tables, self.same + other.same)

    @property
    def variables(self) -> set[str]:
        groups = (*self.patterns, *(names for names, _ in self.tables), *self.same)
        return {one for group in groups for one in group if one[0] == "?"}

    def renamed(self, names: Mapping[str, str]) -> Self:
        def new(terms: tuple[str, ...]) -> Any:
            return tuple(names.get(one, one) for one in terms)

        tables = tuple((new(variables), rows) for variables, rows in self.tables)
        return type(self)(tuple(map(new, self.patterns)), tables, tuple(map(new, self.same)))

    def showing(self, variables: Iterable[str]) -> Self:
        """With all other variables under names that nothing else has."""
        return self.renamed({one: next(_fresh) for one in sorted(self.variables - set(variables))})


@dataclass(frozen=True)
class Need:
    """The triples that match the `wanted` patterns in the solutions of a join."""

    wanted: tuple[Pattern, ...]
    join: Join


# Each solution of a part of a query fits one of these joins.
Conditions = list[Join]
_FREE = [Join()]
_ALL = ("?s", "?p", "?o")


@lru_cache(maxsize=64)
def of_query(sparql: str) -> list[Need]:
    with _lock:
        top = _parsed(lambda: algebra.translateQuery(parser.parseQuery(sparql), initNs=PREFIXES)).algebra
        found = list(_needs(top.p, _FREE))
        if top.name == "DescribeQuery":
            for described in top.PV:
                found += _narrowed([Join(((_spelled(described), next(_fresh), next(_fresh)),))], _conditions(top.p))
        return _merged(found)


def of_update(sparql: str) -> list[Need]:
    found: list[Need] = []
    with _lock:
        for step in _parsed(lambda: algebra.translateUpdate(parser.parseUpdate(sparql), initNs=PREFIXES)).algebra:
            if step.name == "Modify":
                templates = _joins(step.delete.triples if step.delete else [])
                found += _needs(step.where, _FREE)
                for one in templates[0].patterns:
                    found += _narrowed([Join((one,))], _conditions(step.where))
            elif step.name == "DeleteWhere":
                found += _narrowed(_joins(step.triples), _FREE)
            elif step.name == "DeleteData":
                found += [need for one in step.triples for need in _narrowed(_joins([one]), _FREE)]
            elif not (step.name == "InsertData" or isinstance(step.graphiri, URIRef)):
                found.append(Need((_ALL,), Join((_ALL,))))
    return _merged(found)


def _parsed(parse: Any) -> Any:
    try:
        return parse()
    except Exception as error:  # rdflib raises no narrower kind.
        raise QueryError(f"On a server, queries must be SPARQL 1.1, and this is not: {str(error)[:160]}") from None


def _merged(needs: list[Need]) -> list[Need]:
    """Patterns that are wanted from the same join come in one request."""
    joins: dict[object, Need] = {}
    for need in needs:
        terms = dict.fromkeys(one for pattern in need.join.patterns for one in pattern if one[0] == "?")
        names = {one: f"?v{number}" for number, one in enumerate(terms)}
        need = Need(Join(need.wanted).renamed(names).patterns, need.join.renamed(names))
        key = frozenset(need.join.patterns), frozenset(need.join.tables)
        earlier = joins[key].wanted if key in joins else ()
        joins[key] = Need(tuple(dict.fromkeys(earlier + need.wanted)), need.join)
    return list(joins.values())


def _needs(part: Any, around: Conditions) -> Iterator[Need]:
    """`around` holds for each solution of this part that can matter."""
    if not isinstance(part, CompValue) or part.name in ("values", "Graph"):
        return  # The named graphs are at hand.
    if part.name == "BGP":
        yield from _narrowed(_joins(part.triples), around)
        yield from _unbounded_paths(part.triples, around)
    elif part.name == "Join":
        yield from _needs(part.p1, _both(around, _conditions(part.p2)))
        yield from _needs(part.p2, _both(around, _conditions(part.p1)))
    elif part.name == "Union":
        yield from _needs(part.p1, around)
        yield from _needs(part.p2, around)
    elif part.name in ("LeftJoin", "Minus"):
        yield from _needs(part.p1, around)
        yield from _needs(part.p2, _beside(part.p1, around))
        yield from _tested(part.expr, _FREE)
    elif part.name == "Project":
        yield from _needs(part.p, [one.showing(map(_spelled, part.PV)) for one in around])
    elif part.name == "Slice":
        yield from _needs(part.p, _FREE)
    elif part.name == "Group":
        keys = [_spelled(key) for key in part.expr or () if isinstance(key, Variable)]
        yield from _needs(part.p, [one.showing(keys) for one in around])
        yield from _tested(part.expr, _FREE)
    else:
        yield from _needs(part.p, around)
        yield from _tested([part.expr, part.A], _beside(part.p, around))


def _tested(expression: Any, around: Conditions) -> Iterator[Need]:
    """The needs of each EXISTS in an expression."""
    if isinstance(expression, CompValue) and expression.name in ("Builtin_EXISTS", "Builtin_NOTEXISTS"):
        inner = expression.graph
        if inner.name in ("GroupGraphPatternSub", "SubSelect"):
            # Outside the WHERE clause, rdflib leaves it untranslated.
            inner = algebra.translateGroupGraphPattern(algebra.traverse(inner, visitPost=algebra.translatePath))
        yield from _needs(inner, around)
    elif isinstance(expression, CompValue | list):
        for one in expression.values() if isinstance(expression, CompValue) else expression:
            yield from _tested(one, around)


def _beside(part: Any, around: Conditions) -> Conditions:
    """For a pattern whose absence counts, the surroundings hold only through variables that `part` always binds."""
    own = _conditions(part)
    certain = set.intersection(*(one.variables for one in own or _FREE))
    return _both([one.showing(certain) for one in around], [one.showing(certain) for one in own])


def _conditions(part: Any) -> Conditions:
    if part == [] or (isinstance(part, CompValue) and part.name == "values" and not part.res):
        return []  # An empty VALUES, which nothing fits.
    if not isinstance(part, CompValue) or part.name == "Graph":
        return _FREE
    if part.name == "BGP":
        return _joins(part.triples)
    if part.name == "values":
        names = [name for name in part.res[0] if all(type(row.get(name, "")) is not str for row in part.res)]
        rows = tuple(dict.fromkeys(tuple(_spelled(row[name]) for name in names) for row in part.res))
        return [Join(tables=((tuple(map(_spelled, names)), rows),))] if names else _FREE
    if part.name == "Join":
        return _both(_conditions(part.p1), _conditions(part.p2))
    if part.name == "Union":
        either = _conditions(part.p1) + _conditions(part.p2)
        return either if len(either) <= 2 else _FREE
    if part.name in ("LeftJoin", "Minus"):
        return _conditions(part.p1)
    if part.name == "Project":
        return [one.showing(map(_spelled, part.PV)) for one in _conditions(part.p)]
    if part.name == "Group":
        keys = [_spelled(key) for key in part.expr or () if isinstance(key, Variable)]
        return [one.showing(keys) for one in _conditions(part.p)]
    return _conditions(part.p)


def _both(first: Conditions, second: Conditions) -> Conditions:
    if len(first) * len(second) > _MOST_ALTERNATIVES:
        return min(first, second, key=len)
    return [one + other for one, other in product(first, second)]


def _joins(triples: Iterable[Any]) -> Conditions:
    steps = [_steps(_spelled(start), path, _spelled(end)) for start, path, end in triples]
    return [sum(choice, Join()) for choice in product(*steps)]


def _steps(start: str, path: Any, end: str) -> Conditions:
    """The ways to walk a path. One without a bound sets no condition."""
    if not isinstance(path, paths.Path):
        return [Join(((start, _spelled(path), end),))]
    if isinstance(path, paths.InvPath):
        return _steps(end, path.arg, start)
    if isinstance(path, paths.AlternativePath):
        return [join for one in path.args for join in _steps(start, one, end)]
    if isinstance(path, paths.SequencePath):
        stops = [start, *(next(_fresh) for _ in path.args[1:]), end]
        return [sum(choice, Join()) for choice in product(*map(_steps, stops, path.args, stops[1:]))]
    if isinstance(path, paths.MulPath) and not path.more:
        return [Join(same=((start, end),)), *_steps(start, path.path, end)]
    return _FREE


def _unbounded_paths(triples: list[Any], around: Conditions) -> Iterator[Need]:
    """All triples with the predicates of a `*`, `+` or `!`, and those that show the ends of an empty path to exist."""

    def predicates(path: Any, unbounded: bool) -> Iterator[str]:
        if isinstance(path, paths.NegatedPath):
            yield "?p"
        elif isinstance(path, paths.MulPath):
            yield from predicates(path.path, unbounded or path.more)
        elif isinstance(path, paths.Path):
            for one in [path.arg] if isinstance(path, paths.InvPath) else path.args:  # type: ignore[attr-defined]
                yield from predicates(one, unbounded)
        elif unbounded:
            yield _spelled(path)

    plain = _joins(one for one in triples if not isinstance(one[1], paths.Path))[0]
    for start, path, end in triples:
        for predicate in predicates(path, False):
            yield Need((("?s", predicate, "?o"),), Join((("?s", predicate, "?o"),)))
        ends = {_spelled(start), _spelled(end)}
        if not _may_be_empty(path) or ends & plain.variables:
            continue
        if constant := next((one for one in ends if one[0] != "?"), None):
            for pattern in [("?s", "?p", constant), *[(constant, "?p", "?o")] * (constant[0] == "<")]:
                yield Need((pattern,), Join((pattern,)))
        elif not all(ends & Join(one.patterns).variables for one in around):
            yield Need((_ALL,), Join((_ALL,)))


def _may_be_empty(path: Any) -> bool:
    if isinstance(path, paths.MulPath):
        return path.zero or _may_be_empty(path.path)
    if isinstance(path, paths.SequencePath | paths.AlternativePath):
        return (all if isinstance(path, paths.SequencePath) else any)(map(_may_be_empty, path.args))
    return isinstance(path, paths.InvPath) and _may_be_empty(path.arg)


def _narrowed(own: Conditions, around: Conditions) -> Iterator[Need]:
    """A need for each connected part of the joins. Parts that share no variable would multiply each other."""
    for mine, others in product(own, around):
        whole = others + mine
        for position in range(len(whole.same)):
            old, new = sorted(whole.same[position], key=lambda one: one[0] != "?")
            tabled = {name for names, _ in whole.tables for name in names}
            old, new = (new, old) if old in tabled and new[0] == "?" else (old, new)
            if old[0] == "?" and old not in tabled:
                mine, whole = mine.renamed({old: new}), whole.renamed({old: new})
        left = list(dict.fromkeys(mine.patterns))
        while left:
            part = [left[0], *_ways(left[:1], left)]
            yield Need(tuple(part), _anchored(part, whole))
            left = [one for one in left if one not in part]


def _ways(start: list[Pattern], patterns: Iterable[Pattern]) -> dict[Pattern, list[Pattern]]:
    """The shortest chain of shared variables from `start` to each pattern that has one, the nearest first."""
    ways: dict[Pattern, list[Pattern]] = {one: [] for one in start}
    for here in (queue := list(start)):
        for there in patterns:
            if there not in ways and any(one[0] == "?" and one in there for one in here):
                ways[there] = [*ways[here], there]
                queue.append(there)
    return {one: way for one, way in ways.items() if way}


def _anchored(part: list[Pattern], whole: Join) -> Join:
    """With the few patterns that tie it to the nearest VALUES, or else constant. Virtuoso chokes on long joins."""
    ways, known = _ways(part, whole.patterns), Join(tuple(part)).variables
    chosen: list[Pattern] = []
    for names, _ in whole.tables:
        way = next((way for one, way in ways.items() if set(one) & set(names)), [])
        if known.isdisjoint(names) and len({*chosen, *way}) <= _MOST_CONDITIONS:
            chosen += way
    if not chosen and not any(known & set(names) for names, _ in whole.tables):
        chosen = next((way for (s, _, o), way in ways.items() if s[0] != "?" or o[0] != "?"), [])[:_MOST_CONDITIONS]
    patterns = tuple(dict.fromkeys([*reversed(chosen), *part]))
    known = Join(patterns).variables
    tables = []
    for names, rows in whole.tables:
        if used := [at for at, name in enumerate(names) if name in known]:
            kept = dict.fromkeys(tuple(row[at] for at in used) for row in rows)
            tables.append((tuple(names[at] for at in used), tuple(kept)))
    # Of several tables for the same variables, one will do.
    return Join(patterns, tuple(dict(tables).items()))


def _spelled(term: Any) -> str:
    return f"?-{term}" if isinstance(term, BNode) else str(term.n3())
