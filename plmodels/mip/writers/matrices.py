"""A program as an LP or a free MPS file.

Pyomo's writers would walk every expression a second time, and they leave the order of the columns open.
GLPK's solution files go by that order, so here w and b always come first.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from plmodels.mip.programs.program import Program, row_entries

# GLPK takes no constant in an LP file's objective, and MPS readers disagree on its sign.
_ONE = "ONE_VAR_CONSTANT"
_TERMS_A_LINE = 3  # CPLEX reads 560 characters


class Named(NamedTuple):
    program: Program
    columns: Sequence[str]
    rows: Sequence[str]
    leading: int  # how many columns must keep their place
    comments: Sequence[str]


def _terms(columns: Sequence[int], weights: Sequence[float], names: Sequence[str], power: str = "") -> str:
    terms = [f" {weight:+} {names[j]}{power}" for j, weight in zip(columns, weights, strict=True)]
    terms[_TERMS_A_LINE::_TERMS_A_LINE] = ["\n " + term for term in terms[_TERMS_A_LINE::_TERMS_A_LINE]]
    return "".join(terms)


def _sided_rows(model: Named) -> Iterator[tuple[int, str, str, float]]:
    """(row, name, sense, limit). A row with two limits comes twice, since readers disagree on ranges."""
    limits = zip(model.rows, model.program.row_lower.tolist(), model.program.row_upper.tolist(), strict=True)
    for row, (name, lower, upper) in enumerate(limits):
        sides = [("=", upper)] if lower == upper else [(">=", lower), ("<=", upper)]
        sides = [(sense, limit + 0.0) for sense, limit in sides if abs(limit) < np.inf]
        for (sense, limit), ending in zip(sides, ("", ".upper"), strict=False):
            yield row, name + ending, sense, limit


def lp_lines(model: Named) -> Iterator[str]:
    program, names = model.program, model.columns
    yield from (f"\\ {line}\n" for line in model.comments)
    idle = np.bincount(program.rows.indices, minlength=len(names)) == 0  # in no row, yet it must be declared
    listed = np.union1d(np.arange(model.leading), np.flatnonzero((program.cost != 0) | idle)).tolist()
    yield f"\nminimize\nobjective:{_terms(listed, program.cost[listed].tolist(), names)}\n"
    if program.offset:
        yield f"  {float(program.offset):+} {_ONE}\n"
    if squared := program.squares.nonzero()[0].tolist():  # SCIP refuses a spaced power
        yield f"  + [{_terms(squared, (2 * program.squares[squared]).tolist(), names, '^2')} ] / 2\n"
    yield "\nsubject to\n"
    curved = set(program.curved_rows.tolist())
    for row, name, sense, limit in _sided_rows(model):
        body = _terms(*row_entries(program.rows, row), names) or f" 0 {names[0]}"
        if row in curved:
            body += f"\n  + [{_terms(*row_entries(program.row_squares, row), names, '^2')} ]"
        yield f"{name}:{body}\n  {sense} {limit}\n"
    yield "\nbounds\n" + f" {_ONE} = 1\n" * bool(program.offset)
    for name, lower, upper in zip(names, program.lower.tolist(), program.upper.tolist(), strict=True):
        if (lower, upper) != (0, np.inf):
            yield f" {lower} <= {name} <= {upper:+}\n"
    binary = program.integer & (program.lower == 0) & (program.upper == 1)
    for section, members in (("binary", binary), ("general", program.integer & ~binary)):
        if members.any():
            yield f"\n{section}\n" + "".join(f" {names[j]}\n" for j in members.nonzero()[0])
    yield "\nend\n"


def _mps_bounds(name: str, lower: float, upper: float) -> str:
    """Both are always given: readers differ on an integer's default, and on a lone negative upper bound."""
    if lower == -np.inf and upper == np.inf:
        return f" FR BOUND {name}\n"
    low = f" MI BOUND {name}\n" if lower == -np.inf else f" LO BOUND {name} {lower}\n"
    return low + (f" PL BOUND {name}\n" if upper == np.inf else f" UP BOUND {name} {upper}\n")


def mps_lines(model: Named) -> Iterator[str]:
    program, names = model.program, model.columns
    sided = list(_sided_rows(model))
    yield from (f"* {line}\n" for line in model.comments)
    yield "NAME plmodels FREE\nROWS\n N objective\n"  # without FREE, CBC may expect fixed columns
    yield from (f" {dict(zip('=<>', 'ELG', strict=True))[sense[0]]} {name}\n" for _, name, sense, _ in sided)
    yield "COLUMNS\n"
    by_column, labels = (
        sparse.csr_array(program.rows[[row for row, *_ in sided]].T),
        [each[1] for each in sided],
    )
    for j, (name, cost, integer) in enumerate(
        zip(names, program.cost.tolist(), program.integer, strict=True)
    ):
        entries = [
            f" {name} {labels[row]} {weight}\n"
            for row, weight in zip(*row_entries(by_column, j), strict=True)
        ]
        text = f" {name} objective {cost}\n" * bool(cost or not entries) + "".join(entries)
        yield f" M{j}a 'MARKER' 'INTORG'\n{text} M{j}b 'MARKER' 'INTEND'\n" if integer else text
    yield f" {_ONE} objective {float(program.offset)}\n" * bool(program.offset) + "RHS\n"
    yield from (f" RHS {name} {limit}\n" for _, name, _, limit in sided if limit)
    yield "BOUNDS\n" + f" FX BOUND {_ONE} 1\n" * bool(program.offset)
    for name, lower, upper, integer in zip(
        names, program.lower.tolist(), program.upper.tolist(), program.integer, strict=True
    ):
        if integer or (lower, upper) != (0, np.inf):
            yield _mps_bounds(name, lower, upper)
    if program.squares.any():
        yield "QUADOBJ\n"
        yield from (
            f" {names[j]} {names[j]} {2 * program.squares[j]}\n"
            for j in program.squares.nonzero()[0].tolist()
        )
    curved = set(program.curved_rows.tolist())
    for row, name, _, _ in sided:
        if row in curved:
            yield f"QCMATRIX {name}\n"
            entries_of = zip(*row_entries(program.row_squares, row), strict=True)
            yield from (f" {names[j]} {names[j]} {weight}\n" for j, weight in entries_of)
    yield "ENDATA\n"
