"""The definitions inside a store.

Each module has a named graph. One more graph lists the modules in force and the labels that follow from them.
Replacing that list is one transaction, so the definitions change at once or not at all.
"""

from collections.abc import Sequence

import pyoxigraph as ox

from situgraph import ontologies
from situgraph.kg.ontology import CATEGORIES, STORE, TIME, Ontology, files_digest
from situgraph.kg.owl import modules, shapes
from situgraph.kg.owl.definitions import Definitions, Taxonomy
from situgraph.kg.owl.modules import BUILT_IN, EXTENSION, REPLACEMENT, Module
from situgraph.kg.store import FORMAT_VERSION, Graph, writing
from situgraph.kg.terms import PREFIXES, local_name, node, text

_LIST = node("ontology", "labels")


def stored_modules(graph: Graph) -> list[Module]:
    return [
        Module(
            name, role, content, [quad.triple for quad in graph.store.quads_for_pattern(None, None, None, _named(iri))]
        )
        for iri, name, role, content in graph.rows("internal/modules")
    ]


def load(graph: Graph) -> Definitions:
    kinds = {one.iri: one for one in (*CATEGORIES, *TIME)}
    rows = graph.rows("internal/taxonomy")
    within: dict[str, set[str]] = {name: set() for name, *_ in rows}
    for name, _, above in rows:
        within[name] |= {above} - {None}
    taxonomy = Taxonomy({name: kinds[kind] for name, kind, _ in rows}, {k: frozenset(v) for k, v in within.items()})
    return Definitions(stored_modules(graph), taxonomy)


def assemble(added: Sequence[Module]) -> Definitions:
    """Today's built-in files with the modules that users have added."""
    base = [one for one in added if one.role == REPLACEMENT] or [modules.built_in("context")]
    return Definitions([modules.built_in("time"), base[-1], *(one for one in added if one.role == EXTENSION)])


@writing()
def save(graph: Graph, definitions: Definitions) -> None:
    """Put definitions in force. The next inference brings the contexts up to date."""
    vocabulary = modules.parse("vocabulary", BUILT_IN, ontologies.joined("vocabulary").encode())
    graphs = {_named(one.iri): one for one in (vocabulary, *definitions.modules)}
    for name, module in graphs.items():
        if not graph.store.contains_named_graph(name):
            graph.store.extend(ox.Quad(one.subject, one.predicate, one.object, name) for one in module.triples)
    before, retired = Ontology(graph), stand_ins(Ontology(graph), definitions)
    facts = _labels(definitions) + [
        f"{label} a sg:Label, sg:RetiredLabel ; sg:category {before.any_category[label].iri} ; "
        f"rdfs:label {text(local_name(label))}" + f" ; sg:readAs {stand_in}" * bool(stand_in)
        for label, stand_in in retired.items()
    ]
    facts += [
        f"{one.iri} a sg:Module ; rdfs:label {text(one.name)} ; sg:role {text(one.role)} ; "
        f"sg:sha256 {text(one.content)} ; sg:position {position}"
        for position, one in enumerate(definitions.modules)
    ]
    facts.append(
        f"{STORE} sg:formatVersion {FORMAT_VERSION} ; sg:sha256 {text(files_digest())} ; "
        f"sg:ontologyVersion {text(definitions.version)}"
        + "".join(f" ; sg:shapes {text(own)}" for own in [shapes.of(definitions.modules)] if own)
    )
    update = f"DROP SILENT GRAPH {_LIST} ; INSERT DATA {{ GRAPH {_LIST} {{ {' . '.join(facts)} }} }}"
    if _changes_labels_in_use(before, definitions, retired):
        # Without their checkpoints, all contexts are made again from the decisions.
        update += " ; DELETE WHERE { ?checkpoint sg:stage 'contexts' ; ?property ?value }"
    graph.store.update(update, prefixes=PREFIXES)
    clear(graph, keep={*graphs, _named(_LIST)})


@writing()
def clear(graph: Graph, keep: set[ox.NamedNode]) -> None:
    for name in list(graph.store.named_graphs()):
        if name not in keep and name.value.startswith(node("ontology")[1:-1]):
            graph.store.remove_graph(name)


def stand_ins(before: Ontology, definitions: Definitions) -> dict[str, str | None]:
    """The labels that data still have and the definitions lack, each with the nearest label above it, if any."""
    labels = {label for kind in CATEGORIES for label in definitions.labels(kind)}
    found = {}
    for label in sorted(before.any_category.keys() - labels):
        if label in before.within and _in_use(before.graph, label):
            above = sorted(labels & {*before.within[label], before.read_as(label)})
            found[label] = max(above, key=lambda one: len(definitions.taxonomy.within[one]), default=None)
    return found


def _labels(definitions: Definitions) -> list[str]:
    labels = {label for kind in CATEGORIES for label in definitions.labels(kind)}
    return [
        f"{name} sg:category {kind.iri} ; rdfs:label {text(local_name(name))} ; "
        f"a sg:{'Label' if name in labels else 'Group'}"
        + "".join(f" ; sg:within {above}" for above in definitions.taxonomy.within[name])
        for name, kind in definitions.taxonomy.categories.items()
    ]


def _changes_labels_in_use(before: Ontology, definitions: Definitions, retired: dict[str, str | None]) -> bool:
    within = definitions.taxonomy.within

    def changed(label: str) -> bool:
        if label in retired:
            # A class that is gone is dealt with where its contexts are classified again.
            return before.any_category[label].part != "" and before.read_as(label) != retired[label]
        return label in within and (before.read_as(label) != label or set(before.within[label]) != within[label])

    return any(changed(label) and _in_use(before.graph, label) for label in before.within)


def _in_use(graph: Graph, label: str) -> bool:
    """The reasoner's stored answers do not count, since they are asked for again."""
    quads = graph.store.quads_for_pattern(None, None, _named(label), ox.DefaultGraph())
    return any(not str(quad.subject).startswith(node("combination")[:-1]) for quad in quads)


def _named(iri: str) -> ox.NamedNode:
    return ox.NamedNode(iri[1:-1])
