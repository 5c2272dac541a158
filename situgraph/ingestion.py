"""Runs an ingest: finds the recordings, has their mappers read them, and stores each whole or not at all."""

import logging
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from situgraph.extraction import extracted
from situgraph.kg import exchange
from situgraph.kg.errors import InputError
from situgraph.kg.store import Graph
from situgraph.mappers.records import Options
from situgraph.mappers.registry import Recording, recordings
from situgraph.mappers.triples import Writer
from situgraph.progress import progress

log = logging.getLogger(__name__)

DEFAULT_DATASET = "study"
# Sensor tables shrink about tenfold.
_MOST_EXPANSION = 200


def ingest(
    graph: Graph, paths: Sequence[Path], format: str | None, dataset: str | None, options: Options, replacing: bool
) -> Counter[str]:
    """Counts of what was new to the graph."""
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} does not exist. Check its spelling.")
    syntaxes = [format if format in exchange.FORMATS else exchange.SUFFIXES.get(path.suffix) for path in paths]
    if any(syntaxes):
        if len(paths) > 1 or not paths[0].is_file():
            raise InputError("An export is a whole study. Ingest that one file alone, into an empty store.")
        return +Counter(files=int(exchange.restore(graph, paths[0], syntaxes[0] or "")))

    counts: Counter[str] = Counter()
    with ExitStack() as stack:
        folders = [stack.enter_context(_unpacked(path)) for path in paths]
        found = list(dict.fromkeys(one for folder in folders for one in recordings(folder, format)))
        # Participants' time zones are needed to read their other files.
        found.sort(key=lambda one: one.mapper.name != "participants")
        if options.participant and len({one.mapper.subject(one.files[0]) for one in found} - {None}) > 1:
            raise InputError("These files are of several people, so --participant cannot name them. Leave it out.")
        if replacing and len(found) > 1:
            raise InputError("With --replace, each file would undo the one before. Give one file.")
        for recording in progress(found, "Ingesting", "file"):
            try:
                new = _store(graph, recording, dataset, options, replacing)
            except InputError as error:
                kept = f" The {counts['files']} files before it are stored." if counts["files"] else ""
                raise InputError(f"{error}\nNothing of this file was written.{kept}") from None
            counts += new + Counter(files=bool(new))
    return counts


def save_frame(frame: pd.DataFrame, path: Path) -> None:
    """Write a frame as a table. A named index, such as `time`, counts as a column."""
    frame = frame.reset_index(drop=not any(frame.index.names))
    mixed = dict.fromkeys(frame.columns[frame.dtypes == "object"], "str")
    try:
        pyarrow.csv.write_csv(pa.Table.from_pandas(frame.astype(mixed), preserve_index=False), path)
    except (pa.ArrowException, ValueError) as error:
        raise InputError(f"The frame is not a plain table: {error}") from None


def _store(graph: Graph, recording: Recording, dataset: str | None, options: Options, replacing: bool) -> Counter[str]:
    mapper = recording.mapper
    zones = {name: zone for name, zone, assumed in graph.rows("internal/participants") if not assumed}
    options = replace(options, zones=zones, timezone=options.timezone or mapper.timezone)
    try:
        records = list(extracted(mapper.read(recording.files, options), options, recording.files[0]))
    except OSError as error:
        raise InputError(f"{error.filename or recording.files[0]} cannot be read: {error.strerror or error}.") from None
    dataset = dataset if dataset is not None else DEFAULT_DATASET if mapper.suffixes else mapper.name
    return Writer(graph, dataset, options.timezone, replacing).write(recording, records)


@contextmanager
def _unpacked(path: Path) -> Iterator[Path]:
    if path.suffix.lower() != ".zip" or path.is_dir():
        yield path
        return
    with TemporaryDirectory(prefix="situgraph-") as scratch:
        folder = Path(scratch, path.stem)
        try:
            with zipfile.ZipFile(path) as archive:
                if (
                    sum(member.file_size for member in archive.infolist())
                    > _MOST_EXPANSION * path.stat().st_size + 2**26
                ):
                    raise InputError(f"{path} expands over {_MOST_EXPANSION} times. If you trust it, unpack it first.")
                folder.mkdir()
                archive.extractall(folder)
        except (zipfile.BadZipFile, RuntimeError, EOFError, zlib.error) as error:
            raise InputError(f"{path} cannot be unpacked: {error}. It may be cut off; copy it again.") from None
        try:
            yield folder
        except InputError as error:
            raise InputError(str(error).replace(str(folder), str(path))) from None
