"""What the two data sets of induced stress share: their labels need the extension named stress."""

from pathlib import Path

from situgraph.kg.errors import InputError
from situgraph.kg.ontology import EMOTION
from situgraph.mappers.datasets.alignment import aligned
from situgraph.mappers.records import Annotation, Options


def stage(participant: str, code: str, start: int, end: int, options: Options, path: Path) -> Annotation:
    label = aligned("stress", code, path)
    if label not in options.ontology.categories:
        raise InputError(f"{path} labels stress, which the ontology lacks. First run: situgraph ontology add stress")
    return Annotation(participant, EMOTION, label, start, end, str(path))
