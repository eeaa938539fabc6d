"""Other programs at their defaults. Each solves a file, writes its solution, and returns the objective."""

import re
import shutil
import subprocess

import highspy
import pytest


def _run(name, *arguments):
    if not shutil.which(name):
        pytest.skip(f"{name} is not installed")
    subprocess.run([name, *arguments], check=True, capture_output=True, timeout=60)


def glpsol(path, solution, style="-w"):
    _run("glpsol", {".lp": "--lp", ".mps": "--freemps", ".mod": "-m"}[path.suffix], path, style, solution)
    return float(re.search(r"^(?:s .*|Objective:.* =) (\S+)", solution.read_text(), re.MULTILINE)[1])


def glpsol_report(path, solution):
    return glpsol(path, solution, "-o")


def cbc(path, solution):
    _run("cbc", path, "-solve", "-solution", solution)
    return float(re.match(r"Optimal.* - objective value (\S+)", solution.read_text())[1])


def highs(path, solution, style=0):
    solver = highspy.Highs()
    solver.silent()
    solver.readModel(str(path))
    solver.run()
    solver.writeSolution(str(solution), style)
    return solver.getObjectiveValue()


def highs_table(path, solution):
    return highs(path, solution, 1)


def highs_sparse(path, solution):
    return highs(path, solution, 4)


def scip(path, solution, **settings):
    solver = pytest.importorskip("pyscipopt").Model()
    solver.hideOutput()
    solver.readProblem(str(path))
    solver.setParams({"limits/time": 5, **settings})
    solver.optimize()
    solver.writeBestSol(str(solution))
    return solver.getObjVal()


def gurobi(path, solution):
    gurobipy = pytest.importorskip("gurobipy")
    with (
        gurobipy.Env(params={"OutputFlag": 0}) as environment,
        gurobipy.read(str(path), environment) as model,
    ):
        model.optimize()
        model.write(str(solution))
        return model.ObjVal


def cplex(path, solution):
    with pytest.importorskip("cplex").Cplex() as model:
        for silence in (model.set_log_stream, model.set_results_stream, model.set_warning_stream):
            silence(None)
        model.read(str(path))
        model.solve()
        model.solution.write(str(solution))
        return model.solution.get_objective_value()


def unit_of_objective(path):
    """What the file says to multiply its objective by."""
    comments = " ".join(line[2:] for line in path.read_text().splitlines() if line[:2] in ("# ", "* ", "\\ "))
    return (
        float(match[1])
        if (match := re.search(r"Multiply its objective by (\S+?)\.(?: |$)", comments))
        else 1.0
    )
