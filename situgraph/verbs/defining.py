"""Extending and inspecting the definitions."""

import os
from dataclasses import replace as with_fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from situgraph.kg import exchange
from situgraph.kg.errors import OntologyError
from situgraph.kg.ontology import Ontology
from situgraph.verbs.base import OpenStudy, exclusive

if TYPE_CHECKING:
    import rdflib

    from situgraph.kg.owl.definitions import Definitions
    from situgraph.kg.owl.modules import Module
    from situgraph.kg.reasoner import Answers
    from situgraph.redefinition import Redefinition


class Defining(OpenStudy):
    def add_ontology(
        self, source: str | os.PathLike[str], *, replace: bool = False, dry_run: bool = False
    ) -> "Redefinition":
        """Add a Turtle or RDF/XML file, or a shipped extension by name, and classify the stored contexts again.

        It takes the place of an earlier file of the same name, and with `replace` that of the built-in ontology.
        """
        from situgraph import redefinition
        from situgraph.kg.owl import modules, review, shapes, storage

        path = modules.shipped().get(str(source)) or Path(source).expanduser()
        if not path.is_file():
            raise OntologyError(f"{source} is no file, and none of these extensions: {', '.join(modules.shipped())}.")
        with path.open("rb") as file:
            content = file.read(modules.LARGEST_FILE + 1)
        module = modules.parse(path.stem, modules.REPLACEMENT if replace else modules.EXTENSION, content)
        added = self._added()
        same = [one for one in added if one.name == module.name or one.content == module.content]
        # A corrected file keeps its rank among the others.
        position = added.index(same[0]) if same else len(added)
        others = [one for one in added if one not in same and not (replace and one.role == modules.REPLACEMENT)]
        definitions = storage.assemble([*others[:position], module, *others[position:]])
        try:
            shapes.check(module)
            if not (module.axioms.expressions or module.axioms.unreadable or shapes.of([module])):
                raise OntologyError("It has no subclass, definition or shape, so it would add nothing.")
            overlaps, notices = review.review(definitions, module)
            for later in definitions.modules[definitions.modules.index(module) + 1 :]:
                review.review(definitions, later)
            redefinition.check_shapes(self.graph, definitions)
            return with_fields(self._redefine(definitions, dry_run), overlaps=overlaps, notices=notices)
        except OntologyError as error:
            raise OntologyError(f"{path.name} is refused. {error}") from None

    def remove_ontology(self, name: str | os.PathLike[str], *, dry_run: bool = False) -> "Redefinition":
        """Undo `add_ontology`. Data keep a removed label, and contexts get the nearest one above it, if any."""
        from situgraph.kg.owl import review, storage

        added = self._added()
        gone = next((one for wanted in (str(name), Path(name).stem) for one in added if one.name == wanted), None)
        if gone is None:
            names = ", ".join(one.name for one in added) or "no extension"
            raise OntologyError(f"{str(name)!r} was not added to this store. It has: {names}.")
        definitions = storage.assemble([one for one in added if one is not gone])
        for other in (one for one in definitions.modules if one in added):
            try:
                review.review(definitions, other)
            except OntologyError as error:
                raise OntologyError(f"{other.name} builds on {gone.name}. Remove it first. {error}") from None
        return self._redefine(definitions, dry_run)

    def definitions(self) -> pd.DataFrame:
        """Every label and class: its category, the classes above it, its module, and its definition in words."""
        from situgraph import explanation

        self.graph.refresh()
        return explanation.definitions(Ontology(self.graph).definitions)

    def ontology(self) -> "rdflib.Graph":
        """The triples of all modules that are in force."""
        self.graph.refresh()
        return exchange.as_rdflib(one for own in Ontology(self.graph).definitions.modules for one in own.triples)

    def gaps(self) -> pd.DataFrame:
        """The combinations of labels that fit no definition, with the most hours first."""
        return self.query("gaps")

    def explain(self, participant: str, time: object = None) -> dict[str, Any]:
        """Why a person's high-level context at a time has its class. Without a time, their latest is explained.

        A time without an offset is read in the person's zone.
        """
        from situgraph import explanation

        self._known("sg:User", participant)
        return explanation.explain(Ontology(self.graph), participant, time)

    def _added(self) -> list["Module"]:
        from situgraph.kg.owl import modules, storage

        self._prepare()
        return [one for one in storage.stored_modules(self.graph) if one.role != modules.BUILT_IN]

    def _redefine(self, definitions: "Definitions", dry_run: bool) -> "Redefinition":
        from situgraph import redefinition

        proposal = redefinition.Proposal(self.graph, definitions)
        names, version = proposal.names(), proposal.before.version
        changes = proposal.preview() if dry_run else self._adopt(definitions, proposal.answers, version)
        return redefinition.Redefinition(definitions.version, *names, changes)

    @exclusive
    def _adopt(self, definitions: "Definitions", answers: "Answers", expected: str) -> pd.DataFrame:
        from situgraph import redefinition

        return redefinition.adopt(self.graph, definitions, answers, expected)
