"""Commands that take data out of a study."""

import sys
from pathlib import Path
from typing import Any

import click

from situgraph.commands.common import counted, opened, store_option


@click.command()
@store_option
@click.option("--format", type=click.Choice(["nquads", "trig", "turtle", "jsonld"]),
              help="[default: by the file's ending, else nquads]")  # fmt: skip
@click.option("-o", "--output", type=click.Path(path_type=Path), help="[default: standard output]")
@click.option("--participant", "participants", multiple=True, help="Only this person. May be repeated.")
@click.option("--since", metavar="DATE|TIME", help="Only from this local date, or time with an offset.")
@click.option("--until", metavar="DATE|TIME", help="Only through this local date, or up to this time.")
@click.option("--kind", "kinds", multiple=True, help="Only contexts, windows, decisions, annotations, places, "
              "responses, participants, or a class such as Sleeping. May be repeated.")  # fmt: skip
@click.option("--query", metavar="FILE|TEXT", help="Write the result of this CONSTRUCT or DESCRIBE query instead.")
@click.option("--share", is_flag=True, help="Write a release: new pseudonyms, shifted dates, and no attributes, "
              "coordinates, device ids or file names.")  # fmt: skip
@click.option("--remedy", help="With --share, what to do to the motion samples, as audit advises: contexts-only, "
              "none, or steps such as no-orientation+10hz.  [default: contexts-only]")  # fmt: skip
@click.option("--dataset", multiple=True, help="With --share, only the people of this data set. May be repeated.")
def export(store: Path, output: Path | None, **options: Any) -> None:
    """Write the graph, or a part of it, as RDF. Ingesting that into an empty store gives the same graph.

    Only with --share is it meant for others.

    Example: situgraph export --participant p01 --kind contexts -o p01.trig
    """
    with opened(store) as study:
        study.export(output or sys.stdout.buffer, **options)


@click.command()
@click.argument("participant")
@store_option
@click.option("--yes", is_flag=True, help="Do not ask first.")
def forget(participant: str, store: Path, yes: bool) -> None:
    """Erase a participant and all that derives from them, from the files on disk too. This cannot be undone."""
    with opened(store) as study:
        if not yes:
            if not (counts := study.forget(participant, dry_run=True)):
                return
            click.confirm(f"Erase {participant} for good ({counted(counts)})?", abort=True, err=True)
        if counts := study.forget(participant):
            click.echo(f"Forgot {participant}: {counted(counts)}.")


COMMANDS = (export, forget)
