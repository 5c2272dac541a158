"""The command that draws a study."""

from pathlib import Path

import click

from situgraph.commands.common import opened, store_option


@click.command()
@store_option
@click.option("-o", "--output", type=click.Path(path_type=Path), default="report.html", show_default=True)
def report(store: Path, output: Path) -> None:
    """Write one offline HTML file: coverage, each person's days, time budgets and scores."""
    with opened(store) as study:
        study.report(output)
    click.echo(f"Wrote {output}.", err=True)


COMMANDS = (report,)
