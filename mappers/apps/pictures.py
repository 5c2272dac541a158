"""Pictures and video files. They are read only on request, since many folders hold a picture that is no recording."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from situgraph.kg.errors import InputError
from situgraph.kg.ontology import LOCATION
from situgraph.kg.times import SECOND
from situgraph.kg.windows import SCENE
from situgraph.mappers.records import Annotation, Frame, Mapper, Options, Record

EXAMPLE = "example"  # The device of pictures that show a place, at no real time.
NEEDS_EXTRA = "Pictures need PyTorch, transformers and PyAV. Install the extra named vision."
_PICTURES = (".jpg", ".jpeg", ".png", ".webp")
_VIDEOS = (".mp4", ".mov", ".mkv", ".avi", ".webm")
_LONGEST_SIDE = 640
_EXIF, _TAKEN, _OFFSET = 0x8769, 0x9003, 0x9011
_EXAMPLE_SLOTS = 200_000_000  # From 1970 to 1989, before any time that the tables accept.


def within(path: Path) -> list[Path]:
    """The pictures and videos of a folder, or else the path itself."""
    files = sorted(path.rglob("[!.]*")) if path.is_dir() else []
    return [file for file in files if file.suffix.lower() in (*_PICTURES, *_VIDEOS)] or [path]


def _picture(path: Path) -> tuple[NDArray[Any], str | None]:
    """Its pixels, upright, and when it was taken."""
    from PIL import Image, ImageOps

    try:
        with Image.open(path) as image:
            exif = image.getexif().get_ifd(_EXIF)
            image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
            pixels = np.asarray(ImageOps.exif_transpose(image).convert("RGB"))
    except (OSError, Image.DecompressionBombError) as error:
        raise InputError(f"{path} cannot be read as a picture: {error}. Save it as JPEG or PNG.") from None
    try:
        taken = datetime.strptime(exif[_TAKEN], "%Y:%m:%d %H:%M:%S").isoformat()
    except (KeyError, TypeError, ValueError):
        return pixels, None
    return pixels, taken + str(exif.get(_OFFSET, "")).strip(" :\0")


def _frames(path: Path) -> Iterator[tuple[int, NDArray[Any]]]:
    """A frame for every window's length, upright, with the microseconds since the first."""
    try:
        import av
    except ImportError:
        raise InputError(NEEDS_EXTRA) from None
    first, due = None, 0
    try:
        # A playlist that is named like a video would make FFmpeg fetch what it lists.
        with path.open("rb") as file, av.open(file, "r", options={"format_whitelist": "mov,matroska,avi"}) as video:
            for frame in video.decode(video.streams.video[0]) if video.streams.video else ():
                if frame.time is None:
                    raise InputError(f"{path} has frames without a time. Convert it to MP4.")
                first = frame.time if first is None else first
                if (elapsed := round((frame.time - first) * SECOND)) >= due:
                    due = elapsed // SCENE.length * SCENE.length + SCENE.length
                    yield due - SCENE.length, np.rot90(frame.to_ndarray(format="rgb24"), frame.rotation // 90)
    except av.FFmpegError as error:
        raise InputError(f"{path} cannot be read as video: {error.strerror}. Copy or export it again.") from None
    if first is None:
        raise InputError(f"{path} holds no frames. Check the export that made it.")


def _read(paths: Sequence[Path], options: Options) -> Iterator[Record]:
    path = paths[0]
    participant = options.sole_participant(path)
    label = None if options.place is None else options.ontology.label(LOCATION, options.place)
    pixels, taken = (None, None) if path.suffix.lower() in _VIDEOS else _picture(path)
    if label:
        start = zlib.crc32(path.read_bytes()) % _EXAMPLE_SLOTS * SCENE.length
    elif options.start:
        start = options.clock(participant)
    elif not taken:
        raise InputError(f"{path} does not say when it was taken. Give --start, or --place if it is an example.")
    else:
        try:
            start = replace(options, start=taken).clock(participant)
        except InputError:
            raise InputError(f"{path} was taken at {taken}, which is not one instant. Give --timezone.") from None
    elapsed = 0
    for elapsed, frame in _frames(path) if pixels is None else [(0, pixels)]:
        yield Frame(participant, frame, start + elapsed, EXAMPLE if label else "camera")
    if label:
        yield Annotation(participant, LOCATION, label, start, start + elapsed + SCENE.length, str(path))


MAPPER = Mapper("pictures", lambda _: [], _read, (*_PICTURES, *_VIDEOS))
