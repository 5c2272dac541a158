"""Sensor recordings in, a validated knowledge graph of what people were doing out."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from situgraph.kg.errors import SitugraphError

if TYPE_CHECKING:
    from situgraph.cluster import on_cluster
    from situgraph.live.client import Client
    from situgraph.recognizers.classifiers.estimators import trust
    from situgraph.study import Study

__all__ = ["Client", "SitugraphError", "Study", "on_cluster", "trust"]

_HOMES = {
    "Client": "live.client",
    "Study": "study",
    "on_cluster": "cluster",
    "trust": "recognizers.classifiers.estimators",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `situgraph --help` does not wait for pandas.
    if name not in _HOMES:
        raise AttributeError(f"module 'situgraph' has no attribute {name!r}")
    return getattr(import_module(f"situgraph.{_HOMES[name]}"), name)
