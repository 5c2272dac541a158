"""The HTML report."""

import os
from pathlib import Path

from situgraph.kg import exchange
from situgraph.verbs.base import OpenStudy


class Reporting(OpenStudy):
    def report(self, target: str | os.PathLike[str] | None = None) -> str:
        """The study as one HTML page that needs no network. With a target, it is also written there."""
        from situgraph.reporting.page import page

        self.graph.refresh()
        html = page(self.graph)
        if target is not None:
            with exchange.private_file(Path(target).expanduser()) as file:
                file.write(html.encode())
        return html
