"""How a table's columns become features, in a form that a saved model can apply to another table."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from typing import Any, NamedTuple, Self

import numpy as np

from plmodels.aliases import Floats
from plmodels.errors import InputError, suggestion
from plmodels.formats import limits
from plmodels.formats.tables.table import Table


class Feature(NamedTuple):
    column: str
    power: int = 1
    level: str | None = None
    partner: "Feature | None" = None  # what it is multiplied by

    @property
    def factors(self) -> tuple["Feature", ...]:
        return (self._replace(partner=None), self.partner) if self.partner else (self,)

    @property
    def parents(self) -> tuple["Feature", ...]:
        """A product's factors, or the next lower power."""
        return self.factors if self.partner else (self._replace(power=self.power - 1),) * (self.power > 1)

    @property
    def name(self) -> str:
        if self.partner:
            return "*".join(factor.name for factor in self.factors)
        if self.level is not None:
            return f"{self.column}={self.level}"
        return self.column if self.power == 1 else f"{self.column}^{self.power}"


@dataclass(frozen=True)
class Encoding:
    """The features are each column or its indicators, in order, then all squares, then all cubes, and so on.
    With `interactions` the products follow, of each pair of those first features from different columns.

    A category has an indicator for each level, except that of two levels only the second has one. Saved
    models rely on these rules and on the features' names, so neither may change.
    """

    columns: tuple[str, ...]
    levels: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    degree: int = 1
    unpowered: tuple[str, ...] = ()  # numeric columns of at most two values, whose powers would add nothing
    target: str | None = None
    interactions: bool = False
    offset: str | None = None  # the column that holds it

    @classmethod
    def plain(cls, names: Iterable[str], target: str | None = None) -> Self:
        """Each column is a feature as it stands."""
        return cls(tuple(names), target=target)

    @classmethod
    def learn(
        cls,
        table: Table,
        columns: Sequence[int],
        categories: Iterable[int],
        degree: int,
        target: str | None,
        interactions: bool = False,
    ) -> Self:
        if degree not in range(1, limits.MAX_DEGREE + 1):
            raise InputError(
                f"The degree must be a whole number from 1 to {limits.MAX_DEGREE}, not {degree}."
            )
        levels = {table.names[column]: tuple(sorted(set(table.labels(column)))) for column in categories}
        names = tuple([table.names[column] for column in columns])
        unpowered: list[str] = []
        if degree > 1:
            values = table.numbers
            two_valued = ((values == values.min(axis=0)) | (values == values.max(axis=0))).all(axis=0)
            unpowered = [table.names[j] for j in columns if two_valued[j] and table.names[j] not in levels]
        encoding = cls(names, levels, int(degree), tuple(unpowered), target, bool(interactions))
        limits.check_size(f"{table.source}, once encoded,", len(table.numbers), encoding.width)
        return encoding

    def _indicated(self, column: str) -> tuple[str, ...]:
        levels = self.levels[column]
        return levels[1:] if len(levels) == 2 else levels

    @property
    def width(self) -> int:
        numeric = len(self.columns) - len(self.levels)
        powers = (numeric - len(self.unpowered)) * (self.degree - 1)
        widths = [len(self._indicated(column)) for column in self.levels]
        first = numeric + sum(widths)
        pairs = (first**2 - numeric - sum(width**2 for width in widths)) // 2
        return first + powers + pairs * self.interactions

    @cached_property
    def features(self) -> list[Feature]:
        features = []
        for column in self.columns:
            if column in self.levels:
                features += [Feature(column, 1, level) for level in self._indicated(column)]
            else:
                features.append(Feature(column))
        pairs = list(combinations(features, 2)) if self.interactions else []
        flat = {*self.unpowered, *self.levels}
        for power in range(2, self.degree + 1):
            features += [Feature(column, power) for column in self.columns if column not in flat]
        return features + [one._replace(partner=other) for one, other in pairs if one.column != other.column]

    def factor_groups(self) -> dict[str, list[str]]:
        """The indicators of each categorical column, and their products with each other column."""
        groups: dict[str, list[str]] = {}
        for feature in self.features:
            if any(factor.level is not None for factor in feature.factors):
                groups.setdefault("*".join(each.column for each in feature.factors), []).append(feature.name)
        return {key: names for key, names in groups.items() if len(names) > 1}

    def hierarchy(self) -> list[tuple[str, str]]:
        return [(feature.name, parent.name) for feature in self.features for parent in feature.parents]

    def features_of(self, name: Any) -> list[Any]:
        """A categorical column's indicators; any other name stands for itself. Columns match in any case."""
        alike = [column for column in self.columns if column.casefold() == str(name).casefold()]
        name = alike[0] if len(alike) == 1 and isinstance(name, str) else name
        indicated = self._indicated(name) if name in self.levels else ()
        return [Feature(name, 1, level).name for level in indicated] or [name]

    @cached_property
    def feature_names(self) -> tuple[str, ...]:
        return tuple([feature.name for feature in self.features])

    def positions(self, names: Iterable[str]) -> list[int]:
        places = {name: place for place, name in enumerate(self.feature_names)}
        try:
            return [places[name] for name in names]
        except KeyError as error:
            name = error.args[0]
            raise InputError(f"There is no feature {name!r}.{suggestion(name, places)}") from None

    def apply(self, table: Table, features: Sequence[Feature]) -> Floats:
        """Those features of a table whose columns are complete, and numeric where they should be."""
        limits.check_size(f"{table.source}, once encoded,", len(table.numbers), len(features))
        if any(feature.partner for feature in features):
            return self._with_products(table, features)
        origins = np.array([table.column(feature.column) for feature in features], np.intp)
        X = table.numbers.take(origins, axis=1)
        powers = np.array([feature.power for feature in features], np.intp)
        with np.errstate(over="ignore"):  # the caller refuses what is not finite
            for power in range(2, powers.max(initial=1) + 1):
                X[:, powers == power] **= power
        indicators: dict[str, dict[str, int]] = {}
        for place, feature in enumerate(features):
            if feature.level is not None:
                indicators.setdefault(feature.column, {})[feature.level] = place
        for column, places in indicators.items():
            X[:, list(places.values())] = 0.0
            hits = np.array([places.get(level, -1) for level in self._levels_of(table, column)])
            X[hits >= 0, hits[hits >= 0]] = 1.0
        return X

    def _with_products(self, table: Table, features: Sequence[Feature]) -> Floats:
        factors = list(dict.fromkeys(factor for feature in features for factor in feature.factors))
        place = {factor: k for k, factor in enumerate(factors)}
        values = np.column_stack((self.apply(table, factors), np.ones(len(table.numbers))))
        X = values.take([place[feature.factors[0]] for feature in features], axis=1)
        with np.errstate(over="ignore"):
            X *= values[:, [place[feature.partner] if feature.partner else -1 for feature in features]]
        return X

    def _levels_of(self, table: Table, name: str) -> list[str]:
        """Each row's level, in the spelling that was learnt. An unknown one has no coefficient to use."""
        column, known = table.column(name), set(self.levels[name])
        labels = table.labels(column)
        folded = {level.casefold(): level for level in known}
        for label in dict.fromkeys(labels):
            if label not in known and (label.casefold() not in folded or len(folded) < len(known)):
                message = f"The model has not seen the category {label!r}.{suggestion(label, known)}"
                raise table.error(labels.index(label), column, message)
        return [label if label in known else folded[label.casefold()] for label in labels]

    def to_dict(self) -> dict[str, Any]:
        return {
            "columns": list(self.columns),
            "levels": {column: list(levels) for column, levels in self.levels.items()},
            "degree": self.degree,
            "unpowered": list(self.unpowered),
            "target": self.target,
            "interactions": self.interactions,
            "offset": self.offset,
        }

    @classmethod
    def from_dict(cls, stored: Any) -> Self:
        try:
            columns, unpowered = _texts(stored["columns"]), _texts(stored["unpowered"])
            levels = {column: _texts(values) for column, values in stored["levels"].items()}
            degree, target, offset = stored["degree"], stored["target"], stored.get("offset")
            sound = (
                type(degree) is int
                and 1 <= degree <= limits.MAX_DEGREE
                and all(isinstance(name, str | None) for name in (target, offset))
            )
            if not sound or not {*levels, *unpowered} <= set(columns):
                raise TypeError("its degree, target or columns are out of place")
        except (TypeError, KeyError, AttributeError) as error:
            raise InputError(f"The saved encoding is damaged: {error}.") from None
        encoding = cls(columns, levels, degree, unpowered, target, stored.get("interactions") is True, offset)
        limits.check_size("The saved encoding", 1, encoding.width)
        return encoding


def _texts(values: Any) -> tuple[str, ...]:
    if not isinstance(values, list) or not all(isinstance(value, str) for value in values):
        raise TypeError("names must be lists of text")
    return tuple(values)
