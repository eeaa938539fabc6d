"""Groups, exclusions, prerequisites and costs, all as linear rows over "feature j is in"."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from plmodels.aliases import Floats, Mask
from plmodels.conflicts import find_conflict
from plmodels.errors import InputError, suggestion

# A group's status. A feature that is in no GROUP is a group of its own.
OUT, FREE, IN = -1, 0, 1
Status = NDArray[np.int64]
Indices = NDArray[np.int64]

_TOLERANCE = 1e-9  # of a row's limit, so that 0.1 + 0.2 is within 0.3


class Row(NamedTuple):
    """Σ weights × [feature is in] ≤ limit. The rows of one rule share its label."""

    label: str
    features: Sequence[int]
    weights: Sequence[float]
    limit: float


def nonzero_features(coef: Floats) -> Mask:
    return np.abs(np.atleast_2d(coef)).sum(axis=0) > 0


def bound_rows(names: Sequence[str], lower: Floats, upper: Floats) -> list[Row]:
    """A feature whose bounds exclude zero is in."""
    forced = ((lower > 0) | (upper < 0)).nonzero()[0].tolist()
    return [Row(f"the bounds on {names[j]}", [j], [-1.0], -1.0) for j in forced]


def spending_row(cost: Floats, cap: float) -> Row:
    costly = cost.nonzero()[0]
    weights = np.minimum(cost[costly], 2 * cap or 1)  # a cost far past the cap would blur the small ones
    return Row("spending_cap", costly.tolist(), weights.tolist(), cap)


class Matrix(NamedTuple):
    """Rows by their entries, in the order of the rows. Every sum of a row's weights is exact in doubles."""

    row: Indices
    column: Indices
    weight: Floats
    limit: Floats

    def sums(self, taken: Mask) -> Floats:
        """Over the entries that are taken."""
        return np.bincount(self.row, self.weight * taken, len(self.limit)).astype(float)

    def least(self, status: Status) -> Floats:
        """The least that each row can come to."""
        own = status[self.column]
        return self.sums(np.where(self.weight > 0, own == IN, own != OUT))


def _matrix(rows: Sequence[Row], column_of: Indices) -> Matrix:
    lengths, width = [len(each.features) for each in rows], len(column_of)
    row = np.repeat(np.arange(len(rows)), lengths)
    column = column_of[np.array([j for each in rows for j in each.features], np.int64)]
    weight, limit = (
        np.array([w for each in rows for w in each.weights], float),
        np.array([each.limit for each in rows], float),
    )
    grain = 2.0 ** (np.frexp(np.bincount(row, np.abs(weight), len(rows)))[1] - 50)
    places, merged = np.unique(row * width + column, return_inverse=True)
    weight = np.bincount(merged, np.round(weight / grain[row]) * grain[row], len(places)).astype(float)
    row, column = np.divmod(places[weight != 0], width)
    return Matrix(row, column, weight[weight != 0], limit + _TOLERANCE * np.abs(limit) + grain * lengths)


def _group_numbers(p: int, groups: Iterable[Sequence[int]]) -> Indices:
    """Groups that share a feature are one."""
    numbers = np.arange(p)
    for members in groups:
        joined = np.bincount(numbers[list(members)], minlength=p) > 0
        numbers[joined[numbers]] = joined.argmax()
    return np.unique(numbers, return_inverse=True)[1]


