"""A recipe and a user's files to a Pyomo AbstractModel, and data to an instance of it."""

import re
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from io import StringIO
from typing import Any

import jinja2
import pyomo.environ as pyo
from pyomo.common.log import LoggingIntercept

from plmodels.conflicts import OutOfTime
from plmodels.errors import InputError, PlmodelsError, choose
from plmodels.mip.ampl.model import AmplModel
from plmodels.mip.language import jinja
from plmodels.mip.language.assembly import SOURCE_NAME, assembled
from plmodels.mip.language.blueprint import Blueprint
from plmodels.mip.language.recipe import Recipe

# Pyomo keeps process-wide state (loggers, a pause on garbage collection), so threads take turns in it.
PYOMO = threading.RLock()
# A coefficient of the feature in its first index, the same as the penalty sees it, the response, or a root
# mean square of the residuals.
MEASURES = ("w", "scaled w", "y", "residuals", "loss")
_READS_BOX = re.compile(r"\.(M|lower|upper|knot)\[")
_REPLACED = re.compile(r"Implicitly replacing the Component attribute (\S+)")


class Rendering:
    """The stock templates and a user's files, rendered for one recipe. `recipe` says what those bring."""

    def __init__(self, recipe: Recipe, blueprint: Blueprint | None = None, provisional: bool = False) -> None:
        self._provisional = provisional  # the problem, and so the recipe, is not known yet
        self.blueprint = blueprint = blueprint or Blueprint()
        self.mod = mod = AmplModel(blueprint.all_models)
        self.source = jinja.Source("", ())
        with self._blaming():
            self.blocks = self._filled_blocks()
        self._render(
            recipe._replace(
                indicators=recipe.indicators or mod.uses("used"),
                translated=bool(mod.statements),
                mod_loss=bool(mod.replacing("loss")),
                mod_penalty=bool(mod.replacing("penalty")),
                stock_penalty=blueprint.stock_penalty,
            )
        )
        found = self.recipe._replace(
            indicators=self.recipe.indicators or self.speaks_of("used"),
            own_loss=self.recipe.mod_loss or "mean_loss" in self.own,
            own_penalty=self.recipe.mod_penalty or "feature_penalty" in self.own,
            terms=bool(mod.terms or self.own_components(pyo.Objective)),
        )
        if found != self.recipe:
            self._render(found)
        self._check_objective()

    def _filled_blocks(self) -> dict[str, str]:
        """The place of each part of the model that a user's files state."""
        stated = [{name: s.place for name in jinja.BLOCKS if (s := self.mod.replacing(name))}]
        for path in self.blueprint.all_templates:
            stated.append(jinja.filled_blocks(path))
            if self.blueprint.stock_penalty:
                stated[-1].pop("penalty", None)
        blocks: dict[str, str] = {}
        for name, place in (item for each in stated for item in each.items()):
            if blocks.setdefault(name, place) != place:
                raise InputError(
                    f"{place}: The {name} part was already stated in {blocks[name]}.", "template"
                )
        return blocks

    def _render(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self.measures: dict[str, str] = {}
        settings = {**recipe._asdict(), "measured_like": self._measured_like}
        with self._blaming():
            self.source = jinja.render(self.blueprint.all_templates, settings)
            self.abstract, self.namespace, self.own = assembled(self.source, self._provisional)

    def _measured_like(self, measure: str, *variables: str) -> None:
        """A template says what its variables are measured in, so that they can be scaled."""
        self.measures |= dict.fromkeys(variables, choose("measure", measure, MEASURES))

    def _check_objective(self) -> None:
        for block, name in (("loss", "mean_loss"), ("penalty", "feature_penalty")):
            if (
                block in self.blocks
                and not self.mod.replacing(block)
                and self.abstract.component(name) is None
            ):
                raise InputError(f"{self.blocks[block]}: This block must define model.{name}.", "template")
        if "loss" in self.own_components(pyo.Objective):
            advice = "To replace the loss, define mean_loss in {% block loss %}. To add a term, rename it."
            raise InputError(f"{self.own['loss']}: {advice}", "template")
        if "penalty" in self.blocks and self.blueprint.formulation and self.recipe.own_penalty:
            message = (
                f"This states the penalty, so the {self.blueprint.formulation} formulation does not apply."
            )
            raise InputError(f"{self.blocks['penalty']}: {message}", "formulation")

    def own_components(self, *kinds: Any) -> dict[str, Any]:
        """What a user's templates declare, by name."""
        components = {name: self.abstract.component(name) for name in self.own}
        return {name: each for name, each in components.items() if each.ctype in kinds}

    def component_name(self, name: str) -> str:
        """What a name from a .mod file is called in the Pyomo model, which may have one of its own."""
        while hasattr(self.abstract, name) or name.startswith("mod_"):
            name = f"my_{name}"
            while name in self.mod.declared:
                name = f"my_{name}"
        return name

    def own_names(self, instance: Any, kind: Any) -> dict[str, Any]:
        """An instance's variables or constraints from a user's files, by the user's names."""
        names = {name: name for name in self.own} | {
            name: self.component_name(name) for name in self.mod.declared
        }
        components = {name: instance.component(inside) for name, inside in names.items()}
        return {name: each for name, each in components.items() if each is not None and each.ctype is kind}

    @property
    def name(self) -> str:
        """Of the formulation. One that a user stated goes by its file's name."""
        if self.blueprint.restatement:
            return self.blueprint.restatement.name
        if place := self.blocks.get("penalty"):
            return re.split(r"[/\\]", place.rpartition(", line ")[0])[-1]
        return self.recipe.formulation

    def speaks_of(self, *names: str) -> bool:
        """Whether a user's files mention any of these stock names."""
        lines = zip(self.source.text.split("\n"), self.source.places, strict=True)
        text = "\n".join(line for line, place in lines if place and not line.lstrip().startswith("#"))
        return any(self.mod.uses(name) or re.search(rf"\.{name}\b", text) for name in names)

    @property
    def reads_box(self) -> bool:
        """Whether the user's part needs a bound on the coefficients."""
        lines = zip(self.source.text.split("\n"), self.source.places, strict=True)
        own = (
            line
            for line, place in lines
            if (place or self.recipe.own_penalty) and not line.startswith("model.w =")
        )
        return self.mod.uses("M") or any(map(_READS_BOX.search, own))

    def _where(self, error: Exception) -> str:
        """The last line of a user's templates that led to the error."""
        if isinstance(error, jinja2.TemplateSyntaxError):
            return f"{error.filename}, line {error.lineno}"
        frames = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
        frames += [(error.filename or "", error.lineno)] if isinstance(error, SyntaxError) else []
        for filename, line in reversed(frames):
            if filename == SOURCE_NAME and line and (place := self.source.place(line)):
                return f"{place}, at `{self.source.text.split(chr(10))[line - 1].strip()}`"
            if filename in map(str, self.blueprint.all_templates):
                return f"{filename}, line {line}"
        return str(self.blueprint.all_templates[-1])

    @contextmanager
    def _blaming(self) -> Iterator[None]:
        """Turn whatever a user's template raises into one message, and keep Pyomo's own log of it quiet."""
        log = StringIO()
        try:
            with PYOMO, LoggingIntercept(log, "pyomo"):
                yield
        except PlmodelsError, MemoryError, OutOfTime:
            raise
        except Exception as error:
            if not self.blueprint.all_templates:
                raise
            cause = f"{type(error).__name__}: {' '.join(str(error).split())}"
            place = self._where(error)
            if failed := re.search(r"Constructing component '(\w+)'", log.getvalue()):
                place = place if ", line " in place else self.own.get(failed[1], place)
            raise InputError(f"{place}: {cause}", "template") from error
        # What happens within one statement, or while the instance is built, shows only in the log.
        if not self._provisional and (replaced := _REPLACED.search(log.getvalue())):
            assembled.cache_clear()
            raise InputError(
                f"{self.blueprint.all_templates[-1]}: {replaced[1]} is declared twice.", "template"
            )

    def instance(self, data: dict[str, Any]) -> Any:
        with self._blaming():
            return self.abstract.create_instance({None: data}, name="plmodels")
