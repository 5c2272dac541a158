"""Commands that extend the definitions and ask about them."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from situgraph.commands.common import opened, show, store_option, table_option

if TYPE_CHECKING:
    from situgraph.redefinition import Redefinition

_dry_run = click.option("--dry-run", is_flag=True, help="Show what would change, and change nothing.")


@click.group()
def ontology() -> None:
    """Extend and inspect the definitions of contexts."""


@ontology.command()
@click.argument("source", metavar="FILE|NAME")
@store_option
@table_option
@_dry_run
@click.option("--replace", is_flag=True, help="Use it in place of the built-in ontology.")
def add(source: str, store: Path, format: str, dry_run: bool, replace: bool) -> None:
    """Add labels, definitions and shapes from Turtle or RDF/XML, and classify the stored contexts again.

    Example: situgraph ontology add everyday --dry-run
    """
    with opened(store, create=not dry_run) as study:
        _report(study.add_ontology(source, replace=replace, dry_run=dry_run), format, dry_run)


@ontology.command()
@click.argument("name")
@store_option
@table_option
@_dry_run
def remove(name: str, store: Path, format: str, dry_run: bool) -> None:
    """Undo an addition, given the name of its file."""
    with opened(store) as study:
        _report(study.remove_ontology(name, dry_run=dry_run), format, dry_run)


@ontology.command("show")
@store_option
@click.option("--format", type=click.Choice(["table", "csv", "json", "turtle"]), default="table", show_default=True)
def show_definitions(store: Path, format: str) -> None:
    """Show the labels, and the definitions in plain words."""
    from situgraph.explanation import listing

    with opened(store) as study:
        if format == "turtle":
            return click.echo(study.ontology().serialize(format="turtle"))
        table = study.definitions()
    return click.echo(listing(table)) if format == "table" else show(table, format)


@ontology.command()
@store_option
@table_option
def gaps(store: Path, format: str) -> None:
    """List the combinations of labels that fit no definition, by hours."""
    with opened(store) as study:
        show(study.gaps(), format)


@click.command()
@click.argument("participant")
@click.argument("time", required=False)
@store_option
@click.option("--format", type=click.Choice(["text", "json"]), default="text", show_default=True)
def explain(participant: str, time: str | None, store: Path, format: str) -> None:
    """Say why a person's context at a time, or their latest, has its class.

    Example: situgraph explain p01 2024-05-06T09:30
    """
    from situgraph.explanation import as_text

    with opened(store) as study:
        found = study.explain(participant, time)
    click.echo(as_text(found) if format == "text" else json.dumps(found, ensure_ascii=False))


def _report(outcome: "Redefinition", format: str, dry_run: bool) -> None:
    lines = [
        f"{verb}: {', '.join(names)}." for verb, names in (("New", outcome.added), ("Gone", outcome.removed)) if names
    ]
    lines += [
        f"{' and '.join(one.classes)} overlap, as for {one.example}. {one.classes[0]} wins." for one in outcome.overlaps
    ]
    lines += [*outcome.notices, *["No stored context changes its class."] * outcome.changes.empty]
    lines.append("This was a dry run." if dry_run else f"The ontology version is now {outcome.version}.")
    if len(outcome.changes) or format != "table":
        show(outcome.changes, format)
    click.echo("\n".join(lines), err=True)


COMMANDS = (ontology, explain)
