"""Backups."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from situgraph.kg import backups, exchange
from situgraph.kg.errors import StoreError
from situgraph.kg.store import Graph, is_server
from situgraph.verbs.base import OpenStudy


class Copying(OpenStudy):
    def backup(self, folder: str | os.PathLike[str]) -> None:
        """Copy the whole store into a new folder."""
        self.graph.refresh()
        backups.save(self.graph, Path(folder).expanduser())

    @classmethod
    def restore(cls, backup: str | os.PathLike[str], store: str | os.PathLike[str]) -> Self:
        """Make a study from a backup, in a new folder or an empty server."""
        if not is_server(store):
            backups.restore(Path(backup).expanduser(), Path(store).expanduser())
            return cls(store)
        study = cls(store)
        if exchange.holds_data(study.graph):
            raise StoreError("The server holds a study, and nothing is overwritten. Give --store an empty one.")
        with TemporaryDirectory(prefix="situgraph-") as scratch:
            backups.restore(Path(backup).expanduser(), Path(scratch))
            copy = Graph(Path(scratch))
            try:
                exchange.fill(study.graph, copy.store)
            finally:
                copy.close()
        return study
