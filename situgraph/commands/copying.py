"""Commands that copy a whole store."""

from pathlib import Path

import click

from situgraph.commands.common import opened, store_option


@click.command()
@click.argument("folder", type=click.Path(path_type=Path))
@store_option
def backup(folder: Path, store: Path | str) -> None:
    """Copy the whole store into a new folder, which is best on another disk."""
    with opened(store) as study:
        study.backup(folder)
    click.echo(f"Saved a backup in {folder}.")


@click.command()
@click.argument("backup", type=click.Path(path_type=Path))
@store_option
def restore(backup: Path, store: Path | str) -> None:
    """Make a store from a backup. Give --store a new folder or an empty server."""
    from situgraph.study import Study

    Study.restore(backup, store).close()
    click.echo(f"Restored {backup}.")


COMMANDS = (backup, restore)