class Rules:
    """`rows` hold everything. `matrix` is the same over whole groups, which needs no rows to tie those."""

    def __init__(
        self, p: int, groups: Mapping[str, Sequence[int]], rows: Iterable[Row], cap: int | None, open: bool
    ) -> None:
        """Rules are `open` if they may be satisfied by adding features in more than one way."""
        self.group_of, self.open = _group_numbers(p, groups.values()), open
        leaders = np.unique(self.group_of, return_index=True)[1].tolist()
        self.group_count, self.rows = len(leaders), list(rows)
        if cap is not None and cap < len(leaders):
            self.rows.append(Row("max_features", leaders, [1.0] * len(leaders), cap))
        self.matrix = _matrix(self.rows, self.group_of)
        for name, members in groups.items():
            ties = [pair for ahead in pairwise(members) for pair in (ahead, ahead[::-1])]
            self.rows += [Row(f"GROUP[{name}]", pair, (1.0, -1.0), 0.0) for pair in ties]

    @property
    def restrictive(self) -> bool:
        """Whether any rule but `max_features` can stand in the way of one more group."""
        matrix, root = self.matrix, self.root
        free = True if root is None else root[matrix.column] == FREE
        limiting = {self.rows[k].label for k in np.unique(matrix.row[(matrix.weight > 0) & free]).tolist()}
        return self.open or bool(limiting - {"max_features"})

    def propagated(self, status: Status) -> Status | None:
        """With all that the rows force, one at a time; None if they cannot hold."""
        matrix, status = self.matrix, status.copy()
        while ((room := matrix.limit - matrix.least(status)) >= 0).all():
            forced = (np.abs(matrix.weight) > room[matrix.row]) & (status[matrix.column] == FREE)
            if not forced.any():
                return status
            status[matrix.column[forced]] = np.where(matrix.weight[forced] > 0, OUT, IN)
        return None

    def status_of(self, inside: Mask, outside: Mask | None = None) -> Status | None:
        """What follows for each group from some features being in, and some out."""
        status = np.full(self.group_count, FREE)
        status[self.group_of[inside]] = IN
        if outside is not None:
            if (status[self.group_of[outside]] == IN).any():
                return None
            status[self.group_of[outside]] = OUT
        return self.propagated(status)

    @cached_property
    def root(self) -> Status | None:
        return self.propagated(np.full(self.group_count, FREE))

    def closure(self, inside: Mask) -> Mask:
        """These features, and all that they bring in. If that breaks a rule, `broken` says which."""
        matrix, groups = self.matrix, np.bincount(self.group_of, inside, self.group_count) > 0
        while True:
            room = matrix.limit - matrix.least(np.where(groups, IN, FREE))
            needed = (-matrix.weight > room[matrix.row]) & ~groups[matrix.column]
            if not needed.any():
                return groups[self.group_of]
            groups[matrix.column[needed]] = True

    @cached_property
    def _by_feature(self) -> Matrix:
        return _matrix(self.rows, np.arange(len(self.group_of)))

    def _excess(self, inside: Mask) -> Mask:
        matrix = self._by_feature
        return matrix.sums(inside[matrix.column]) > matrix.limit

    def broken(self, inside: Mask) -> Row | None:
        return next((self.rows[k] for k in self._excess(inside).nonzero()[0]), None)

    def trimmed(self, inside: Mask, kept: Mask) -> Mask:
        """Without those groups that hold no `kept` feature, and that no rule needs."""
        for group in np.setdiff1d(self.group_of[inside], self.group_of[kept]):
            if not self.broken(fewer := inside & (self.group_of != group)):
                return self.trimmed(fewer, kept)
        return inside

    def _solution(self, rows: Mask) -> Mask | None:
        """Few features that satisfy some of the rows."""
        from scipy import sparse
        from scipy.optimize import Bounds, LinearConstraint, milp

        matrix, p = self._by_feature, len(self.group_of)
        size = np.maximum(np.bincount(matrix.row, np.abs(matrix.weight), len(rows)) * 1e-4, 1e-300)
        table = sparse.csr_array(
            (matrix.weight / size[matrix.row], (matrix.row, matrix.column)), (len(rows), p)
        )
        with np.errstate(over="ignore"):
            limits = np.where(rows, (matrix.limit / size).clip(-1e5, 1e5), np.inf)
        options = {"mip_rel_gap": 1.0}
        x = milp(
            np.ones(p),
            constraints=LinearConstraint(table, ub=limits),
            integrality=1,
            bounds=Bounds(0, 1),
            options=options,
        ).x
        return None if x is None else x > 0.5

    def completed(self, inside: Mask) -> Mask | None:
        """With further groups, taken one at a time where a row needs them; None if that leads nowhere."""
        matrix, status = self.matrix, self.status_of(inside)
        while status is not None:
            short = matrix.sums(status[matrix.column] == IN) > matrix.limit
            helping = matrix.column[short[matrix.row] & (matrix.weight < 0) & (status[matrix.column] == FREE)]
            if not len(helping):
                return None if short.any() else (status == IN)[self.group_of]
            status[helping[0]] = IN
            status = self.propagated(status)
        return None

    @cached_property
    def first(self) -> Mask | None:
        """Features that obey every rule, or None if there are none."""
        inside = self.closure(np.zeros(len(self.group_of), bool))
        if not self.broken(inside):
            return inside
        if self.open and (completed := self.completed(inside)) is not None:
            return completed
        return self._solution(np.ones(len(self.rows), bool)) if self.open else None

    def conflict(self) -> tuple[tuple[str, ...], str]:
        """A smallest set of rules that cannot all hold, and a note that names them."""
        labels = list(dict.fromkeys(row.label for row in self.rows))
        number = {label: k for k, label in enumerate(labels)}
        rule = np.array([number[row.label] for row in self.rows])

        def trial(chosen: list[int], _: float) -> Mask | None:
            inside = self._solution(np.isin(rule, chosen))
            return None if inside is None else np.bincount(rule, self._excess(inside)) > 0

        found = find_conflict(len(labels), trial, math.inf)
        return found.names(labels), found.note(labels, "rule")


