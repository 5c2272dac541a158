"""Sensor recordings in, a validated knowledge graph of what people were doing out."""

from typing import TYPE_CHECKING, Any

from situgraph.kg.errors import SitugraphError

if TYPE_CHECKING:
    from situgraph.study import Study

__all__ = ["SitugraphError", "Study"]


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `situgraph --help` does not wait for pandas.
    if name == "Study":
        from situgraph.study import Study

        return Study
    raise AttributeError(f"module 'situgraph' has no attribute {name!r}")
