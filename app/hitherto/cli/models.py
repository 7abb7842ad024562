"""`hitherto fetch-model`."""

import click

from hitherto.core.embedders import builtin


@click.command("fetch-model")
@click.argument("name", type=click.Choice(list(builtin.SOURCES)), default=builtin.BUILTIN.model, metavar="[NAME]")
def fetch_model(name: str) -> None:
    """Fetch a built-in embedder now, so that the server never needs Hugging Face. HF_HOME says where it is kept."""
    source = builtin.SOURCES[name]
    paths = builtin.cached(source) or builtin.fetch(source)
    builtin.load(paths)
    click.echo(f"{name} is ready, in {paths[1]}")


COMMANDS = [fetch_model]
