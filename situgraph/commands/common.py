"""What the commands share."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    import pandas as pd

    from situgraph.study import Study

store_option = click.option(
    "--store",
    type=click.Path(path_type=Path),
    envvar="SITUGRAPH_STORE",
    default="situgraph-store",
    show_default=True,
    show_envvar=True,
    help="The folder that holds the graph.",
)
table_option = click.option("--format", type=click.Choice(["table", "csv", "json"]), default="table", show_default=True)


def opened(store: Path, *, create: bool = False) -> "Study":
    from situgraph.study import Study

    return Study(store, create=create)


def show(frame: "pd.DataFrame", format: str) -> None:
    from situgraph.display import render

    click.echo(render(frame, format))


def counted(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {what if count != 1 else what.removesuffix('s')}" for what, count in counts.items())
