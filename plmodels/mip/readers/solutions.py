"""The solution files of CPLEX, Gurobi, SCIP, HiGHS, CBC and GLPK."""

import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from plmodels.errors import InputError
from plmodels.formats.text import read_text


class Answer(NamedTuple):
    solver: str
    values: dict[str, float] | list[float]  # by name, or by column
    objective: float
    complete: bool = True  # it lists the zeros too


class _NoSolution(Exception):
    """The file says that its solver found nothing. It carries the solver's words."""


def _figure(pattern: str, text: str) -> float:
    return float(match[1]) if (match := re.search(pattern, text, re.MULTILINE)) else math.nan


def _pairs(lines: list[str], name: int = 0) -> dict[str, float]:
    return {words[name]: float(words[name + 1]) for words in map(str.split, lines) if words}


def _cplex(text: str) -> Answer:
    root = ElementTree.fromstring(text.lstrip())
    solution = next(root.iter("CPLEXSolution"))  # of a pool, the first
    header = next(solution.iter("header")).attrib
    if header.get("primalFeasible") == "0":
        raise _NoSolution(header.get("solutionStatusString", ""))
    values = {each.attrib["name"]: float(each.attrib["value"]) for each in solution.iter("variable")}
    return Answer("cplex", values, float(header.get("objectiveValue", "nan")))


def _gurobi(text: str) -> Answer:
    lines = [line for line in text.split("\n") if not line.startswith("#")]
    return Answer("gurobi", _pairs(lines), _figure(r"^# Objective value = (\S+)", text))


def _scip(text: str) -> Answer:
    if "no solution available" in text:
        raise _NoSolution(text.partition("\n")[0])
    lines = [
        line for line in text.split("\n") if not line.startswith(("solution status:", "objective value:"))
    ]
    return Answer("scip", _pairs(lines), _figure(r"^objective value: +(\S+)", text), complete=False)


def _highs(text: str) -> Answer:
    if not (
        match := re.search(r"# Primal solution values\nFeasible\n(?:[^#\n]*\n)*# Columns (-?)(\d+).*\n", text)
    ):
        raise _NoSolution(text.split("\n")[1])
    values = _pairs(text[match.end() :].split("\n")[: int(match[2])])
    if len(values) < int(match[2]):
        raise ValueError("it is cut short")
    return Answer("highs", values, _figure(r"^Objective (\S+)", text), complete=not match[1])


def _highs_table(text: str) -> Answer:
    """Index, perhaps a status, the two bounds, the value, more, and last the name."""
    if (status := re.search(r"^Model status: (.*)", text, re.MULTILINE)) and "nfeasible" in status[1]:
        raise _NoSolution(status[1])
    rows = re.findall(
        r"^ *\d+ +(?:[A-Z]{2} +)?\S+ +\S+ +(\S+) .* (\S+)$", text.partition("\nRows")[0], re.MULTILINE
    )
    return Answer(
        "highs", {name: float(value) for value, name in rows}, _figure(r"^Objective value: (\S+)", text)
    )


def _cbc(text: str) -> Answer:
    verdict, *lines = text.replace("**", "").split("\n")
    if re.search("infeasible|unbounded|no integer solution", verdict, re.IGNORECASE):
        raise _NoSolution(verdict)
    return Answer("cbc", _pairs(lines, 1), _figure(r"objective value (\S+)", verdict), complete=False)


def _glpk(text: str) -> Answer:
    kind, _, count, status, *_, objective = next(
        line for line in text.split("\n") if line[:2] == "s "
    ).split()[1:]
    if status not in ("o", "f"):
        raise _NoSolution("no feasible solution")
    values = [float(line.split()[2 + (kind == "bas")]) for line in text.split("\n") if line[:2] == "j "]
    if len(values) != int(count):
        raise ValueError("it is cut short")
    return Answer("glpk", values, float(objective))


def _glpk_report(text: str) -> Answer:
    """A long name has its figures on the next line."""
    status = re.findall(r"^Status: +(.*)", text, re.MULTILINE)[0]
    if not re.fullmatch("(INTEGER )?(OPTIMAL|NON-OPTIMAL|FEASIBLE)", status.strip()):
        raise _NoSolution(status)
    table = text.split("Column name")[1].partition("\n\n")[0]
    rows = re.findall(r"^ *\d+ ((?:'[^'\n]*'|\S)+)\s+(?:(?:\*|B|N[LUFS]) +)?(\S+)", table, re.MULTILINE)
    return Answer(
        "glpk", {name: float(value) for name, value in rows}, _figure(r"^Objective:.* = (\S+)", text)
    )


# Each format, by how its file starts.
_FORMATS: dict[str, Callable[[str], Answer]] = {
    r"<": _cplex,
    r"Model status\n": _highs,
    r"Columns\n": _highs_table,
    r"solution status:|objective value:|no solution available": _scip,
    r".* - objective value ": _cbc,
    r"(c\b.*\n)*s (mip|bas|ipt) ": _glpk,
    r"Problem:.*\nRows:": _glpk_report,
    r"# (Solution|Objective)": _gurobi,
}


def read_solution(path: Path) -> Answer:
    text = read_text(path).lstrip()
    read = next((read for start, read in _FORMATS.items() if re.match(start, text)), None)
    if read is None:
        raise InputError(f"{path} is not a solution file of CPLEX, Gurobi, SCIP, HiGHS, CBC or GLPK.")
    try:
        answer = read(text)
    except _NoSolution as words:
        raise InputError(f"{path} holds no solution: {str(words).strip().rstrip('.')}.") from None
    except (ValueError, LookupError, StopIteration, ElementTree.ParseError) as error:
        raise InputError(f"{path} is damaged: {error or 'a part is missing'}.") from None
    if not all(
        map(math.isfinite, answer.values.values() if isinstance(answer.values, dict) else answer.values)
    ):
        raise InputError(f"{path} has values that are not finite.")
    return answer
