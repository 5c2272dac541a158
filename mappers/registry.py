"""The known formats, and which of them each of a user's files is in."""

import hashlib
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

_TABLES = (".csv", ".tsv")
_SPREADSHEETS = (".xls", ".xlsm", ".ods", ".numbers")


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

    def sha256(self) -> str:
        state = hashlib.sha256()
        for path in self.files:
            with path.open("rb") as file:
                hashlib.file_digest(file, lambda: state)
        return state.hexdigest()


def recordings(path: Path, format: str | None) -> tuple[list[Recording], list[Path]]:
    """What there is to read in a file or a folder, and which files that leaves."""
    if format is not None and format not in known():
        raise InputError(f"{format!r} is not a known format. Use one of {', '.join(known())}.")
    mappers = [known()[format]] if format else list(known().values())
    if not path.is_dir():
        return [_recording(path, mappers)], []
    left = {
        file.absolute(): file
        for file in sorted(path.rglob("*"))
        if file.is_file() and not any(step.startswith((".", "__MACOSX")) for step in file.relative_to(path).parts)
    }
    # Published data sets choose first, since their files may also look like somebody's own.
    published = _take(left, [mapper for mapper in mappers if not mapper.suffixes])
    found = published + _take(left, [mapper for mapper in mappers if mapper.suffixes])
    # A table that no format fits is an error, unless it may be one of a data set's many other tables.
    if not published and any(".csv" in mapper.suffixes for mapper in mappers):
        for file in [file for file in left.values() if file.suffix.lower() in _TABLES]:
            if not (format and _claimed(file, list(known().values()))):
                found.append(_recording(left.pop(file.absolute()), mappers))
    return found, list(left.values())


def _take(left: dict[Path, Path], mappers: Sequence[Mapper]) -> list[Recording]:
    """The recordings of these formats. Their files are removed from `left`."""
    found = []
    for key, file in list(left.items()):
        fitting = [one for one in mappers if not one.suffixes or file.suffix.lower() in one.suffixes]
        try:
            recording = _claimed(file, fitting) if key in left else None
        except InputError:
            # Such as a README in another encoding. For a table, the error comes again when it is read.
            continue
        if recording:
            found.append(recording)
            for taken in recording.files:
                left.pop(taken.absolute(), None)
    return found


def _claimed(path: Path, mappers: Sequence[Mapper]) -> Recording | None:
    return next((Recording(one, tuple(files)) for one in mappers if (files := one.files(path))), None)


def _recording(path: Path, mappers: Sequence[Mapper]) -> Recording:
    if path.stat().st_size == 0:
        raise InputError(f"{path} is empty. Check the export that made it.")
    if found := _claimed(path, mappers):
        return found
    if path.suffix.lower() in _SPREADSHEETS:
        raise InputError(f"{path} is a spreadsheet. Save or export it as .xlsx or CSV UTF-8.")
    if len(mappers) == 1 and mappers[0].suffixes:
        return Recording(mappers[0], (path,))
    if len(mappers) == 1:
        raise InputError(f"{path} is not a recording of {mappers[0].name}. Give its folder, with the original names.")
    if has_columns(path, ("label", "start", "end", "category")):
        raise InputError(
            f"{path} could be ground truth or recognized contexts. Give --format annotations or --format contexts."
        )
    if path.suffix.lower() in SUFFIXES:
        _explain_near_miss(path)
    raise InputError(f"{path} fits no known format. Give --format ({', '.join(known())}) to learn what it lacks.")


def _explain_near_miss(path: Path) -> None:
    headers = {name: header for name, wanted in plain.COLUMNS.items() if (header := Header.find(path, wanted))}
    if not headers:
        raise InputError(f"{path} is empty. Check the export that made it.")
    name, header = max(headers.items(), key=lambda item: item[1].count(plain.COLUMNS[item[0]]))
    missing = [column for column in plain.COLUMNS[name] if column not in header.names]
    cause = f"{path}, row {header.line}: the columns {', '.join(header.names)[:200]!r} fit no known format."
    if header.count(plain.COLUMNS[name]) >= 2:
        raise InputError(f"{cause} For {name} there is no column {', '.join(missing)}. Add or rename the column.")
    raise InputError(f"{cause} Give --format ({', '.join(known())}) to learn what it lacks.")
