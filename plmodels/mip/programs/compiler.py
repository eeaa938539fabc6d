"""A Pyomo instance to a `Program`."""

from typing import Any, NamedTuple

import numpy as np
import pyomo.environ as pyo
from pyomo.core.expr import LinearExpression, NegationExpression, ProductExpression, SumExpression
from pyomo.repn import generate_standard_repn
from scipy import sparse

from plmodels.errors import InputError
from plmodels.mip import clock
from plmodels.mip.programs.program import Program

_LONG = 16  # terms


def _peeled(expression: Any, factor: float, long: list[tuple[float, Any, Any]]) -> Any:
    """The expression without its long plain sums, which go into `long` with their factors.

    Nearly all of a model's entries are in those, and Pyomo would collect them one by one.
    """
    kind = type(expression)
    if kind is LinearExpression and expression.nargs() >= _LONG:
        if set(map(type, expression.linear_coefs)) <= {float, int}:
            long.append((factor, expression.linear_coefs, expression.linear_vars))
            return expression.constant
    elif kind is SumExpression and expression.nargs() < _LONG:
        return sum(_peeled(term, factor, long) for term in expression.args)
    elif kind is NegationExpression:
        return -_peeled(expression.arg(0), -factor, long)
    elif kind is ProductExpression and isinstance(number := expression.arg(0), float | int):
        return number * _peeled(expression.arg(1), factor * number, long)
    return expression


class _Table:
    """Expressions, gathered row by row into a linear matrix and a matrix of squares."""

    def __init__(self, variables: list[Any]) -> None:
        self._column = {id(variable): position for position, variable in enumerate(variables)}
        self._linear: tuple[list[float], list[int], list[int]] = ([], [], [0])
        self._squares: tuple[list[float], list[int], list[int]] = ([], [], [0])

    def add(self, expression: Any, owner: Any, may_curve: bool) -> float:
        """Append one row, and return its constant."""
        long: list[tuple[float, Any, Any]] = []
        terms = generate_standard_repn(_peeled(expression, 1.0, long))
        squared = [first for first, second in terms.quadratic_vars if first is second]
        convex = (
            may_curve
            and len(squared) == len(terms.quadratic_vars)
            and min(terms.quadratic_coefs, default=0) >= 0
        )
        if terms.nonlinear_expr is not None or (terms.quadratic_vars and not convex):
            raise InputError(
                f"{owner.name} is not linear. A template may use linear terms, and squares of single "
                "variables on the small side of an inequality.",
                "template",
            )
        for factor, numbers, variables in long:
            self._linear[0].extend(numbers if factor == 1 else [factor * each for each in numbers])
            self._linear[1].extend(map(self._column.__getitem__, map(id, variables)))
        parts = (
            (self._linear, terms.linear_coefs, terms.linear_vars),
            (self._squares, terms.quadratic_coefs, squared),
        )
        for (values, columns, starts), coefficients, variables in parts:
            values.extend(coefficients)
            columns.extend([self._column[id(variable)] for variable in variables])
            starts.append(len(values))
        return terms.constant

    def matrices(self) -> list[sparse.csr_array]:
        shape = (len(self._linear[2]) - 1, len(self._column))
        matrices = [
            sparse.csr_array(part, shape=shape, dtype=float) for part in (self._linear, self._squares)
        ]
        matrices[0].sum_duplicates()
        matrices[0].eliminate_zeros()
        return matrices


def _limits(pairs: list[tuple[Any, Any]]) -> tuple[np.ndarray, np.ndarray]:
    lower = np.array([-np.inf if low is None else low for low, _ in pairs], dtype=float)
    upper = np.array([np.inf if high is None else high for _, high in pairs], dtype=float)
    return lower, upper


class Form(NamedTuple):
    """constant + linear·x + squares·x²"""

    constant: float
    linear: np.ndarray
    squares: np.ndarray

    def at(self, x: np.ndarray) -> float:
        return float(self.constant + self.linear @ x + self.squares @ x**2)


def compile_form(expression: Any, owner: Any, variables: list[Any]) -> Form:
    table = _Table(variables)
    constant = table.add(expression, owner, may_curve=True)
    return Form(constant, *(matrix.toarray()[0] for matrix in table.matrices()))


class Compiled(NamedTuple):
    program: Program
    variables: list[Any]  # Pyomo's, for each column
    constraints: list[Any]  # and for each row


def compile_instance(instance: Any) -> Compiled:
    variables = list(instance.component_data_objects(pyo.Var))
    objectives = list(instance.component_data_objects(pyo.Objective, active=True))
    if len(objectives) != 1 or next(instance.component_data_objects(pyo.SOSConstraint, active=True), None):
        raise InputError("A model needs exactly one objective, and no SOS constraints.", "template")
    offset, cost, squares = compile_form(
        objectives[0].expr * int(objectives[0].sense), objectives[0], variables
    )

    table, limits, constants = _Table(variables), [], []
    constraints = list(instance.component_data_objects(pyo.Constraint, active=True))
    for constraint in constraints:
        clock.check()
        low, body, high = constraint.to_bounded_expression(evaluate_bounds=True)
        constants.append(table.add(body, constraint, may_curve=low is None))
        limits.append((low, high))
    rows, row_squares = table.matrices()
    row_lower, row_upper = (side - np.array(constants) for side in _limits(limits))
    lower, upper = _limits([(v.value, v.value) if v.fixed else v.bounds for v in variables])
    integer = np.array([variable.is_integer() for variable in variables], dtype=bool)
    program = Program(offset, cost, squares, rows, row_squares, row_lower, row_upper, lower, upper, integer)
    return Compiled(program, variables, constraints)
