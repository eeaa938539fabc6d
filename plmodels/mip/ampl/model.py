"""A user's .mod files, read as one model and checked for names that would be lost or mistaken."""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from plmodels.errors import InputError
from plmodels.formats.dat import schema
from plmodels.formats.dat.schema import Declaration
from plmodels.formats.dat.tokens import Text
from plmodels.formats.text import read_text
from plmodels.mip.ampl.data import RESERVED
from plmodels.mip.ampl.declarations import declarations
from plmodels.mip.ampl.statements import OBJECTIVES, Statement, read_model

REPLACING = ("loss", "penalty")  # objectives of these names take the place of the stock ones


class AmplModel:
    def __init__(self, paths: Iterable[Path]) -> None:
        self.statements: list[Statement] = []
        self.sections: list[Text] = []
        for path in paths:
            statements, section = read_model(read_text(path), str(path))
            if not statements:
                raise InputError(f"{path} declares nothing. Data goes in a .dat file.", "model")
            self.statements += statements
            self.sections += [section] if section else []
        self.mentions = set().union(*(statement.mentions for statement in self.statements))
        self.declared: dict[str, Statement] = {}
        for statement in self.statements:
            if statement.name and (fault := self._fault(statement)):
                raise InputError(f"{statement.place}: {fault}", "model")
            self.declared[statement.name] = statement

    def _fault(self, statement: Statement) -> str | None:
        name, kind = statement.name, statement.kind
        if name in self.declared:
            return f"{name} was already declared in {self.declared[name].place}."
        if name in RESERVED:
            return f"{name} is a stock name, which your model sees without declaring it."
        if kind == "param" and name in schema.KEPT and not (statement.computed and name in self.mentions):
            return (
                f"{name} is a stock parameter, which a .dat file or an option sets for the whole problem. "
                "Remove this declaration, or choose another name."
            )
        if kind in OBJECTIVES and name.lower() in REPLACING and name not in REPLACING:
            return f"Write {name.lower()} to replace the {name.lower()}, or another name to add a term."
        if kind == "maximize" and name in REPLACING:
            return f"The {name} is minimised. Write minimize, or another name to add a term."
        return None

    def uses(self, name: str) -> bool:
        """Whether it mentions this stock name."""
        return name in self.mentions and name not in self.declared

    def replacing(self, name: str) -> Statement | None:
        statement = self.declared.get(name)
        return statement if statement and statement.kind in OBJECTIVES else None

    @property
    def terms(self) -> list[Statement]:
        return [each for each in self.statements if each.kind in OBJECTIVES and each.name not in REPLACING]

    @cached_property
    def declarations(self) -> list[Declaration]:
        return list(declarations(self.statements))
