"""The command line. Results go to standard output; progress, notices and errors to standard error."""

import logging
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from situgraph import queries
from situgraph.kg.errors import SitugraphError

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


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        log, handler = logging.getLogger("situgraph"), logging.StreamHandler(sys.stderr)
        log.setLevel(logging.INFO)
        log.addHandler(handler)
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (SitugraphError, OSError) as error:
            raise click.ClickException(str(error)) from None
        finally:
            log.removeHandler(handler)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="situgraph")
def main() -> None:
    """Turn sensor recordings into a knowledge graph of what people were doing.

    Start with: situgraph demo
    """


def _open(store: Path, *, create: bool = False) -> "Study":
    from situgraph.study import Study

    return Study(store, create=create)


def _show(frame: "pd.DataFrame", format: str) -> None:
    from situgraph.display import render

    click.echo(render(frame, format))


def _counted(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {what if count != 1 else what.removesuffix('s')}" for what, count in counts.items())


@main.command()
@click.option("--store", type=click.Path(path_type=Path), help="Keep the simulated study in this new folder.")
def demo(store: Path | None) -> None:
    """Build a small simulated study, and show its timeline and a query."""
    from situgraph.demo import tour
    from situgraph.study import Study

    click.echo("All data in this demo are simulated: no real person was recorded.")
    with Study.demo(store) as study:
        click.echo(tour(study))


@main.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(path_type=Path))
@store_option
@click.option("--format", help="Needed only where the file does not tell. A wrong name lists the known ones.")
@click.option("--dataset", help="A name for these files, by which to train on them.")
@click.option("--participant", help="Whose files these are, if they do not say.")
@click.option("--device", type=click.Choice(["phone", "watch"]), help="What recorded the motion.  [default: phone]")
@click.option("--timezone", help="The zone of times without an offset, and of participants who have none yet.")
@click.option("--start", help="When a recording without a clock began, such as 2024-05-06T09:00:00+02:00.")
@click.option("--time-unit", type=click.Choice(["s", "ms", "us", "ns"]), help="For elapsed times.  [default: s]")
@click.option("--acc-unit", help="m/s2, g or mg.  [default: m/s2]")
@click.option("--gyro-unit", help="rad/s or deg/s.  [default: rad/s]")
@click.option("--acc-sign", type=click.Choice(["android", "apple"]), default="android", show_default=True,
              help="Lying face up, z reads +1 g on Android and -1 g on Apple devices.")  # fmt: skip
@click.option("--replace", is_flag=True, help="Drop these people's earlier places, annotations or contexts.")
def ingest(paths: tuple[Path, ...], store: Path, **options: Any) -> None:
    """Read files, folders or zips into the graph.

    Example: situgraph ingest walk.csv --participant p01 --timezone Europe/Berlin
    """
    with _open(store, create=True) as study:
        counts = study.ingest(*paths, **options)
    click.echo(f"Stored {_counted(counts)}." if counts else "Nothing new: the graph already holds all of this.")


@main.command()
@click.argument("recognizer")
@store_option
@click.option("--dataset", multiple=True, help="Train only on this data set. May be repeated.")
@click.option("--participant", multiple=True, help="Train only on this person. May be repeated.")
@click.option("--model", help="The recipe; paper is the published one.")
def train(
    recognizer: str, store: Path, dataset: tuple[str, ...], participant: tuple[str, ...], model: str | None
) -> None:
    """Train a recognizer on annotated windows.

    Example: situgraph train inertial-activity --dataset uci-hapt
    """
    with _open(store) as study:
        training = study.train(recognizer, dataset=dataset, participants=participant, model=model)
    counts = {"examples": sum(training.examples.values()), "participants": len(training.participants)}
    click.echo(f"Trained {recognizer} ({training.recipe}): {_counted(counts)}.")
    click.echo(", ".join(f"{label} {count}" for label, count in training.examples.items()))


@main.command()
@store_option
def infer(store: Path) -> None:
    """Recognize, unify and classify whatever is new or outdated."""
    with _open(store) as study:
        counts = study.infer()
    click.echo(f"Inferred {_counted(counts)}." if counts else "No new decisions or contexts.")


@main.command()
@click.argument("query", required=False, metavar="NAME|FILE|TEXT")
@store_option
@table_option
@click.option("--list", "listing", is_flag=True, help="Show the named queries.")
@click.option("--participant", help="Only this person, in a query with that parameter.")
@click.option("--category", help="Only this category, in a query with that parameter.")
def query(query: str | None, store: Path, format: str, listing: bool, **parameters: str | None) -> None:
    """Ask the graph in SPARQL. CONSTRUCT and DESCRIBE print Turtle.

    Example: situgraph query contexts --category high-level --format csv
    """
    import pandas as pd

    if listing:
        return _show(pd.DataFrame(queries.catalogue().items(), columns=["name", "question"]), format)
    if query is None:
        raise click.UsageError("Give a query's name, a file or SPARQL text. --list shows the names.")
    with _open(store) as study:
        result = study.query(query, local_times=True, **{k: v for k, v in parameters.items() if v is not None})
    if isinstance(result, pd.DataFrame):
        return _show(result, format)
    click.echo(str(result).lower() if isinstance(result, bool) else result.serialize(format="turtle"))


@main.command()
@store_option
@click.option("--format", type=click.Choice(["nquads", "trig", "turtle", "jsonld"]),
              help="[default: by the file's ending, else nquads]")  # fmt: skip
@click.option("-o", "--output", type=click.Path(path_type=Path), help="[default: standard output]")
def export(store: Path, format: str | None, output: Path | None) -> None:
    """Write the whole graph as RDF. Ingesting it into an empty store gives the same graph."""
    with _open(store) as study:
        study.export(output or sys.stdout.buffer, format=format)


@main.command()
@store_option
@table_option
def validate(store: Path, format: str) -> None:
    """Check the whole graph against the SHACL shapes."""
    with _open(store) as study:
        violations = study.validate()
    if len(violations) or format != "table":
        _show(violations, format)
    else:
        click.echo("The graph conforms to the shapes.")
    if len(violations):
        raise click.ClickException(f"The graph breaks the shapes in {len(violations)} places.")
