"""A row or grid of panels that ends up in a file."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from plmodels.aliases import FilePath
from plmodels.errors import InputError
from plmodels.formats.atomic import replacing

SUFFIXES = (".png", ".svg", ".pdf")
_PANEL_INCHES = (5.0, 4.0)
_DATA_INCHES = (4.3, 3.1)  # of a panel, without its titles, names and legend
_PADDING_INCHES = 0.15
_LONGEST_LABEL, _LONGEST_TICK = 32, 44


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


def _make_room(figure: Any, axes: list[Any], rows: int, columns: int) -> None:
    """Grow the picture by what stands around its panels, so that long names never squeeze the data."""
    shown = [panel.get_tightbbox(for_layout_only=True) or panel.bbox for panel in axes]
    around = [np.abs(box.extents - panel.bbox.extents) for box, panel in zip(shown, axes, strict=True)]
    sides = np.reshape(around, (rows, columns, 4)) / figure.dpi  # left, bottom, right, top
    width = sides[..., 0::2].max(axis=0).sum() + columns * (_DATA_INCHES[0] + _PADDING_INCHES)
    height = sides[..., 1::2].max(axis=1).sum() + rows * (_DATA_INCHES[1] + _PADDING_INCHES)
    figure.set_size_inches(np.maximum(figure.get_size_inches(), (width, height)))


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
        _make_room(figure, axes, rows, columns)


def bars(panel: Any, names: Sequence[object], values: Sequence[float], **style: Any) -> Any:
    """Horizontal bars, the first on top."""
    drawn = panel.barh(range(len(names)), values, **style)
    panel.set_yticks(range(len(names)), [label(name, _LONGEST_TICK) for name in names], fontsize=9)
    panel.set_ylim(max(len(names), 3) - 0.4, -0.6)
    return drawn


def legend_below(panel: Any, *entries: Any, columns: int = 2) -> None:
    """A legend under the axis's label, where it can hide no data. `entries` are its lines and their names."""
    from matplotlib.transforms import offset_copy

    under = offset_copy(panel.transAxes, panel.figure, y=-0.45)
    place = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "bbox_transform": under}
    panel.legend(*entries, ncols=columns, fontsize=8, frameon=False, columnspacing=1, **place)
