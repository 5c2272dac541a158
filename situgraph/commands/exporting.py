"""Commands that take data out of a study."""

import sys
from pathlib import Path

import click

from situgraph.commands.common import opened, store_option


@click.command()
@store_option
@click.option("--format", type=click.Choice(["nquads", "trig", "turtle", "jsonld"]),
              help="[default: by the file's ending, else nquads]")  # fmt: skip
@click.option("-o", "--output", type=click.Path(path_type=Path), help="[default: standard output]")
def export(store: Path, format: str | None, output: Path | None) -> None:
    """Write the whole graph as RDF. Ingesting it into an empty store gives the same graph."""
    with opened(store) as study:
        study.export(output or sys.stdout.buffer, format=format)


COMMANDS = (export,)
