"""`hitherto fetch-model`."""

import click

from hitherto.core.embedders import builtin


@click.command("fetch-model")
@click.argument("name", type=click.Choice(list(builtin.ALL_SOURCES)), default=builtin.BUILTIN.model, metavar="[NAME]")
def fetch_model(name: str) -> None:
    """Fetch a built-in model now, so that the server never needs Hugging Face. HF_HOME says where it is kept."""
    source = builtin.ALL_SOURCES[name]
    paths = builtin.cached(source) or builtin.fetch(source)
    builtin.load(source, paths)
    click.echo(f"{name} is ready, in {paths[1]}")


COMMANDS = [fetch_model]
