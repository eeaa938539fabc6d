"""A user's model and its data, turned into linear forms by GLPK's translator."""

import json
import re
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from plmodels.aliases import Floats
from plmodels.errors import InputError, SolverError, suggestion
from plmodels.mip.ampl.data import offered, statements_for
from plmodels.mip.ampl.model import REPLACING, AmplModel
from plmodels.mip.ampl.statements import CONSTRAINT, OBJECTIVES, Statement, Word
from plmodels.mip.backends import process
from plmodels.problem import Problem

_WORKER = Path(__file__).with_name("translator_worker.py")
_MEGABYTES = 4000
_REMEMBERED = 4
START_UP = "seconds spent starting the translator"  # in a problem's memo
_COMPLAINT = re.compile(r"^(model|data):(\d+): (?!warning)(.*)", re.MULTILINE)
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
    """Their declarations and their number. GLPK numbers variables as it meets them, so one row lists them all."""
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


def members_of(names: list[str]) -> Iterator[tuple[str, Any]]:
    """(name, index) from GLPK's name[member,member]. It cuts those over 255 bytes, which then get a number."""
    for position, full in enumerate(names):
        name, bracket, inside = full.partition("[")
        if not bracket or not inside.endswith("]"):
            yield name, f"{inside}{position}" if bracket else None
            continue
        members = [_member(text) for text in re.findall(r"'(?:[^']|'')*'|[^,]+", inside[:-1])]
        yield name, tuple(members) if len(members) > 1 else members[0]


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


def _run(folder: Path, prelude: str, statements: list[Statement], offers: Iterable[str]) -> _Answer:
    rows = list(map(_as_row, statements))
    (folder / "model").write_text("\n".join([prelude, *rows, "end;\n"]), encoding="utf-8")
    started, command = time.monotonic(), [sys.executable, "-P", str(_WORKER), str(_MEGABYTES)]
    run = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True)
    if run.returncode:
        raise _complaint((run.stdout + run.stderr).decode(errors="replace"), statements, rows, offers)
    elapsed, answer = time.monotonic() - started, json.loads((folder / "answer.json").read_text())
    entries = (
        np.fromfile(folder / "coefficients").tolist(),
        (np.fromfile(folder / "places", np.intc) - 1).tolist(),
    )
    return _Answer(answer["columns"], answer["rows"], *entries, elapsed - answer["seconds"])


def _run_exactly(folder: Path, prelude: str, model: AmplModel, offers: Iterable[str]) -> _Answer:
    """GLPK merges two limits that lie within 1e-9 of each other. Where it may have, each is fetched alone."""
    answer = _run(folder, prelude, model.statements, offers)
    entries, suspects = (
        answer.columns + answer.rows,
        {each.name for each in filter(_two_sided, model.statements)},
    )
    if any(lower == upper and name.partition("[")[0] in suspects for name, lower, upper, *_ in entries):
        halves = [
            _run(folder, prelude, [_one_sided(each, first) for each in model.statements], offers)
            for first in (True, False)
        ]
        for entry, one, other in zip(entries, *(half.columns + half.rows for half in halves), strict=True):
            entry[1:3] = max(one[1], other[1]), min(one[2], other[2])
    return answer


def _read(answer: _Answer, model: AmplModel, stock: int) -> Translation:
    _, _, coefficients, places, _ = answer
    result = Translation(defaultdict(list), defaultdict(list), {})
    for (name, index), (_, lower, upper, integer) in zip(
        members_of([column[0] for column in answer.columns[stock:]]),
        answer.columns[stock:],
        strict=True,
    ):
        result.variables[name].append((index, _limit(lower), _limit(upper), integer))
    result.objectives["terms"] = (0.0, [], [])
    rows = answer.rows[1:]
    for (name, index), (_, lower, upper, start, end) in zip(
        members_of([row[0] for row in rows]), rows, strict=True
    ):
        kind, form = model.declared[name].kind, (coefficients[start:end], places[start:end])
        if kind != CONSTRAINT:
            role, sign = name if name in REPLACING else "terms", 1 if kind == "minimize" else -1
            constant, weights, columns = result.objectives.get(role, (0.0, [], []))
            weights += [sign * each for each in form[0]]
            columns += form[1]
            result.objectives[role] = (constant - sign * upper, weights, columns)
        elif (_limit(lower), _limit(upper)) != (None, None):
            result.constraints[name].append((index, _limit(lower), _limit(upper), *form))
    for name in filter(model.replacing, REPLACING):
        result.objectives.setdefault(name, (0.0, [], []))
    return result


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
        with process.workspace("GLPK's translator") as folder:
            with (folder / "data").open("w", encoding="utf-8") as file:
                file.writelines(["data;\n", data, *(statements_for("x", table) if table else ()), "end;\n"])
            answer = _run_exactly(folder, prelude, model, offers)
        found = _read(answer, model, stock)
        problem.memo["translations"] = dict([*remembered.items(), (key, found)][-_REMEMBERED:])
        problem.memo[START_UP] = problem.memo.get(START_UP, 0.0) + answer.start_up
    return found
