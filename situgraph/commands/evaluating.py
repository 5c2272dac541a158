"""The command that scores recognizers."""

from pathlib import Path
from typing import Any

import click

from situgraph import queries
from situgraph.commands.common import cluster_option, opened, show, store_option, table_option

_FOLDS_SHOWN = 5


@click.command()
@click.argument("recognizer")
@store_option
@cluster_option
@click.option("--dataset", multiple=True, help="The annotated data to use. May be repeated.")
@click.option(
    "--model", help="A recipe (paper is the published one), shipped, or a scikit-learn class by its dotted name."
)
@click.option(
    "--split",
    help=f"A .rq file, or one of {', '.join(queries.catalogue('splits'))}.  [default: leave-one-participant-out]",
)
@click.option("--folds", type=click.IntRange(2, 1000), default=5, show_default=True, help="The k of k-fold.")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@click.option("--label", "labels", multiple=True, help="Use only examples with this label. May be repeated.")
@click.option("--device", type=click.Choice(["phone", "watch"]), help="Use only this device's motion.")
@click.option(
    "--within-participants", is_flag=True, help="Let a split put a person on both sides, and say so in its name."
)
@click.option(
    "--picture", type=click.Path(path_type=Path), help="Draw the confusion matrix, or the pipeline's timelines."
)
@table_option
def evaluate(recognizer: str, store: Path, picture: Path | None, format: str, **options: Any) -> None:
    """Score a recognizer against annotations, on people it has not seen.

    RECOGNIZER may be two joined by +, to fuse them, or the word pipeline, to score the stored contexts.

    Example: situgraph evaluate inertial-activity --dataset uci-hapt --picture confusion.png
    """
    with opened(store) as study:
        result = study.evaluate(recognizer, **options)
    if format != "table":
        show(result.scores, format)
    else:
        interval = ["value", "lower", "upper"]
        show(result.scores[["task", "model", "measure", *interval]].round(3), format)
        click.echo()
        classes = result.classes.pivot_table("value", ["task", "label"], "measure", sort=False).reset_index()
        named = ["task", "label"] if classes.task.nunique() > 1 else ["label"]
        show(classes[[*named, "precision", "recall", "f1", "support"]].round(3), format)
        folds = result.folds[result.folds.measure.str.match("macro-f1|weight")]
        if 1 < folds.fold.nunique() <= _FOLDS_SHOWN or (folds.fold.nunique() == 1 and "+" in recognizer):
            click.echo()
            show(folds[["fold", "measure", *interval]].round(3), format)
    if picture:
        result.plot(picture)


COMMANDS = (evaluate,)
