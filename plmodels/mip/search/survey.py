"""How much of a user's model the native engine can take: its constraints on `used` alone."""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from plmodels.aliases import Mask
from plmodels.conflicts import OutOfTime
from plmodels.control import Control
from plmodels.mip import clock
from plmodels.mip.bounds.incumbent import Point
from plmodels.mip.language.blueprint import Blueprint
from plmodels.mip.programs.model import Model
from plmodels.mip.programs.program import row_entries
from plmodels.mip.search.driver import Driver, rendered
from plmodels.objective import OwnTerms
from plmodels.problem import Problem
from plmodels.rules import Row
from plmodels.solution import Candidate

_MOVES_WITH_LAMBDA = ("lambda", "lam", "PENALISED", "M", "lower", "upper")


class Survey(NamedTuple):
    rows: tuple[Row, ...] | None  # None unless the model speaks of `used`
    owners: tuple[tuple[str, Any], ...] = ()  # each row's constraint and index
    whole: bool = False  # the rows are all that the model says
    own_objective: bool = False

    def slacks(self, inside: Mask) -> dict[str, Any]:
        found: dict[str, dict[Any, float]] = {}
        for (name, index), row in zip(self.owners, self.rows or (), strict=True):
            room = max(row.limit - float(np.dot(row.weights, inside[list(row.features)])), 0.0)
            members = found.setdefault(name, {})
            members[index] = min(room, members.get(index, np.inf))
        return {name: members.get(None, members) for name, members in found.items()}


def _adds_only_its_rows(driver: Driver, model: Model) -> bool:
    """A template is code, and may also have changed the stock parts."""
    if model.own_variables or model.rendering.blocks.keys() - {"extra"}:
        return False
    if not model.rendering.blueprint.template:
        return True
    ours, stock = (
        model.plain,
        Model(
            driver.problem, rendered(driver.problem, Blueprint(), exported=True), model.box, driver.mesh, None
        ).plain,
    )
    rows = ours.rows.shape[0] - sum(map(len, model.own_rows.values()))
    return rows == stock.rows.shape[0] and all(
        np.array_equal(getattr(ours, name), getattr(stock, name))
        for name in ("lower", "upper", "integer", "cost")
    )


def survey(problem: Problem, blueprint: Blueprint) -> Survey:
    driver = Driver(
        problem.at(problem.lam or 1.0) if problem.budget is None else problem, "highs", blueprint, Control()
    )
    stated = driver.stated
    if not stated.speaks_of("used"):
        return Survey(None, own_objective=stated.recipe.changes_objective)
    if stated.recipe.changes_objective or stated.speaks_of(*_MOVES_WITH_LAMBDA):
        return Survey((), own_objective=stated.recipe.changes_objective)
    model = driver.checker.wide_model(driver.checker.rendering, np.zeros(len(problem.feature_names)))
    plain, feature_of = model.plain, {column: j for j, column in enumerate(model.columns("used").tolist())}
    rows, owners, whole, curved = [], [], True, set(plain.curved_rows.tolist())
    for name, row in ((name, row) for name, own in model.own_rows.items() for row in own.tolist()):
        columns, weights = row_entries(plain.rows, row)
        if row in curved or not feature_of.keys() >= set(columns):
            whole = False
            continue
        for sign, limit in ((1, plain.row_upper[row]), (-1, -plain.row_lower[row])):
            if limit < np.inf:
                features = [feature_of[column] for column in columns]
                rows.append(
                    Row(model.row_label(name, row), features, [sign * each for each in weights], float(limit))
                )
                owners.append((name, model.constraints[row].index()))
    return Survey(tuple(rows), tuple(owners), whole and _adds_only_its_rows(driver, model))


def completed(
    problem: Problem, blueprint: Blueprint, candidate: Candidate, control: Control
) -> OwnTerms | None:
    with clock.limited(0.0 if candidate.stop == "interrupted" else control.remaining), suppress(OutOfTime):
        return Driver(problem, "highs", blueprint, control).checker.complete(Point.of(problem, candidate))
    return None
