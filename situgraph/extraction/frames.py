"""Frames become descriptors. This is as far as a picture gets."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import TYPE_CHECKING

from situgraph.kg.errors import InputError
from situgraph.kg.windows import SCENE, SCENE_ENCODING
from situgraph.mappers.apps.pictures import NEEDS_EXTRA
from situgraph.mappers.records import Clip, Frame, Options, Record

if TYPE_CHECKING:
    from situgraph.recognizers.video.encoder import SceneEncoder


def extracted(records: Iterable[Record], options: Options, where: object) -> Iterator[Record]:
    for one in records:
        if isinstance(one, Frame):
            encoding = {SCENE_ENCODING: _encoder().descriptors(one.pixels)[None]}
            yield Clip(one.participant, SCENE, one.device, one.start, one.start + SCENE.length, encoding)
        else:
            yield one


@cache
def _encoder() -> "SceneEncoder":
    try:
        from situgraph.recognizers.video.encoder import MODEL, SceneEncoder
    except ImportError:
        raise InputError(NEEDS_EXTRA) from None
    try:
        return SceneEncoder()
    except OSError as error:
        raise InputError(f"{MODEL} cannot be loaded from Hugging Face or its cache: {error}") from None
