"""Copies of a whole store. A backup is a folder of Oxigraph's files, with the checksum of each."""

import hashlib
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyoxigraph as ox

from situgraph.kg import exchange
from situgraph.kg.errors import StoreError
from situgraph.kg.store import FORMAT_VERSION, MARKER, Graph, check_format

_MANIFEST = "backup.json"
_UNFINISHED = "unfinished-copy"
_FILES = "oxigraph"


def save(graph: Graph, folder: Path) -> None:
    with _filling(folder, _MANIFEST) as manifest:
        if graph.folder:
            graph.store.flush()
            graph.store.backup(folder / _FILES)
        else:
            copy = ox.Store(folder / _FILES)
            copy.bulk_extend(exchange.whole(graph))
            copy.flush()
            del copy  # Its files hold still only once it is closed.
        manifest["sha256"] = _checksums(folder / _FILES)


def restore(backup: Path, folder: Path) -> None:
    """Make a new store in a folder. The backup is only read."""
    try:
        listed = json.loads((backup / _MANIFEST).read_bytes())
        check_format(listed["format"], backup)
        expected = dict(listed["sha256"])
    except (OSError, ValueError, KeyError, TypeError):
        raise StoreError(f"{backup} is not a finished backup. Give the folder that `backup` has made.") from None
    with _filling(folder, MARKER):
        (folder / _FILES).mkdir(mode=0o700)
        for path in (backup / _FILES).iterdir():
            if path.name in expected and path.is_file():
                shutil.copyfile(path, folder / _FILES / path.name)
        found = _checksums(folder / _FILES)
        if wrong := [name for name in expected if found.get(name) != expected[name]]:
            raise StoreError(f"{backup} is damaged: {_FILES}/{wrong[0]} is missing or has changed. Use another copy.")


@contextmanager
def _filling(folder: Path, last: str) -> Iterator[dict[str, Any]]:
    """A new folder, which counts only once its `last` file is there. One that was cut short may be filled again."""
    flag, content = folder / _UNFINISHED, {"format": FORMAT_VERSION}
    if folder.exists() and not flag.is_file() and (folder.is_file() or any(folder.iterdir())):
        raise StoreError(f"{folder} is not empty, and nothing is overwritten. Give a new folder.")
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.chmod(0o700)
        flag.touch()
        shutil.rmtree(folder / _FILES, ignore_errors=True)
        yield content
        with flag.open("w") as file:
            print(json.dumps(content, indent=1), file=file, flush=True)
            os.fsync(file.fileno())
        flag.replace(folder / last)
    except OSError as error:
        raise StoreError(f"The copy in {folder} cannot be made: {error}. Cure that, and run this again.") from None
    finally:
        if flag.exists():
            shutil.rmtree(folder / _FILES, ignore_errors=True)
            flag.unlink()


def _checksums(folder: Path) -> dict[str, str]:
    """It also sees to it that the files are on disk."""
    found = {}
    for path in sorted(folder.iterdir()):
        with path.open("r+b") as file:
            found[path.name] = hashlib.file_digest(file, "sha256").hexdigest()
            os.fsync(file.fileno())
    return found
