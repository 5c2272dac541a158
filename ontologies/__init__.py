"""The Turtle files: context ontology, vocabulary, shapes and the label alignments of data sets."""

from pathlib import Path

FOLDER = Path(__file__).parent


def joined(subfolder: str) -> str:
    """All the Turtle files of a subfolder as one document."""
    return "\n".join(path.read_text(encoding="utf-8") for path in sorted((FOLDER / subfolder).glob("*.ttl")))
