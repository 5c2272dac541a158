"""The known formats, and which of them each of a user's files is in."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

from situgraph.kg import plugins
from situgraph.kg.errors import InputError
from situgraph.mappers import apps, datasets, plain
from situgraph.mappers.records import Mapper
from situgraph.mappers.table import SUFFIXES, Header, has_columns

log = logging.getLogger(__name__)


@cache
def known() -> dict[str, Mapper]:
    """Each module of `datasets` and `apps` offers a `MAPPER`. Plain tables come last, as the least particular."""
    modules = [
        import_module(module.name)
        for package in (datasets, apps)
        for module in iter_modules(package.__path__, f"{package.__name__}.")
    ]
    built_in = [module.MAPPER for module in modules if hasattr(module, "MAPPER")]
    return {one.name: one for one in (*plugins.installed("situgraph.mappers"), *built_in, *plain.MAPPERS)}


def register(mapper: Mapper) -> None:
    """Add a format for this process. It is tried before all others."""
    mappers = known()
    others = {name: one for name, one in mappers.items() if name != mapper.name}
    mappers.clear()
    mappers.update({mapper.name: mapper} | others)


@dataclass(frozen=True)
class Recording:
    """Files that are stored together or not at all."""

    mapper: Mapper
    files: tuple[Path, ...]


def recordings(path: Path, format: str | None) -> list[Recording]:
    """What there is to read in a file or a folder."""
    if format is not None and format not in known():
        raise InputError(f"{format!r} is not a known format. Use one of {', '.join(known())}.")
    mappers = [known()[format]] if format else list(known().values())
    if not path.is_dir():
        return [_recording(path, mappers)]
    files = [
        file
        for file in sorted(path.rglob("*"))
        if file.is_file() and not any(step.startswith((".", "__MACOSX")) for step in file.relative_to(path).parts)
    ]
    published = [mapper for mapper in mappers if not mapper.suffixes]
    found = [one for file in files if (one := _claimed(file, published))]
    if not found:
        suffixes = {suffix for mapper in mappers for suffix in mapper.suffixes}
        found = [
            one
            for file in files
            if file.suffix.lower() in suffixes
            # A table that no format fits is an error; other files may be anything.
            and (one := _recording(file, mappers) if file.suffix.lower() == ".csv" else _claimed(file, mappers))
        ]
    if not found:
        raise InputError(f"{path} holds no {format or 'readable'} files. Check the folder and --format.")
    taken = {file.absolute() for one in found for file in one.files}
    if passed := [file for file in files if file.absolute() not in taken]:
        log.info("Passed over %d other files, such as %s.", len(passed), passed[0].relative_to(path))
    return list(dict.fromkeys(found))


def _claimed(path: Path, mappers: Sequence[Mapper]) -> Recording | None:
    return next((Recording(one, tuple(files)) for one in mappers if (files := one.files(path))), None)


def _recording(path: Path, mappers: Sequence[Mapper]) -> Recording:
    if path.stat().st_size == 0:
        raise InputError(f"{path} is empty. Check the export that made it.")
    if len(mappers) == 1 and mappers[0].suffixes:
        return Recording(mappers[0], (path,))
    if found := _claimed(path, mappers):
        return found
    if len(mappers) == 1:
        raise InputError(f"{path} is not a recording of {mappers[0].name}. Give its folder, with the original names.")
    if has_columns(path, ("label", "start", "end", "category")):
        raise InputError(
            f"{path} could be ground truth or recognized contexts. Give --format annotations or --format contexts."
        )
    header = Header.find(path, ("time", "participant")) if path.suffix.lower() in SUFFIXES else None
    raise InputError(
        f"{path} fits no known format"
        + (f": its columns are {', '.join(header.names)[:200]!r}, so one may be missing" if header else "")
        + f". Give --format ({', '.join(known())}) to learn what it lacks."
    )
