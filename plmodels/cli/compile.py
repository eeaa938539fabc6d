"""plmodels compile"""

import click

from plmodels.cli.display import ticking_bar


@click.command("compile")
def command() -> None:
    """Compile the whole native engine now, so that no later fit waits for it.

    The result goes to the user's cache folder, or under NUMBA_CACHE_DIR. It may then be read-only.
    """
    from plmodels.native.ahead import compile_all

    with ticking_bar("Compiling") as progress:
        folder = compile_all(progress)
    click.echo(f"The native engine is compiled, in {folder}")
