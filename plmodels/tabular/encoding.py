"""How a table's columns become features, in a form that a saved model can apply to another table."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from typing import Any, NamedTuple, Self

import numpy as np

from plmodels.aliases import Floats
from plmodels.checks import LARGEST_VALUE, CleanNames, Numbered
from plmodels.errors import InputError, suggestion
from plmodels.tabular import limits
from plmodels.tabular.columns import gaps
from plmodels.tabular.medians import weighted_medians
from plmodels.tabular.table import Table
from plmodels.tabular.values import is_missing, respelt

MISSING = "(missing)"  # the level of a cell that has no value


class Encoded(CleanNames):
    """Names of features, with the encoding that makes them: all that is needed to line up new rows."""

    encoding: Encoding


class Feature(NamedTuple):
    column: str
    power: int = 1
    level: str | None = None
    partner: Feature | None = None  # what it is multiplied by

    @property
    def factors(self) -> tuple[Feature, ...]:
        return (self._replace(partner=None), self.partner) if self.partner else (self,)

    @property
    def parents(self) -> tuple[Feature, ...]:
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

    With `medians`, a missing number is its column's median, also in powers and products, and a missing
    category is the level `MISSING`. Each `gapped` column is followed by its indicator, which has no products.
    """

    columns: tuple[str, ...]
    levels: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    degree: int = 1
    unpowered: tuple[str, ...] = ()  # numeric columns of at most two values, whose powers would add nothing
    target: str | None = None
    interactions: bool = False
    offset: str | None = None  # the column that holds it
    medians: Mapping[str, float] | None = None  # of every numeric column; None if gaps are not filled in
    gapped: tuple[str, ...] = ()  # numeric columns that had missing values

    @classmethod
    def plain(cls, names: Iterable[str], target: str | None = None) -> Self:
        """Each column is a feature as it stands."""
        return cls(names if isinstance(names, Numbered) else tuple(names), target=target)

    @classmethod
    def learn(
        cls,
        table: Table,
        columns: Sequence[int],
        categories: Iterable[int],
        degree: int,
        target: str | None,
        interactions: bool = False,
        impute: bool = False,
    ) -> Self:
        """With `impute`, `with_medians` must follow."""
        if degree not in range(1, limits.MAX_DEGREE + 1):
            raise InputError(
                f"The degree must be a whole number from 1 to {limits.MAX_DEGREE}, not {degree}."
            )
        levels = {table.names[column]: _levels(table, column) for column in categories}
        names = tuple([table.names[column] for column in columns])
        unpowered: list[str] = []
        if degree > 1:
            values = table.numbers
            two_valued = ~((np.fmin.reduce(values) < values) & (values < np.fmax.reduce(values))).any(axis=0)
            unpowered = [table.names[j] for j in columns if two_valued[j] and table.names[j] not in levels]
        encoding = cls(names, levels, int(degree), tuple(unpowered), target, bool(interactions))
        if impute:
            numeric = [column for column in columns if table.names[column] not in levels]
            gapped = np.compress(gaps(table, numeric).any(axis=0), numeric).tolist()
            encoding = replace(encoding, medians={}, gapped=tuple([table.names[j] for j in gapped]))
        limits.check_size(f"{table.source}, once encoded,", len(table.numbers), encoding.width)
        return encoding

    def with_medians(self, table: Table, weight: Floats) -> Self:
        """With the medians of these rows. The features stay, so that all folds have the same."""
        names = [column for column in self.columns if column not in self.levels]
        medians = weighted_medians(table.numbers[:, list(map(table.column, names))], weight)
        return replace(self, medians=dict(zip(names, medians.tolist(), strict=True)))

    @property
    def imputes(self) -> bool:
        return self.medians is not None

    @property
    def is_plain(self) -> bool:
        return not (self.levels or self.degree > 1 or self.interactions or self.imputes)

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
        return first + powers + pairs * self.interactions + len(self.gapped)

    @cached_property
    def features(self) -> list[Feature]:
        features: list[Feature] = []
        indicators = {column: Feature(column, 1, MISSING) for column in self.gapped}
        for column in self.columns:
            if column in self.levels:
                features += [Feature(column, 1, level) for level in self._indicated(column)]
            else:
                features += filter(None, [Feature(column), indicators.get(column)])
        factors = (feature for feature in features if feature != indicators.get(feature.column))
        pairs = list(combinations(factors, 2)) if self.interactions else []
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
        return self.named([feature.name for feature in self.features])

    def named(self, names: Iterable[str]) -> tuple[str, ...]:
        """Some of the features' names, in the form that remembers where they come from."""
        if self.is_plain:
            return Numbered(names) if isinstance(self.columns, Numbered) else tuple(names)
        encoded = Encoded(names)
        encoded.encoding = self
        return encoded

    def select(self, names: Iterable[str]) -> list[Feature]:
        """The column, power and level behind each name."""
        return [self.features[place] for place in self.positions(names)]

    def positions(self, names: Iterable[str]) -> list[int]:
        places = {name: place for place, name in enumerate(self.feature_names)}
        try:
            return [places[name] for name in names]
        except KeyError as error:
            name = error.args[0]
            raise InputError(f"There is no feature {name!r}.{suggestion(name, places)}") from None

    def apply(self, table: Table, features: Sequence[Feature]) -> Floats:
        """Those features of a table whose columns are numeric where they should be.

        They must be complete, unless there are medians. An unknown category sets no indicator.
        """
        limits.check_size(f"{table.source}, once encoded,", len(table.numbers), len(features))
        if any(feature.partner for feature in features):
            return self._with_products(table, features)
        origins = np.array([table.column(feature.column) for feature in features], np.intp)
        X = table.numbers.take(origins, axis=1)
        if self.medians:
            np.copyto(X, [self.medians.get(feature.column, 0.0) for feature in features], where=np.isnan(X))
        powers = np.array([feature.power for feature in features], np.intp)
        with np.errstate(over="ignore"):  # the caller refuses what is not finite
            for power in range(2, powers.max(initial=1) + 1):
                X[:, powers == power] **= power
        indicators: dict[str, dict[str, int]] = {}
        for place, feature in enumerate(features):
            if feature.level is not None:
                indicators.setdefault(feature.column, {})[feature.level] = place
        for column, places in indicators.items():
            if column not in self.levels:
                X[:, places[MISSING]] = np.isnan(table.numbers[:, table.column(column)])
                continue
            X[:, list(places.values())] = 0.0
            hits = np.array([places.get(level, -1) for level in self.levels_of(table, column)], np.intp)
            X[hits >= 0, hits[hits >= 0]] = 1.0
        return X

    def refilled(self, X: Floats, names: Sequence[str], table: Table) -> Floats:
        """X, the named features of the table's rows, with these medians in place of those that it had."""
        gapped = set(self.gapped)
        affected = {
            place: feature
            for place, feature in enumerate(self.select(names))
            if any(factor.level is None and factor.column in gapped for factor in feature.factors)
        }
        X = X.copy()
        X[:, list(affected)] = self.apply(table, list(affected.values()))
        return X

    def _with_products(self, table: Table, features: Sequence[Feature]) -> Floats:
        factors = list(dict.fromkeys(factor for feature in features for factor in feature.factors))
        place = {factor: k for k, factor in enumerate(factors)}
        values = np.column_stack((self.apply(table, factors), np.ones(len(table.numbers))))
        X = values.take([place[feature.factors[0]] for feature in features], axis=1)
        with np.errstate(over="ignore"):
            X *= values[:, [place[feature.partner] if feature.partner else -1 for feature in features]]
        return X

    def levels_of(self, table: Table, name: str) -> list[str]:
        """Each row's level, in the spelling that was learnt, or its own if it is unknown."""
        labels, known = table.labels(table.column(name)), set(self.levels[name])
        spelt = respelt(labels, known) | dict.fromkeys(filter(is_missing, set(labels) - known), MISSING)
        return [spelt.get(label, label) for label in labels]

    def to_dict(self) -> dict[str, Any]:
        filling = {} if self.medians is None else {"medians": dict(self.medians), "gapped": list(self.gapped)}
        return {
            "columns": list(self.columns),
            "levels": {column: list(levels) for column, levels in self.levels.items()},
            "degree": self.degree,
            "unpowered": list(self.unpowered),
            "target": self.target,
            "interactions": self.interactions,
            "offset": self.offset,
            **filling,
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
            medians, gapped = stored.get("medians"), _texts(stored.get("gapped", []))
            if medians is not None or gapped:
                _check_medians(medians, gapped, set(columns) - levels.keys())
        except (TypeError, KeyError, AttributeError) as error:
            raise InputError(f"The saved encoding is damaged: {error}.") from None
        interactions = stored.get("interactions") is True
        encoding = cls(columns, levels, degree, unpowered, target, interactions, offset, medians, gapped)
        limits.check_size("The saved encoding", 1, encoding.width)
        return encoding


def _levels(table: Table, column: int) -> tuple[str, ...]:
    labels = set(table.labels(column))
    missing = table.missing_words(column, labels)
    return tuple(sorted({MISSING if label in missing else label for label in labels}))


def _check_medians(medians: Any, gapped: Sequence[str], numeric: set[str]) -> None:
    numbers = all(type(each) in (int, float) and abs(each) < LARGEST_VALUE for each in medians.values())
    if not numbers or medians.keys() != numeric or not numeric.issuperset(gapped):
        raise TypeError("it needs a finite median for each numeric column")


def _texts(values: Any) -> tuple[str, ...]:
    if not isinstance(values, list) or not all(isinstance(value, str) for value in values):
        raise TypeError("names must be lists of text")
    return tuple(values)
