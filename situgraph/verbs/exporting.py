"""Taking data out of a study: as RDF, or for good."""

import json
import logging
import os
import unicodedata
from base64 import b64decode
from collections.abc import Iterable
from io import BytesIO
from pathlib import Path
from typing import IO, TYPE_CHECKING
from zipfile import BadZipFile, ZipFile

import pyoxigraph as ox

from situgraph import results
from situgraph.kg import exchange, sparql
from situgraph.kg.erasure import Erasure
from situgraph.kg.errors import InputError, QueryError
from situgraph.kg.selection import Selection
from situgraph.kg.terms import person
from situgraph.verbs.base import Names, OpenStudy, choose, exclusive, listed

if TYPE_CHECKING:
    import rdflib

log = logging.getLogger(__name__)

Target = str | os.PathLike[str] | IO[bytes] | None


class Exporting(OpenStudy):
    def export(
        self,
        target: Target = None,
        *,
        format: str | None = None,
        participants: Names = (),
        since: str | None = None,
        until: str | None = None,
        kinds: Names = (),
        query: str | Path | None = None,
        share: bool = False,
        remedy: str | None = None,
        dataset: Names = (),
    ) -> "rdflib.Graph | None":
        """Write RDF to a file or a stream, or without a target return it as an rdflib graph.

        That is the whole graph, or a selection from it, or the result of a CONSTRUCT `query`. The format follows the
        file's ending, and is otherwise N-Quads. With `share` it is a release of the `participants`, of the people of
        a `dataset`, or of all: pseudonyms, shifted dates, labels, and what the `remedy` leaves of the motion.
        """
        choose("format", format, exchange.FORMATS)
        people, kinds = self._known("sg:User", participants), listed(kinds)
        datasets = self._known("sg:Dataset", dataset)
        narrowed = kinds or since is not None or until is not None
        if share:
            from situgraph.audit import release
            from situgraph.audit.remedies import CONTEXTS_ONLY, Remedy

            if narrowed or query is not None:
                raise InputError("A release is chosen by participant and dataset. Leave out since, until, kind, query.")
            protection = Remedy.named(CONTEXTS_ONLY if remedy is None else remedy)
            self._prepare()
            with release.released(self.graph, protection, release.chosen(self.graph, people, datasets)) as released:
                return _written(exchange.whole(released), target, format)
        if remedy is not None or datasets:
            raise InputError("A remedy and a dataset apply only to a release. Add --share.")
        quads: Iterable[ox.Quad] = exchange.whole(self.graph)
        if people or narrowed:
            if query is not None:
                raise InputError("A query makes its own selection. Leave out participant, since, until and kind.")
            since, until = (None if edge is None else str(edge) for edge in (since, until))
            quads = exchange.whole(self.graph, Selection(self.graph, people, since, until, kinds).quads())
        elif query is not None:
            triples = sparql.ask(self.graph, results.sparql_of(query, {}))
            if not isinstance(triples, ox.QueryTriples):
                raise QueryError("Only CONSTRUCT and DESCRIBE give RDF. For a table, use: situgraph query")
            quads = (ox.Quad(*triple) for triple in triples)
        return _written(quads, target, format)

    @exclusive
    def forget(self, participant: str, *, dry_run: bool = False) -> dict[str, int]:
        """Erase a participant and all that derives from them, from the files on disk too, and count what went.

        The store is copied without them, so this needs as much free space as the store takes. If it is cut short,
        run it again.
        """
        participant = unicodedata.normalize("NFC", participant)
        if self.graph.recovered and not self.graph.facts(person(participant)):
            log.info("A forget that was cut short is now finished. The store has no participant %r.", participant)
            self.graph.recovered = False
            return {}
        self._known("sg:User", participant)
        erasure = Erasure(self.graph, participant, _holds_samples)
        if not dry_run:
            erasure.apply()
            if self.graph.server_url:
                log.warning("Their triples are deleted. Erasing them from the server's files is up to its operator.")
            if erasure.counts["deleted models"] or erasure.counts["marked models"]:
                log.warning("Models had learned from this person. Train them again, then run infer.")
            if left := sorted(erasure.mentions):
                log.warning(
                    "%d nodes that are not theirs have a text with that name: %s.", len(left), ", ".join(left[:5])
                )
        return {"participants": 1, **erasure.counts}


def _written(quads: Iterable[ox.Quad], target: Target, format: str | None) -> "rdflib.Graph | None":
    if target is None:
        return exchange.as_rdflib(quad.triple for quad in quads)
    if not isinstance(target, str | os.PathLike):
        exchange.export(quads, target, format or "nquads")
        return None
    path = Path(target).expanduser()
    with exchange.private_file(path) as file:
        exchange.export(quads, file, format or exchange.SUFFIXES.get(path.suffix, "nquads"))
    return None


def _holds_samples(parameters: str) -> bool:
    """Only our own discriminants are known to keep nothing but sums over all examples."""
    from situgraph.recognizers.classifiers.pairwise import PairwiseDiscriminants
    from situgraph.recognizers.classifiers.shrunk import ShrunkDiscriminant

    try:
        # The index alone: loading would refuse an estimator that is not trusted.
        members = json.loads(ZipFile(BytesIO(b64decode(parameters))).read("model.json"))["members"].values()
        return any(one["kind"] not in (PairwiseDiscriminants.kind, ShrunkDiscriminant.kind) for one in members)
    except (BadZipFile, KeyError, ValueError):
        return True
