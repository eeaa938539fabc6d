"""`SolverFactory("swiglpk")`: GLPK for any linear Pyomo model, with no `glpsol` and with tight tolerances."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Any

import pyomo.environ as pyo
from pyomo.opt import SolverFactory, SolverResults, SolverStatus, TerminationCondition

from plmodels.errors import SolverError
from plmodels.mip import backends
from plmodels.mip.backends.base import Task
from plmodels.mip.programs.compiler import compile_instance
from plmodels.mip.programs.outer import Tangents

_CONDITIONS = {
    "finished": TerminationCondition.optimal,
    "time_limit": TerminationCondition.maxTimeLimit,
    "interrupted": TerminationCondition.userInterrupt,
}


@SolverFactory.register("swiglpk", doc="GLPK through swiglpk, from plmodels")
class Swiglpk:
    def available(self, exception_flag: bool = False) -> bool:
        return any(info.name == "glpk" and info.available for info in backends.solvers())

    def solve(
        self,
        instance: Any,
        timelimit: float = math.inf,
        gap: float = 1e-9,
        tee: bool = False,
        options: Mapping[str, Any] | None = None,
    ) -> Any:
        """Solve, and load the best solution, if there is one, into the instance's variables."""
        program, variables, _ = compile_instance(instance)
        if not program.linear:
            raise SolverError("GLPK takes linear models only. plmodels.solve approximates squares for it.")
        task = Task(gap, timelimit, options=options or {}, log=partial(print, end="") if tee else None)
        answer = backends.pick("glpk")[1].solve(Tangents(program).linearised(program), task)
        results = SolverResults()
        results.solver.status = SolverStatus.ok if answer.stop == "finished" else SolverStatus.aborted
        infeasible = answer.bound == math.inf
        results.solver.termination_condition = (
            TerminationCondition.infeasible if infeasible else _CONDITIONS[answer.stop]
        )
        if answer.x is not None:
            for variable, value in zip(variables, answer.x.tolist(), strict=False):
                variable.set_value(value, skip_validation=True)
        if next(instance.component_data_objects(pyo.Objective, active=True)).is_minimizing():
            results.problem.lower_bound = answer.bound
        else:
            results.problem.upper_bound = -answer.bound
        return results
