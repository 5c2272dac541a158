"""The commands of the longitudinal benchmark."""

from pathlib import Path
from typing import Any

import click

from situgraph.commands.common import cluster_option, opened, show, store_option, table_option


@click.command()
@store_option
@cluster_option
@click.option(
    "--method", multiple=True, help="A method, or your class by its dotted name. May be repeated.  [default: all]"
)
@click.option(
    "--task", multiple=True, help="A task or a .rq file. May be repeated.  [default: those that the data allow]"
)
@click.option("--list", "listing", is_flag=True, help="Show the methods and the tasks.")
@click.option("--dataset", multiple=True, help="Use only this data set or cohort. May be repeated.")
@click.option("--target", help="The instrument or survey column to predict.  [default: dep_weekly]")
@click.option("--threshold", type=float, help="The lowest score that counts as positive.  [default: the usual one]")
@click.option("--seeds", type=click.IntRange(1, 100), default=3, show_default=True, help="How often to fit each fold.")
@click.option("--folds", type=click.IntRange(2, 1000), default=5, show_default=True, help="The k of k-fold.")
@click.option("--whole-record", is_flag=True, help="Use GLOBEM's _norm and _dis columns, which know later days.")
@click.option("--keep-returning", is_flag=True, help="Train also on people who are listed as returning.")
@click.option("--jobs", type=click.IntRange(1), help="Cells to compute at once.  [default: one a core, at most 4]")
@click.option("--measure", type=click.Choice(["balanced-accuracy", "accuracy", "f1", "macro-f1", "mcc", "roc-auc"]),
              default="balanced-accuracy", show_default=True)  # fmt: skip
@click.option("--picture", type=click.Path(path_type=Path), help="Draw a forest plot.")
@click.option("--format", type=click.Choice(["table", "markdown", "latex", "csv", "json"]), default="table",
              show_default=True)  # fmt: skip
def benchmark(store: Path, listing: bool, measure: str, picture: Path | None, format: str, **options: Any) -> None:
    """Compare methods that tell a survey's answer from the four weeks of behaviour before it.

    Finished cells are kept, so the same command resumes after an interruption, or prints the table again.

    Example: situgraph benchmark --method saeb --method reorder --task leave-one-dataset-out
    """
    if listing:
        return _list(format if format in ("csv", "json") else "table")
    with opened(store) as study:
        result = study.benchmark(**options)
    click.echo(result.render(format, measure))
    click.echo("\n".join(result.notes(measure)), err=True)
    if picture:
        result.plot(picture, measure)


def _list(format: str) -> None:
    import pandas as pd

    from situgraph import queries
    from situgraph.longitudinal.tasks import TASKS
    from situgraph.recognizers.behaviour.registry import METHODS, runnable

    questions = queries.catalogue("splits") | queries.catalogue("tasks")
    rows = [("method", name, what + " (needs PyTorch)" * (not runnable(name))) for name, (_, what) in METHODS.items()]
    rows += [("task", name, questions[name]) for name in TASKS]
    show(pd.DataFrame(rows, columns=["kind", "name", "what"]), format)


@click.command()
@store_option
@click.option("--participant", multiple=True, help="Only this person. May be repeated.")
@table_option
def features(store: Path, participant: tuple[str, ...], format: str) -> None:
    """Show the daily features that the benchmark reads, with a row for each person and local date.

    Example: situgraph features --participant p01 --format csv
    """
    with opened(store) as study:
        days = study.daily_features(participant)
    # As few digits as single precision holds.
    show(days.astype(dict.fromkeys(days.columns[2:], str)).astype(dict.fromkeys(days.columns[2:], float)), format)


COMMANDS = (benchmark, features)
