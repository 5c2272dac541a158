"""Forgetting a participant: finding all that derives from them, and rebuilding the store without it."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, cast

import pyoxigraph as ox

from situgraph.kg import exchange
from situgraph.kg.ownership import SHARED_FILE, owned, owners
from situgraph.kg.store import Graph, plain, term
from situgraph.kg.terms import node, person, text

if TYPE_CHECKING:
    from situgraph.kg.remote.graph import RemoteGraph

# A shorter name, such as 7, turns up in texts that have nothing to do with the person.
_TELLING_FROM = 3
_FACTS_OF_A_MAP = {str(term("rdf:type")), str(term("sg:recipe"))}


class Erasure:
    """What would go. A link to a node that goes is dropped with it. Nothing changes before `apply`."""

    def __init__(self, graph: Graph, participant: str, holds_samples: Callable[[str], bool]) -> None:
        self.graph, self.participant, self.owner = graph, participant, person(participant)
        self._name = re.compile(rf"(?<![^\W_]){re.escape(participant)}(?![^\W_])", re.IGNORECASE)
        self._removed: set[ox.Quad] = set()
        self._added: set[ox.Quad] = set()
        self.mentions: set[str] = set()  # After `apply`, the nodes of others with a text that holds the name.

        own = owned(graph, self.owner)
        sources = own.intersection(graph.subjects("rdf:type", "sg:Source"))
        shared = {source for source in sources if owners(graph, source) != {self.owner}}
        datasets = {dataset for source in sources for dataset in graph.targets(source, "sg:inDataset")}
        self.nodes = {self.owner, *(own - shared)}
        self._rename(shared)
        models = graph.subjects("sg:trainedOn", self.owner)
        deleted = {model for model in models if self._reveals(model, holds_samples)}
        for model in set(models) - deleted:
            self._added.add(ox.Quad(term(model), term("sg:trainedOnForgotten"), ox.Literal(True)))
        # An audit's findings are figures over everyone in its data set, and some are points of single recordings.
        audits = {audit for dataset in datasets for audit in graph.subjects("sg:audits", dataset)}
        self.nodes |= audits.union(*(graph.subjects("sg:inAudit", audit) for audit in audits))
        # So are those of another data set's audit that was applied to theirs.
        for name in graph.values(sorted(datasets), "rdfs:label"):
            self.nodes.update(one for one in graph.subjects("sg:appliedTo") if graph.value(one, "sg:appliedTo") == name)
        runs = self._runs(datasets, bool(models))
        self.counts = +Counter(
            {
                "records": len(own - sources),
                "files": len(sources - shared),
                "evaluations": len(runs),
                "audits": len(audits),
                "deleted models": len(deleted),
                "marked models": len(models) - len(deleted),
            }
        )
        self.nodes |= deleted | runs | {part for run in runs for (part,) in graph.rows("internal/run-parts", run=run)}
        self.nodes |= self._unused_maps()
        self.nodes |= {one for one in datasets if self.nodes.issuperset(graph.subjects("sg:inDataset", one))}

    def apply(self) -> None:
        if not self.graph.server_url:
            self.graph.rebuild(self._remaining(exchange.whole(self.graph)))
            return
        server = cast("RemoteGraph", self.graph)
        # Only to learn which texts mention them.
        list(self._remaining(server.texts_with(self.participant) if len(self.participant) >= _TELLING_FROM else ()))
        server.erase(self.nodes, self._removed, self._added)

    def _rename(self, shared: set[str]) -> None:
        """The files that stay lose a name that may be theirs."""
        for quad in (quad for source in shared for quad in self.graph.facts(source, "rdfs:label")):
            if self.participant.casefold() in plain(quad.object).casefold():
                self._removed.add(quad)
                self._added.add(ox.Quad(quad.subject, quad.predicate, ox.Literal(SHARED_FILE)))

    def _reveals(self, model: str, holds_samples: Callable[[str], bool]) -> bool:
        """Even averages are the person's own data if the model has learned from nobody else."""
        parameters = self.graph.value(model, "sg:parameters")
        alone = self.graph.targets(model, "sg:trainedOn") == [self.owner]
        return alone or (parameters is not None and holds_samples(parameters))

    def _unused_maps(self) -> set[str]:
        """A model that was neither trained nor shipped is named by a digest of somebody's places."""
        graph = self.graph
        bases = set(graph.values([one for one in graph.subjects("sg:basis") if one not in self.nodes], "sg:basis"))
        return {
            model
            for model in graph.subjects("rdf:type", "sg:Model")
            if {str(quad.predicate) for quad in graph.facts(model)} <= _FACTS_OF_A_MAP
            and model not in bases
            and self.nodes.issuperset(graph.subjects("sosa:usedProcedure", model))
        }

    def _runs(self, datasets: set[str], taught_a_model: bool) -> set[str]:
        """The evaluations that rest on them. Each goes whole, since the rest would give their share away."""
        graph = self.graph
        theirs = self.nodes.union(*(graph.subjects(side, self.owner) for side in ("sg:trainsOn", "sg:testsOn")))
        theirs.update(filter(None, graph.values(graph.subjects("sg:about", self.owner), "sg:inFold")))
        runs = set()
        for run in graph.subjects("rdf:type", "mls:Run"):
            folds, inputs = graph.subjects("sg:inRun", run), graph.targets(run, "mls:hasInput")
            settings = " ".join(filter(None, graph.values(inputs, "mls:hasValue")))
            if (
                not theirs.isdisjoint([run, *folds, *inputs, *graph.targets(run, "mls:hasOutput")])
                # Without folds, a run does not say whom of its data sets it has used.
                or (not folds and not datasets.isdisjoint(inputs))
                or (taught_a_model and node("algorithm", "pipeline") in graph.targets(run, "mls:realizes"))
                or any(spelling in settings for spelling in (text(self.participant), self.owner))
            ):
                runs.add(run)
        return runs

    def _remaining(self, quads: Iterable[ox.Quad]) -> Iterator[ox.Quad]:
        gone = {term(one) for one in self.nodes}
        renamed = {quad.subject for quad in self._removed}
        string = term("xsd:string")
        telling = len(self.participant) >= _TELLING_FROM
        for quad in quads:
            subject, value = quad.subject, quad.object
            if subject in gone or (subject in renamed and quad in self._removed):
                continue
            if type(value) is not ox.Literal:
                if value in gone:
                    continue
            elif telling and value.datatype == string and self._name.search(value.value):
                self.mentions.add(str(subject))
            yield quad
        yield from self._added
