"""Commands that read the graph."""

from pathlib import Path

import click

from situgraph import queries
from situgraph.commands.common import opened, show, store_option, table_option


@click.command()
@click.argument("query", required=False, metavar="NAME|FILE|TEXT")
@store_option
@table_option
@click.option("--list", "listing", is_flag=True, help="Show the named queries.")
@click.option("--participant", help="Only this person, in a query with that parameter.")
@click.option("--run", help="Only this evaluation, in a query with that parameter.")
@click.option("--category", help="Only this category, in a query with that parameter.")
@click.option("--since", metavar="DATE", help="From this local date, in a query with that parameter.")
@click.option("--until", metavar="DATE", help="Through this local date, in a query with that parameter.")
@click.option("--param", "pairs", multiple=True, metavar="NAME=VALUE", help="Any parameter. May be repeated.")
def query(
    query: str | None, store: Path, format: str, listing: bool, pairs: tuple[str, ...], **named: str | None
) -> None:
    """Ask the graph in SPARQL. CONSTRUCT and DESCRIBE print Turtle.

    Example: situgraph query contexts --category high-level --format csv
    """
    import pandas as pd

    if listing:
        rows = [
            (name, question, " ".join(queries.parameters(queries.source(name))))
            for name, question in queries.catalogue().items()
        ]
        return show(pd.DataFrame(rows, columns=["name", "question", "parameters"]), format)
    if query is None:
        raise click.UsageError("Give a query's name, a file or SPARQL text. --list shows the names.")
    parameters = {name: value for name, value in named.items() if value is not None}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not equals or name in (*parameters, "local_times"):
            raise click.UsageError(f"--param {pair}: give each parameter once, as NAME=VALUE.")
        parameters[name] = value
    with opened(store) as study:
        result = study.query(query, local_times=True, **parameters)
    if isinstance(result, pd.DataFrame):
        return show(result, format)
    click.echo(str(result).lower() if isinstance(result, bool) else result.serialize(format="turtle"))


@click.command()
@store_option
@table_option
def validate(store: Path, format: str) -> None:
    """Check the whole graph against the SHACL shapes."""
    with opened(store) as study:
        violations = study.validate()
    if len(violations) or format != "table":
        show(violations, format)
    else:
        click.echo("The graph conforms to the shapes.")
    if len(violations):
        raise click.ClickException(f"The graph breaks the shapes in {len(violations)} places.")


COMMANDS = (query, validate)
