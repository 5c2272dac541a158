"""Commands that run the live service and feed it."""

import signal
from pathlib import Path
from threading import Event
from typing import Any

import click

from situgraph.commands.building import ingest
from situgraph.commands.common import counted, opened, store_option

_POSITIVE = click.FloatRange(0, min_open=True)


@click.command()
@store_option
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 takes any free one.")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--allow-host", "allow_hosts", multiple=True, help="A name by which it is reached. May be repeated.")
@click.option("--timezone", help="The zone of new participants whose packets name none.")
@click.option("--patience", "patience_s", type=_POSITIVE, default=30, show_default=True,
              help="Seconds of silence after which subscribers are told that a context has ended.")  # fmt: skip
@click.option("--query-timeout", "query_timeout_s", type=_POSITIVE, default=30, show_default=True, help="In seconds.")
@click.option(
    "--query-bytes", type=click.IntRange(1), default=50_000_000, show_default=True, help="The largest answer."
)
@click.option("--speech-encoder", is_flag=True, help="As for ingest.")
@click.option("--ambient-sound", is_flag=True, help="As for ingest.")
def serve(store: Path | str, **settings: Any) -> None:
    """Take packets, notify subscribers, answer SPARQL and show a live page, until Ctrl-C.

    Other commands keep working on the store meanwhile.
    """
    from situgraph.live.service import Service, Settings

    if not isinstance(store, Path):
        raise click.ClickException("Only a store in a folder can be served.")
    stop = Event()
    with Service(store, Settings(**settings)) as service:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stop.set())
        click.echo(f"Page:          {service.url}/#{service.token}")
        click.echo(f"SPARQL:        {service.url}/sparql")
        click.echo(f"Token:         {service.token}")
        click.echo(f"Sending token: {service.sending_token}")
        while not stop.wait(1):
            pass
        signal.signal(signal.SIGINT, signal.SIG_DFL)


@click.command(params=[one for one in ingest.params if one.name != "replace"])
@click.option("--speed", type=_POSITIVE, help="1 is real time.  [default: as fast as it goes]")
def replay(paths: tuple[Path, ...], store: Path, **options: Any) -> None:
    """Stream recordings through the service. The contexts are those that ingest and infer give.

    Example: situgraph replay walk.csv --participant p01 --speed 10
    """
    with opened(store, create=True) as study:
        click.echo(f"Replayed {counted({'packets': study.replay(*paths, **options)})}.")


COMMANDS = (serve, replay)
