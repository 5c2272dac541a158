"""What the commands share."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    import pandas as pd

    from situgraph.study import Study


class _Store(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Path | str:
        # A path would lose one of a URL's slashes.
        return str(value) if str(value).lower().startswith(("http://", "https://")) else Path(value)


STORE = _Store()
STORE.name = "folder|url"
store_option = click.option(
    "--store",
    type=STORE,
    envvar="SITUGRAPH_STORE",
    default="situgraph-store",
    show_default=True,
    show_envvar=True,
    help="The folder or the SPARQL server that holds the graph.",
)
table_option = click.option("--format", type=click.Choice(["table", "csv", "json"]), default="table", show_default=True)


def _connect(context: click.Context, _: click.Parameter, address: str | None) -> None:
    if address:
        from situgraph.cluster import on_cluster

        context.with_resource(on_cluster(address))


cluster_option = click.option(
    "--cluster",
    metavar="ADDRESS",
    envvar="SITUGRAPH_CLUSTER",
    show_envvar=True,
    expose_value=False,
    callback=_connect,
    help="A Dask scheduler to compute on, such as tcp://head:8786.",
)


def opened(store: Path | str, *, create: bool = False) -> "Study":
    from situgraph.study import Study

    return Study(store, create=create)


def show(frame: "pd.DataFrame", format: str) -> None:
    from situgraph.display import render

    click.echo(render(frame, format))


def counted(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {what if count != 1 else what.removesuffix('s')}" for what, count in counts.items())
