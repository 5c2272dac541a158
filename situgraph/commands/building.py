"""Commands that build the graph."""

from pathlib import Path
from typing import Any

import click

from situgraph.commands.common import STORE, cluster_option, counted, opened, store_option


@click.command()
@click.option("--store", type=STORE, help="Keep the simulated study in this new folder.")
def demo(store: Path | None) -> None:
    """Build a small simulated study, and show its timeline and a query."""
    from situgraph.demo import tour
    from situgraph.study import Study

    click.echo("All data in this demo are simulated: no real person was recorded.")
    with Study.demo(store) as study:
        click.echo(tour(study))


@click.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(path_type=Path))
@store_option
@cluster_option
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
@click.option("--speech-encoder", is_flag=True, help="Also describe speech with a pretrained encoder (an extra).")
@click.option("--ambient-sound", is_flag=True, help="Also describe sounds other than speech, for audio-activity.")
@click.option("--place", help="With --format pictures: the place that they show, as examples for video-location.")
@click.option("--replace", is_flag=True, help="Drop these people's earlier places, annotations or contexts.")
def ingest(paths: tuple[Path, ...], store: Path, **options: Any) -> None:
    """Read files, folders or zips into the graph.

    Example: situgraph ingest walk.csv --participant p01 --timezone Europe/Berlin
    """
    with opened(store, create=True) as study:
        counts = study.ingest(*paths, **options)
    click.echo(f"Stored {counted(counts)}." if counts else "Nothing new was stored.")


@click.command()
@click.argument("recognizer")
@store_option
@click.option("--dataset", multiple=True, help="Train only on this data set. May be repeated.")
@click.option("--participant", multiple=True, help="Train only on this person. May be repeated.")
@click.option("--model", help="A recipe (paper is the published one), or a scikit-learn class by its dotted name.")
def train(
    recognizer: str, store: Path, dataset: tuple[str, ...], participant: tuple[str, ...], model: str | None
) -> None:
    """Train a recognizer on annotated windows.

    Example: situgraph train inertial-activity --dataset uci-hapt
    """
    with opened(store) as study:
        training = study.train(recognizer, dataset=dataset, participants=participant, model=model)
    counts = {"examples": sum(training.examples.values()), "participants": len(training.participants)}
    click.echo(f"Trained {recognizer} ({training.recipe}): {counted(counts)}.")
    click.echo(", ".join(f"{label} {count}" for label, count in training.examples.items()))
    click.echo(f"Accuracy on held-out parts of the training data: {training.validation_accuracy:.3f}")


@click.command()
@store_option
@click.option("--cleaning/--no-cleaning", default=None, help="Turn self-cleaning on or off, for later runs too.")
def infer(store: Path, cleaning: bool | None) -> None:
    """Recognize, unify and classify whatever is new or outdated."""
    with opened(store) as study:
        counts = study.infer(cleaning=cleaning)
    click.echo(f"Inferred {counted(counts)}." if counts else "No new decisions or contexts.")


COMMANDS = (demo, ingest, train, infer)
