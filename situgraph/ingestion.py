"""Runs an ingest: finds the recordings, has their mappers read them, and stores each whole or not at all."""

import logging
import unicodedata
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from situgraph.kg import exchange
from situgraph.kg.errors import InputError
from situgraph.kg.store import Graph
from situgraph.mappers.archives import MOST_EXPANSION, most_expanded
from situgraph.mappers.records import Options, Record
from situgraph.mappers.registry import Recording, recordings
from situgraph.mappers.triples import Writer
from situgraph.progress import progress
from situgraph.reading import readings
from situgraph.whereabouts import Whereabouts

log = logging.getLogger(__name__)

# Takes records out on their way to the graph. It is given their data set and time zone.
Divert = Callable[[Iterable[Record], str, str | None], Iterable[Record]]

DEFAULT_DATASET = "study"
# A zip of the zips that an app exported is common. Anything deeper is left alone.
_DEEPEST_ZIP = 2
_MOST_MEMBERS = 200_000
_NAMED_IN_NOTICE = 12


def ingest(
    graph: Graph,
    paths: Sequence[Path],
    format: str | None,
    dataset: str | None,
    options: Options,
    replacing: bool,
    divert: Divert | None = None,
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
    # As in tables, so that a name with an accent is one person however it was typed.
    options = replace(options, participant=options.participant and unicodedata.normalize("NFC", options.participant))
    with ExitStack() as stack:
        found = list(dict.fromkeys(one for path in paths for one in _found(stack, path, format)))
        # Participants' time zones and places are needed to read their other files.
        found.sort(key=lambda one: (one.mapper.name != "participants", one.mapper.name != "places"))
        if options.participant and len({one.mapper.subject(one.files[0]) for one in found} - {None}) > 1:
            raise InputError("These files are of several people, so --participant cannot name them. Leave it out.")
        if replacing and len(found) > 1:
            raise InputError("With --replace, each file would undo the one before. Give one file.")
        whereabouts = Whereabouts(graph, replacing)
        read = stack.enter_context(closing(readings(graph, found, options)))
        for recording, own, records in progress(read, "Ingesting", "file", len(found)):
            mapper = recording.mapper
            name = dataset if dataset is not None else DEFAULT_DATASET if mapper.suffixes else mapper.name
            checked = whereabouts.unswapped(records, own, recording.files[0])
            try:
                new = _store(Writer(graph, name, own.timezone, replacing), recording, checked, own, divert)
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


def _found(stack: ExitStack, path: Path, format: str | None) -> list[Recording]:
    found, passed = _search(stack, path, format, 0, None)
    names = ", ".join(passed[:_NAMED_IN_NOTICE]) + (" and more" if len(passed) > _NAMED_IN_NOTICE else "")
    if not found:
        held = f", only {names}" if passed else ""
        raise InputError(f"{path} holds no {format or 'readable'} files{held}. Check the folder and --format.")
    if passed:
        log.info("Passed over %d other file%s in %s: %s.", len(passed), "s" * (len(passed) > 1), path, names)
    return found


def _search(
    stack: ExitStack, path: Path, format: str | None, depth: int, most_bytes: int | None
) -> tuple[list[Recording], list[str]]:
    """The recordings in a file, folder or zip, and the names of the other files. The stack keeps what is unpacked."""
    if zipped := _is_zip(path):
        most_bytes = most_expanded(path) if most_bytes is None else min(most_bytes, most_expanded(path))
        path, depth = stack.enter_context(_unpacked(path, most_bytes)), depth + 1
    found, left = recordings(path, format)
    archives = [file for file in left if _is_zip(file) and depth < _DEEPEST_ZIP]
    passed = [str(file.relative_to(path)) for file in left if file not in archives]
    for archive in archives:
        # Inner zips share the limit of the outer one, or each level would multiply it.
        share = most_bytes * archive.stat().st_size // _size(archives) if zipped and most_bytes else None
        inner, names = _search(stack, archive, format, depth, share)
        found += inner
        passed += [f"{archive.relative_to(path)}/{name}" for name in names]
    return found, passed


def _is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and path.is_file()


def _size(paths: Sequence[Path]) -> int:
    return max(1, sum(path.stat().st_size for path in paths))


def _store(
    writer: Writer, recording: Recording, records: Iterable[Record], options: Options, divert: Divert | None
) -> Counter[str]:
    if divert and not (records := list(divert(records, writer.dataset, options.timezone))):
        return Counter()
    return writer.write(recording, records)


@contextmanager
def _unpacked(path: Path, most_bytes: int) -> Iterator[Path]:
    with TemporaryDirectory(prefix="situgraph-") as scratch:
        folder = Path(scratch, path.stem)
        try:
            with zipfile.ZipFile(path) as archive:
                if len(members := archive.infolist()) > _MOST_MEMBERS:
                    raise InputError(f"{path} holds over {_MOST_MEMBERS:,} files. If you trust it, unpack it first.")
                if sum(member.file_size for member in members) > most_bytes:
                    raise InputError(f"{path} expands over {MOST_EXPANSION} times. If you trust it, unpack it first.")
                folder.mkdir()
                archive.extractall(folder)
        except (zipfile.BadZipFile, RuntimeError, EOFError, zlib.error) as error:
            raise InputError(f"{path} cannot be unpacked: {error}. It may be cut off; copy it again.") from None
        try:
            yield folder
        except InputError as error:
            raise InputError(str(error).replace(str(folder), str(path))) from None
