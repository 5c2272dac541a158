"""The known recognizers."""

from situgraph.kg.errors import ModelError
from situgraph.kg.store import Graph
from situgraph.recognizers.base import Recognizer
from situgraph.recognizers.gps.recognizer import GpsLocation
from situgraph.recognizers.inertial.recognizer import InertialActivity

RECOGNIZERS: dict[str, type[Recognizer]] = {kind.name: kind for kind in (InertialActivity, GpsLocation)}


def named(name: str, graph: Graph) -> Recognizer:
    if name not in RECOGNIZERS:
        raise ModelError(f"{name!r} is not a recognizer. Use one of {', '.join(RECOGNIZERS)}.")
    return RECOGNIZERS[name](graph)
