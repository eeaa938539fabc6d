"""A user's model and its data, turned into linear forms by GLPK's translator."""

import json
import re
import sys
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from plmodels.aliases import Floats
from plmodels.errors import InputError, SolverError, suggestion
from plmodels.mip import clock
from plmodels.mip.ampl.data import Table, offered, statements_for
from plmodels.mip.ampl.model import REPLACING, AmplModel
from plmodels.mip.ampl.statements import CONSTRAINT, OBJECTIVES, Statement, Word
from plmodels.mip.backends import process
from plmodels.problem import Problem

_WORKER = Path(__file__).with_name("translator_worker.py")
_MEGABYTES = 4000
_REMEMBERED = 4
START_UP = "seconds spent starting the translator"  # in a problem's memo
_COMPLAINT = re.compile(r"^(model|/dev/stdin):(\d+): (?!warning)(.*)", re.MULTILINE)
_LINEAR = " A .mod file is linear in its variables; a template may also have squares."
_HINTS = {
    "no value for": " Give it in a .dat file, or with --set.",
    "linear forms not allowed": _LINEAR,
    "has invalid type": _LINEAR,
    "CLASSES not defined": " It exists with three or more classes.",
}


class Translation(NamedTuple):
    """templates/translated.py.j2 says what the entries hold."""

    variables: dict[str, list[tuple[Any, ...]]]
    constraints: dict[str, list[tuple[Any, ...]]]
    objectives: dict[str, tuple[float, list[float], list[int]]]  # loss, penalty and terms


def _stock_variables(problem: Problem, indicators: bool) -> tuple[str, int]:
    """Their declarations and their count. GLPK numbers variables as it meets them, so a row lists them."""
    index, k = (", k in CLASSES", ", k") if problem.multiclass else ("", "")
    intercept = ("b {CLASSES}", "sum {k in CLASSES} b[k]") if problem.multiclass else ("b", "b")
    text = (
        f"var w {{j in FEATURES{index}}}; var {intercept[0]}; " + "var used {FEATURES} binary; " * indicators
    )
    text += f"minimize _stock: sum {{j in FEATURES{index}}} w[j{k}] + {intercept[1]}"
    p = len(problem.feature_names)
    return text + " + sum {j in FEATURES} used[j]" * indicators + ";", (
        p + 1
    ) * problem.scores + p * indicators


def _as_row(statement: Statement) -> str:
    """GLPK drops an objective's constant, but keeps a constraint's."""
    words = ["\n" * word.before.count("\n") + " " * bool(word.before) + word.text for word in statement.words]
    if statement.kind in OBJECTIVES:
        return "".join(["s.t.", *words[1:], " <= 0;"])
    return "".join(words).lstrip() + ";"


def _two_sided(statement: Statement) -> bool:
    return (
        statement.kind in ("var", CONSTRAINT)
        and sum(each in ("<=", ">=") for each, _ in statement.sides) == 2
    )


def _one_sided(statement: Statement, first: bool) -> Statement:
    """With only the first or only the second of two limits."""
    if not _two_sided(statement):
        return statement
    sides = statement.sides
    if statement.kind == "var":
        sides = [side for side in sides if side[0] != ("<=" if first else ">=")]
    else:
        sides = [(":", sides[0][1]), sides[1]] if first else [(":", sides[1][1]), sides[2]]
    return statement._replace(body=[word for opener, words in sides for word in (Word(opener), *words)])


def _complaint(log: str, statements: list[Statement], rows: list[str], offers: Iterable[str]) -> Exception:
    if not (match := _COMPLAINT.search(log)):
        if "memory" in log:
            return InputError(f"{statements[0].source} needs over {_MEGABYTES} MB to translate.", "model")
        return SolverError(f"GLPK's translator failed. {log.strip().rpartition(chr(10))[2]}")
    message = match[3].rstrip(".") + "." + next((hint for key, hint in _HINTS.items() if key in match[3]), "")
    if unknown := re.fullmatch(r"(\w+) not defined", match[3]):
        message += suggestion(
            unknown[1], {*offers, *(each.name for each in statements), "w", "b", "used"} - {unknown[1]}
        )
    line = int(match[2]) - 2  # the stock names take the first
    for statement, row in zip(statements, rows, strict=True):
        if match[1] == "model" and 0 <= line <= row.count("\n"):
            return InputError(f"{statement.source}, line {statement.line + line}: {message}", "model")
        line -= row.count("\n") + 1
    return InputError(f"{statements[0].source} does not fit its data: {message}", "model")


def name_and_index(label: str, position: int = 0) -> tuple[str, Any]:
    """From GLPK's name[member,member]. It cuts a label of over 255 bytes, which `position` keeps distinct."""
    name, bracket, inside = label.partition("[")
    if not bracket or not inside.endswith("]"):
        return name, f"{inside}{position}" if bracket else None
    members = [_member(text) for text in re.findall(r"'(?:[^']|'')*'|[^,]+", inside[:-1])]
    return name, tuple(members) if len(members) > 1 else members[0]


def _member(text: str) -> str | float:
    if text[0] == "'":
        return text[1:-1].replace("''", "'")
    return text if text[0].isalpha() or text[0] == "_" else json.loads(text)


