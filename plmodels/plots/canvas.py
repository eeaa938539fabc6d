"""A row or grid of panels that ends up in a file."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from plmodels.aliases import FilePath
from plmodels.errors import InputError
from plmodels.formats.atomic import replacing

SUFFIXES = (".png", ".svg", ".pdf")
_PANEL_INCHES = (5.0, 4.0)
_LONGEST_LABEL = 28


def check_picture_path(path: FilePath | None) -> None:
    """Refuse a name that gives no format. Call this before long work."""
    if path is not None and Path(path).suffix.lower() not in SUFFIXES:
        raise InputError(f"The picture's name must end in {', '.join(SUFFIXES)}; got {Path(path).name!r}.")


def label(name: object, longest: int = _LONGEST_LABEL) -> str:
    """A user's name as matplotlib should show it: short, on one line, and never read as mathematics."""
    text = " ".join(str(name).split())
    if len(text) > longest:
        text = f"{text[: longest // 2]}…{text[1 - longest // 2 :]}"
    return text.replace("$", r"\$")


@contextmanager
def picture(path: FilePath, width: float, height: float) -> Iterator[Any]:
    """Yield an empty figure of so many inches, and write it when the block ends."""
    check_picture_path(path)
    from matplotlib.figure import Figure

    figure = Figure((width, height), dpi=110, layout="constrained")
    yield figure
    with replacing(path) as draft:
        figure.savefig(draft, format=Path(path).suffix[1:].lower())


@contextmanager
def panels(path: FilePath, columns: int, rows: int = 1, title: str | None = None) -> Iterator[list[Any]]:
    """Yield the axes, row by row, and write the picture when the block ends."""
    with picture(path, _PANEL_INCHES[0] * columns, _PANEL_INCHES[1] * rows) as figure:
        axes = list(figure.subplots(rows, columns, squeeze=False).flat)
        for panel in axes:
            panel.spines[["top", "right"]].set_visible(False)
        if title:
            figure.suptitle(title)
        yield axes


def bars(panel: Any, names: Sequence[object], values: Sequence[float], **style: Any) -> Any:
    """Horizontal bars, the first on top."""
    drawn = panel.barh(range(len(names)), values, **style)
    panel.set_yticks(range(len(names)), [label(name) for name in names], fontsize=9)
    panel.set_ylim(max(len(names), 3) - 0.4, -0.6)
    return drawn
