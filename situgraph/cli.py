"""The command line. Results go to standard output; progress, notices and errors to standard error."""

import atexit
import gc
import logging
import sys
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

import click

from situgraph import commands
from situgraph.kg.errors import SitugraphError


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


def run() -> None:
    """The program. Left alone, Python spends a fifth of a short command searching the libraries for garbage."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    main()


for module in iter_modules(commands.__path__, f"{commands.__name__}."):
    for command in getattr(import_module(module.name), "COMMANDS", ()):
        main.add_command(command)
