"""The live service."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, cast

import pandas as pd

from situgraph.kg.errors import InputError, StoreError
from situgraph.verbs.base import OpenStudy, open_graph

if TYPE_CHECKING:
    from situgraph.live.service import Service
    from situgraph.study import Study


class Serving(OpenStudy):
    @contextmanager
    def serve(self, **settings: Any) -> Iterator["Service"]:
        """Run the service in the background for the length of a `with` block. The study can be used meanwhile.

        The settings are those of `situgraph.live.service.Settings`. By default any free port on loopback is taken.
        """
        from situgraph.live.service import Service, Settings

        folder, chosen = self.graph.folder, Settings(**settings)
        if folder is None:
            raise StoreError("Only a store in a folder can be served.")
        if url := getattr(self.graph, "service_url", None):
            raise StoreError(f"{folder} is already served at {url}.")
        self.close()
        try:
            with Service(folder, chosen) as service:
                self.graph = open_graph(folder)
                try:
                    yield service
                finally:
                    self.close()
        finally:
            self.graph = open_graph(folder)

    def replay(
        self, *sources: str | os.PathLike[str] | pd.DataFrame, speed: float | None = None, **options: Any
    ) -> int:
        """Stream recordings to the service that holds the store, or to one that is started for it.

        `speed` is relative to real time, and by default as high as can be. The options are those of `ingest`.
        Returns the number of packets, once they have their contexts.
        """
        from situgraph.live.client import Client
        from situgraph.live.replay import Replay
        from situgraph.live.sharing import AttachedGraph

        if (speed is not None and not speed > 0) or options.get("replace"):
            raise InputError("A replay needs a speed above 0, and cannot replace earlier data.")
        replay = Replay(speed)
        cast("Study", self).ingest(*sources, **options, _divert=replay.divert)
        if isinstance(self.graph, AttachedGraph):
            return replay.send(Client(self.graph.service_url, self.graph.token))
        with self.serve() as service:
            return replay.send(service)
