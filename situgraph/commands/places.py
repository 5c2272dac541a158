"""Commands that find people's places and name them."""

from pathlib import Path

import click

from situgraph.commands.common import opened, show, store_option, table_option


@click.group()
def places() -> None:
    """Find people's places from GPS alone, and name them."""


@places.command()
@store_option
@table_option
@click.option("--participant", help="Only this person.")
def discover(store: Path, format: str, participant: str | None) -> None:
    """Find stays and significant places, and propose a Home.

    Fill in the labels of the CSV and ingest it, or use: situgraph places name

    Example: situgraph places discover --format csv > places.csv
    """
    with opened(store) as study:
        table = study.discover_places(participant)
    show(table, format)


@places.command()
@click.argument("participant")
@click.argument("number", type=int)
@click.argument("label")
@store_option
def name(participant: str, number: int, label: str, store: Path) -> None:
    """Name a discovered place, or correct its name.

    Example: situgraph places name p01 2 Office
    """
    with opened(store) as study:
        label = study.name_place(participant, number, label)
    click.echo(f"Place {number} of {participant} is now {label}. Run infer to update the contexts.")


COMMANDS = (places,)
