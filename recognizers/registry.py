"""The known recognizers."""

from functools import cache

from situgraph.kg import plugins
from situgraph.kg.errors import ModelError
from situgraph.kg.store import Graph
from situgraph.recognizers.audio.recognizer import AudioActivity, AudioEmotion
from situgraph.recognizers.base import Recognizer
from situgraph.recognizers.gps.recognizer import GpsLocation
from situgraph.recognizers.indoor.recognizer import IndoorLocation
from situgraph.recognizers.inertial.recognizer import InertialActivity
from situgraph.recognizers.physiological.recognizer import PhysiologicalEmotion
from situgraph.recognizers.video.faces import VideoEmotion
from situgraph.recognizers.video.recognizer import VideoActivity
from situgraph.recognizers.video.scenes import VideoLocation


@cache
def known() -> dict[str, type[Recognizer]]:
    kinds = [
        *(InertialActivity, VideoActivity, AudioActivity),
        *(AudioEmotion, VideoEmotion, PhysiologicalEmotion),
        *(GpsLocation, IndoorLocation, VideoLocation),
        *plugins.installed("situgraph.recognizers"),
    ]
    return {kind.name: kind for kind in kinds}


def register(kind: type[Recognizer]) -> type[Recognizer]:
    """Add a recognizer for this process. It can be used as a class decorator."""
    known()[kind.name] = kind
    return kind


def named(name: str, graph: Graph) -> Recognizer:
    if name not in known():
        raise ModelError(f"{name!r} is not a recognizer. Use one of {', '.join(known())}.")
    return known()[name](graph)