class Stated(NamedTuple):
    """The rules that name features, as `Problem` holds them. None stands for no such rule."""

    groups: dict[str, tuple[str, ...]] | None
    at_most_one: dict[str, tuple[str, ...]] | None
    needs: tuple[tuple[str, str], ...] | None
    include: tuple[str, ...] | None

    def among(self, kept: Iterable[str]) -> Stated:
        """For a problem that has only some of the features."""
        present = set(kept)
        wanted = [*(self.include or ()), *(parent for child, parent in self.needs or () if child in present)]
        for name in (name for name in wanted if name not in present):
            raise InputError(f"{name!r} cannot be left out: INCLUDE or NEEDS asks for it.")

        def cut(sets: dict[str, tuple[str, ...]] | None) -> dict[str, tuple[str, ...]]:
            return {key: tuple(filter(present.__contains__, each)) for key, each in (sets or {}).items()}

        needs = tuple(pair for pair in self.needs or () if pair[0] in present)
        return Stated(cut(self.groups), cut(self.at_most_one), needs, self.include)

    def rows(self, place: Mapping[str, int]) -> Iterator[Row]:
        for key, members in (self.at_most_one or {}).items():
            yield Row(f"AT_MOST_ONE[{key}]", [place[name] for name in members], [1.0] * len(members), 1.0)
        for child, parent in (pair for pair in self.needs or () if pair[0] != pair[1]):
            yield Row(f"NEEDS ({child}, {parent})", (place[child], place[parent]), (1.0, -1.0), 0.0)
        for name in self.include or ():
            yield Row(f"INCLUDE {name}", [place[name]], [-1.0], -1.0)


def checked(given: Stated, names: Sequence[str]) -> Stated:
    """From what a user may pass: features by name or by position, and sets in a dict or in a list."""
    if all(each is None for each in given):
        return given
    known = set(names)

    def feature(setting: str, member: Any) -> str:
        if isinstance(member, int | np.integer) and not isinstance(member, bool) and 0 <= member < len(names):
            return names[int(member)]
        if not isinstance(member, str) or member not in known:
            raise InputError(
                f"{setting} names no feature {member!r}.{suggestion(str(member), names)}", setting
            )
        return str(member)

    def several(setting: str, value: Any, form: str) -> list[Any]:
        if isinstance(value, str) or not isinstance(value, Iterable):
            raise InputError(f"{setting} takes {form}, not {value!r}.", setting)
        return list(value)

    def sets(setting: str, value: Any) -> dict[str, tuple[str, ...]] | None:
        form = "lists of features, in a dict or in a list"
        items = value.items() if hasattr(value, "items") else enumerate(several(setting, value, form), 1)
        members = {
            str(key): [feature(setting, j) for j in several(setting, each, form)] for key, each in items
        }
        return {key: tuple(dict.fromkeys(each)) for key, each in members.items()} or None

    def pair(value: Any) -> tuple[str, str]:
        form = "pairs of (a feature, one that it needs)"
        if len(both := several("needs", value, form)) != 2:
            raise InputError(f"needs takes {form}, not {value!r}.", "needs")
        return feature("needs", both[0]), feature("needs", both[1])

    values: list[Any] = [() if each is None else each for each in given]
    groups, at_most_one, needs, include = values
    needs = needs.items() if hasattr(needs, "items") else several("needs", needs, "a list of pairs")
    include = [include] if isinstance(include, str) or not isinstance(include, Iterable) else include
    return Stated(
        sets("groups", groups),
        sets("at_most_one", at_most_one),
        tuple(dict.fromkeys(map(pair, needs))) or None,
        tuple(dict.fromkeys(feature("include", each) for each in include)) or None,
    )
