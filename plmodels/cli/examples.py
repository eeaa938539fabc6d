"""plmodels examples"""

from importlib.resources import files
from pathlib import Path

import click

from plmodels.cli.display import note

_SUFFIXES = (".csv", ".dat", ".md", ".mod", ".j2")


@click.command("examples")
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path), default=".")
def command(folder: Path) -> None:
    """Copy the examples into FOLDER/data and FOLDER/templates/examples, as a clone has them.

    FOLDER is the current one unless named. A file that is already there is left as it is.
    """
    from plmodels.formats.atomic import replacing

    shipped = {"data": files("plmodels.data"), "templates/examples": files("plmodels.templates") / "examples"}
    for name, origin in shipped.items():
        (folder / name).mkdir(parents=True, exist_ok=True)
        for example in sorted(origin.iterdir(), key=lambda each: each.name):
            target = folder / name / example.name
            if target.exists():
                note(f"Kept {target}, which is already there.")
            elif example.name.endswith(_SUFFIXES):
                with replacing(target) as draft:
                    draft.write_bytes(example.read_bytes())
                click.echo(target)
