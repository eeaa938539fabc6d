"""What a user asks a model to be built from: a formulation, a template and .mod files."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Self

from plmodels.aliases import FilePath
from plmodels.errors import InputError

Models = FilePath | Sequence[FilePath] | None


def listed(given: Models) -> list[FilePath]:
    return [given] if isinstance(given, str | PathLike) else list(given or ())


def _is_mod(path: Path) -> bool:
    return path.suffix.lower() == ".mod"


@dataclass(frozen=True)
class Blueprint:
    """A `restatement` is a user's own formulation: unlike the other files, it claims to change nothing."""

    formulation: str | None = None  # a stock one
    template: Path | None = None
    models: tuple[Path, ...] = ()
    restatement: Path | None = None
    stock_penalty: bool = False  # pass over the template's block for it

    @classmethod
    def of(
        cls, formulation: FilePath | None = None, template: FilePath | None = None, model: Models = None
    ) -> Self:
        models = tuple(map(Path, listed(model)))
        for path in models:
            if path.suffix.lower() in (".j2", ".json"):
                raise InputError(
                    f"--model takes an AMPL model, and {path} is none. A template goes with --template."
                )
        if template is not None and _is_mod(Path(template)):
            raise InputError(f"{template} is an AMPL model: pass it with --model.")
        blueprint = cls(template=None if template is None else Path(template), models=models)
        return blueprint.stating(formulation)

    def stating(self, formulation: FilePath | None) -> Self:
        """The same problem in a stock formulation, or in that of a .mod or .j2 file."""
        if formulation is not None and Path(formulation).suffix.lower() in (".mod", ".j2"):
            return replace(self, formulation=None, restatement=Path(formulation))
        return replace(self, formulation=None if formulation is None else str(formulation), restatement=None)

    @property
    def custom(self) -> bool:
        """Whether a user's files may change the problem."""
        return bool(self.template or self.models)

    @property
    def all_templates(self) -> list[Path]:
        """Each extends the one before it."""
        return [path for path in (self.template, self.restatement) if path and not _is_mod(path)]

    @property
    def all_models(self) -> list[Path]:
        return [*self.models, *([self.restatement] if self.restatement and _is_mod(self.restatement) else [])]
