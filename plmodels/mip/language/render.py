"""Templates to Python source, source to a Pyomo AbstractModel, and data to an instance of it."""

import re
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from io import StringIO
from pathlib import Path
from typing import Any

import jinja2
import pyomo.environ as pyo
from pyomo.common.log import LoggingIntercept

from plmodels.aliases import FilePath
from plmodels.errors import InputError, PlmodelsError, choose
from plmodels.mip.language.recipe import Recipe

# Pyomo keeps process-wide state (loggers, a pause on garbage collection), so threads take turns in it.
PYOMO = threading.RLock()
# A coefficient of the feature in its first index, the response, or a root mean square of the residuals.
MEASURES = ("w", "y", "residuals")
_SOURCE_NAME = "<rendered model>"


@cache
def _stock() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.PackageLoader("plmodels.templates", "."),
        undefined=jinja2.StrictUndefined,
        extensions=["jinja2.ext.do"],
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )


def _load(template: FilePath | None) -> jinja2.Template:
    stock = _stock()
    if template is None:
        return stock.get_template("model.py.j2")
    try:
        text = Path(template).read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise InputError(
            f"Cannot read the template {template}: {getattr(error, 'strerror', error)}."
        ) from None
    beside = jinja2.FileSystemLoader(Path(template).parent)
    return stock.overlay(loader=jinja2.ChoiceLoader([stock.loader, beside])).from_string(text)  # type: ignore[list-item]


def _where(error: Exception, source: str) -> str:
    """The line at fault: by number in a template, by its text in the rendered model."""
    if isinstance(error, jinja2.TemplateSyntaxError):
        return f" (line {error.lineno})"
    lines = [
        frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == _SOURCE_NAME
    ]
    line = error.lineno if isinstance(error, SyntaxError) else lines[-1] if lines else None
    return f" at `{source.splitlines()[line - 1].strip()}`" if line and source else ""


@contextmanager
def _blaming(template: FilePath | None, source: str = "") -> Iterator[None]:
    """Turn whatever a user's template raises into one message, and keep Pyomo's own log of it quiet."""
    if template is None:
        yield
        return
    try:
        with PYOMO, LoggingIntercept(StringIO(), "pyomo"):
            yield
    except (PlmodelsError, MemoryError):
        raise
    except Exception as error:
        cause = f"{type(error).__name__}: {' '.join(str(error).split())}"
        raise InputError(
            f"The template {template} failed{_where(error, source)}. {cause}", "template"
        ) from error


@lru_cache(maxsize=64)
def _abstract_model(source: str) -> Any:
    namespace: dict[str, Any] = {"__name__": "plmodels_rendered"}
    exec(compile(source, _SOURCE_NAME, "exec"), namespace)
    return namespace.get("model")


class Rendering:
    """A stock or custom template, rendered for one recipe."""

    def __init__(self, recipe: Recipe, template: FilePath | None = None) -> None:
        self.recipe, self.template = recipe, template
        self.source = self._render()
        if not recipe.indicators and re.search(r"\.used\b", self.source):
            self.recipe = recipe._replace(indicators=True)
            self.source = self._render()
        with PYOMO, _blaming(template, self.source):
            self.abstract = _abstract_model(self.source)
        for name in self.measures if template else ():
            if len(re.findall(rf"^model\.{name} *=", self.source, re.MULTILINE)) > 1:
                message = f"The {recipe.formulation} model for this problem has a variable {name} of its own."
                raise InputError(f"{message} Give the one in {template} another name.", "template")
        if not isinstance(self.abstract, pyo.AbstractModel) or self.abstract.component("w") is None:
            raise InputError(
                f'The template {template} makes no model. Begin it with {{% extends "model.py.j2" %}}.',
                "template",
            )

    def _render(self) -> str:
        self.measures: dict[str, str] = {}
        with _blaming(self.template):
            return _load(self.template).render(self.recipe._asdict(), measured_like=self._measured_like)

    def _measured_like(self, measure: str, *variables: str) -> None:
        """A template says what its variables are measured in, so that they can be scaled."""
        self.measures |= dict.fromkeys(variables, choose("measure", measure, MEASURES))

    def instance(self, data: dict[str, Any]) -> Any:
        with PYOMO, _blaming(self.template, self.source):
            return self.abstract.create_instance({None: data}, name="plmodels")