def _limit(value: float) -> float | None:
    return value if abs(value) < sys.float_info.max else None


class _Answer(NamedTuple):
    columns: list[list[Any]]  # name, lower, upper, integer
    rows: list[list[Any]]  # name, lower, upper, and the span of its entries
    coefficients: list[float]
    places: list[int]
    start_up: float


class _Job(NamedTuple):
    prelude: str  # the stock names, on one line
    data: str
    x: Table | None
    names: list[str]  # that a misspelt one may have meant

    def lines(self) -> Iterator[str]:
        return chain(["data;\n", self.data], statements_for("x", self.x) if self.x else (), ["end;\n"])


def _run(job: _Job, statements: list[Statement]) -> _Answer:
    """The data goes through a pipe, so that GLPK reads it while it is still being spelt out."""
    rows, command = list(map(_as_row, statements)), [sys.executable, "-P", str(_WORKER), str(_MEGABYTES)]
    with process.workspace("GLPK's translator") as folder:
        (folder / "model").write_text("\n".join([job.prelude, *rows, "end;\n"]), encoding="utf-8")
        started = time.monotonic()
        with process.started(command, folder, job.lines()) as status:
            while (failed := status()) is None:
                clock.check()
        if failed:
            raise _complaint((folder / "log").read_text("utf-8", "replace"), statements, rows, job.names)
        elapsed, answer = time.monotonic() - started, json.loads((folder / "answer.json").read_text())
        coefficients, places = (
            np.fromfile(folder / "coefficients"),
            np.fromfile(folder / "places", np.intc) - 1,
        )
    return _Answer(
        answer["columns"], answer["rows"], coefficients.tolist(), places.tolist(), elapsed - answer["seconds"]
    )


def _run_exactly(job: _Job, statements: list[Statement]) -> _Answer:
    """GLPK merges two limits that lie within 1e-9 of each other. Where it may have, each is fetched alone."""
    answer = _run(job, statements)
    entries = answer.columns + answer.rows
    suspects = {each.name for each in filter(_two_sided, statements)}
    if any(lower == upper and name.partition("[")[0] in suspects for name, lower, upper, *_ in entries):
        halves = [_run(job, [_one_sided(each, first) for each in statements]) for first in (True, False)]
        for entry, one, other in zip(entries, *(half.columns + half.rows for half in halves), strict=True):
            entry[1:3] = max(one[1], other[1]), min(one[2], other[2])
    return answer


def _summed(forms: list[tuple[float, float, list[float], list[int]]]) -> tuple[float, list[float], list[int]]:
    """One form from several (sign, constant, coefficients, columns)."""
    total: dict[int, float] = defaultdict(float)
    for sign, _, coefficients, columns in forms:
        for coefficient, column in zip(coefficients, columns, strict=True):
            total[column] += sign * coefficient
    return sum(sign * constant for sign, constant, _, _ in forms), list(total.values()), list(total)


def _read(answer: _Answer, model: AmplModel, stock: int) -> Translation:
    variables, constraints = defaultdict(list), defaultdict(list)
    for position, (label, lower, upper, integer) in enumerate(answer.columns[stock:]):
        name, index = name_and_index(label, position)
        variables[name].append((index, _limit(lower), _limit(upper), integer))
    forms: dict[str, list[Any]] = {role: [] for role in (*filter(model.replacing, REPLACING), "terms")}
    for position, (label, lower, upper, start, end) in enumerate(answer.rows[1:]):
        name, index = name_and_index(label, position)
        kind, entries = model.declared[name].kind, (answer.coefficients[start:end], answer.places[start:end])
        if kind != CONSTRAINT:
            forms[name if name in REPLACING else "terms"].append(
                (1 if kind == "minimize" else -1, -upper, *entries)
            )
        elif (_limit(lower), _limit(upper)) != (None, None):
            constraints[name].append((index, _limit(lower), _limit(upper), *entries))
    return Translation(variables, constraints, {role: _summed(each) for role, each in forms.items()})


def translate(
    model: AmplModel, problem: Problem, own: Mapping[str, Any], reach: Floats, indicators: bool
) -> Translation:
    """`own` is the data for the model's declarations, and `reach` bounds each |w|."""
    offers = offered(problem, reach)
    wanted = {
        name: offer
        for name, offer in offers.items()
        if model.uses(name) or name in ("OBS", "FEATURES", "CLASSES")
    }
    variables, stock = _stock_variables(problem, indicators)
    prelude = "".join(f"{offer.declaration}; " for offer in wanted.values()) + variables
    values = {name: offer.value for name, offer in wanted.items()} | dict(own)
    table = values.pop("x", None)  # the memo belongs to one x
    data = "".join(line for name, value in values.items() for line in statements_for(name, value))
    key, remembered = (prelude, *map(_as_row, model.statements), data), problem.memo.get("translations", {})
    if (found := remembered.get(key)) is None:
        answer = _run_exactly(_Job(prelude, data, table, list(offers)), model.statements)
        found = _read(answer, model, stock)
        problem.memo["translations"] = dict([*remembered.items(), (key, found)][-_REMEMBERED:])
        problem.memo[START_UP] = problem.memo.get(START_UP, 0.0) + answer.start_up
    return found
