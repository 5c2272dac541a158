"""Taking data out of a study."""

import os
from pathlib import Path
from typing import IO, TYPE_CHECKING

from situgraph.kg import exchange
from situgraph.verbs.base import OpenStudy, choose

if TYPE_CHECKING:
    import rdflib


class Exporting(OpenStudy):
    def export(
        self, target: str | os.PathLike[str] | IO[bytes] | None = None, *, format: str | None = None
    ) -> "rdflib.Graph | None":
        """Write the whole graph to a file or a stream, or without a target return it as an rdflib graph.

        The format follows the file's ending, and is otherwise N-Quads.
        """
        choose("format", format, exchange.FORMATS)
        if target is None:
            return exchange.as_rdflib(quad.triple for quad in self.graph.store)
        if not isinstance(target, str | os.PathLike):
            exchange.export(self.graph, target, format or "nquads")
            return None
        path = Path(target).expanduser()
        exchange.export_file(self.graph, path, format or exchange.SUFFIXES.get(path.suffix, "nquads"))
        return None
