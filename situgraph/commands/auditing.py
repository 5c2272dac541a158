"""The command that audits a data set's privacy."""

import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from situgraph.commands.common import opened, show, store_option, table_option

if TYPE_CHECKING:
    import pandas as pd

    from situgraph.audit.results import Audit


@click.command()
@store_option
@click.option("--dataset", help="The data to audit. Needed if the store has several data sets.")
@click.option("--verdicts-only", is_flag=True, help="Leave out the seven published classifiers and the remedies.")
@click.option("--apply-to", multiple=True, help="A data set without the labels, to infer them for. May be repeated.")
@click.option("--remedy", "remedies", multiple=True, help="One more to measure, such as no-gyroscope+20hz.")
@click.option("--features", is_flag=True, help="Print each recording's published features instead of auditing.")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@table_option
def audit(store: Path, dataset: str | None, features: bool, format: str, **options: Any) -> None:
    """Find what a minute of sensor data gives away about the participants, and what would remove it.

    As csv or json, the result is the verdicts. The report and the queries named audit-... hold the rest.

    Example: situgraph audit --dataset motionsense
    """
    with opened(store) as study:
        if features:
            return show(study.recording_features(dataset), format)
        result = study.audit(dataset, on_verdicts=_verdicts if format == "table" else None, **options)
    if format != "table":
        return show(result.verdicts, format)
    _table("Whose home shows:", result.homes.drop(columns="dataset"))
    if not options["verdicts_only"]:
        _table("Accuracy of each classifier. Only by-participant holds people out:", result.classifiers())
    for heading, counts in result.contingency_tables():
        _table(heading, counts)
    _table(result.remedies_heading, result.trade_offs())
    if result.advice:
        click.echo(f"\n{_wrapped(result.advice)}")


def _verdicts(result: "Audit") -> None:
    for one in result.in_words().itertuples():
        click.echo(f"{_plain(one.attribute)}: {one.verdict}")
        click.echo(_wrapped(one.evidence, "    "))


def _table(title: str, table: "pd.DataFrame") -> None:
    if len(table):
        click.echo(f"\n{_wrapped(title)}")
        lone = "device" in table and table.device.nunique() == 1
        show((table.drop(columns="device") if lone else table).round(3), "table")


def _wrapped(words: str, indent: str = "") -> str:
    return textwrap.fill(_plain(words), 116, initial_indent=indent, subsequent_indent=indent, break_on_hyphens=False)


def _plain(name: str) -> str:
    """A user's name, without what a terminal would obey."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in name)


COMMANDS = (audit,)
