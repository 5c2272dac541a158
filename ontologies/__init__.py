"""The Turtle files: context ontology, vocabulary, shapes and the label alignments of data sets."""

from pathlib import Path

FOLDER = Path(__file__).parent
