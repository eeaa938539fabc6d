"""The GLPK child process. It solves model.mps as task.json says, and prints its state as lines of JSON.

It is run as a script and imports nothing from plmodels, so that it starts in a few milliseconds.
"""

import ctypes
import json
import math
import signal
import time
from typing import Any

import swiglpk as glpk

_REPORT_SECONDS = 0.2
_SMALLEST_TOLERANCE = 1e-15  # GLPK aborts at 0
_SWITCHES = ("sr_heur", "fp_heur", "ps_heur", "gmi_cuts", "mir_cuts", "cov_cuts", "clq_cuts")
# The fields of glp_iocp that a user may set, and their limits.
_OPTIONS: dict[str, tuple[float, float]] = {
    **dict.fromkeys(_SWITCHES, (0, 1)),
    **{"br_tech": (1, 5), "bt_tech": (1, 4), "pp_tech": (0, 2), "msg_lev": (0, 4), "mip_gap": (0, 1)},
    **{"tol_int": (_SMALLEST_TOLERANCE, 1), "tm_lim": (0, 2**31 - 1), "out_frq": (1, 2**31 - 1)},
}
_Callback = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)


class _Parameters(ctypes.Structure):
    """The start of glp_iocp. swiglpk cannot put a Python function into cb_func, but ctypes can."""

    _fields_ = (
        *((name, ctypes.c_int) for name in ("msg_lev", "br_tech", "bt_tech")),
        *((name, ctypes.c_double) for name in ("tol_int", "tol_obj")),
        *((name, ctypes.c_int) for name in ("tm_lim", "out_frq", "out_dly")),
        ("cb_func", _Callback),
    )


def _say(**state: Any) -> None:
    print(json.dumps(state), flush=True)


def _best(problem: Any) -> list[float]:
    return [glpk.glp_mip_col_val(problem, j + 1) for j in range(glpk.glp_get_num_cols(problem))]


class _Watcher:
    """The branch-and-bound callback: hands over the start, reports progress, and stops on request."""

    def __init__(self, problem: Any, start: list[float] | None) -> None:
        self._library = ctypes.CDLL(glpk._swiglpk.__file__)
        self._problem, self._start, self._reported = problem, start, time.monotonic()
        self.bound, self.nodes, self._interrupted = glpk.glp_get_obj_val(problem), 0, False

    def attach(self, parameters: Any) -> None:
        """swiglpk's Windows wheel hides what the callback calls. The search then runs unwatched."""
        if hasattr(self._library, "glp_ios_node_bound"):
            self._library.glp_ios_node_bound.restype = ctypes.c_double
            self._callback = _Parameters.from_address(int(parameters.this)).cb_func = _Callback(self)
            signal.signal(signal.SIGINT, self._interrupt)

    def _interrupt(self, *_: Any) -> None:
        self._interrupted = True

    def __call__(self, address: int, _: int) -> None:
        library, tree = self._library, ctypes.c_void_p(address)
        reason = library.glp_ios_reason(tree)
        if reason == glpk.GLP_IHEUR and self._start is not None:
            library.glp_ios_heur_sol(tree, (ctypes.c_double * (len(self._start) + 1))(0.0, *self._start))
            self._start = None
        elif reason == glpk.GLP_ISELECT:
            self.nodes += 1
        elif reason == glpk.GLP_IBINGO:  # now, in case this process has to be ended
            _say(x=_best(self._problem))
        if reason == glpk.GLP_IBRANCH or time.monotonic() > self._reported + _REPORT_SECONDS:
            if best := library.glp_ios_best_node(tree):
                self.bound = max(self.bound, library.glp_ios_node_bound(tree, best))
            if time.monotonic() > self._reported + _REPORT_SECONDS:
                self._reported = time.monotonic()
                _say(bound=self.bound, nodes=self.nodes)
        if self._interrupted:
            library.glp_ios_terminate(tree)


def _milliseconds(deadline: float) -> int:
    return int(min(max(1000 * (deadline - time.monotonic()), 1), 2**31 - 1))


def _solve_relaxation(problem: Any, deadline: float, careful: bool) -> int:
    parameters = glpk.glp_smcp()
    glpk.glp_init_smcp(parameters)
    parameters.meth = glpk.GLP_PRIMAL if careful else glpk.GLP_DUALP
    parameters.tm_lim = _milliseconds(deadline)
    if careful:
        glpk.glp_scale_prob(problem, glpk.GLP_SF_AUTO)
    return glpk.glp_simplex(problem, parameters)


def _search_parameters(task: dict[str, Any]) -> Any:
    """None if the user's options hold one that GLPK does not take."""
    parameters = glpk.glp_iocp()
    glpk.glp_init_iocp(parameters)
    parameters.tol_int, parameters.tol_obj = 1e-9, max(task["gap"] / 2, _SMALLEST_TOLERANCE)
    if not task["careful"]:
        parameters.br_tech = glpk.GLP_BR_PCH
    for name, given in task["options"].items():
        value: Any = (
            getattr(glpk, given.upper(), given) if isinstance(given, str) else given
        )  # as in GLP_BR_MFV
        low, high = _OPTIONS.get(name, (1, 0))
        fits = type(value) in (int, type(getattr(parameters, name, 0)))
        if not (fits and low <= value <= high):
            return _say(refused=name, known=list(_OPTIONS))
        setattr(parameters, name, value)
    return parameters


def _branch_and_bound(problem: Any, parameters: Any, task: dict[str, Any], deadline: float) -> None:
    parameters.tm_lim = min(parameters.tm_lim, _milliseconds(deadline))
    watcher = _Watcher(problem, task["start"])
    watcher.attach(parameters)
    code = glpk.glp_intopt(problem, parameters)

    limits = dict.fromkeys((glpk.GLP_ETMLIM, glpk.GLP_EMIPGAP), "time_limit")
    stop = {0: "finished", glpk.GLP_ESTOP: "interrupted", **limits}.get(code, f"error {code}")
    x, bound = None, math.inf if code == 0 else watcher.bound
    if glpk.glp_mip_status(problem) in (glpk.GLP_OPT, glpk.GLP_FEAS):
        x, value = _best(problem), glpk.glp_mip_obj_val(problem)
        bound = min(bound, value - parameters.tol_obj * (1 + abs(value)))  # it prunes within that margin
    _say(stop=stop, x=x, bound=bound, nodes=watcher.nodes)


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # until the search begins, there is nothing to save
    with open("task.json") as file:
        task = json.load(file)
    deadline = time.monotonic() + task["seconds"]
    glpk.glp_term_out(glpk.GLP_ON if task["log"] else glpk.GLP_OFF)
    if (parameters := _search_parameters(task)) is None:
        return None
    problem = glpk.glp_create_prob()
    if glpk.glp_read_mps(problem, glpk.GLP_MPS_FILE, None, "model.mps"):
        return _say(stop="it could not read the model")
    code = _solve_relaxation(problem, deadline, task["careful"])
    status = glpk.glp_get_status(problem)
    if code == glpk.GLP_ETMLIM:
        return _say(stop="time_limit")
    if code == glpk.GLP_EBOUND or (code == 0 and status == glpk.GLP_NOFEAS):
        return _say(stop="finished", bound=math.inf)
    if code or status != glpk.GLP_OPT:
        return _say(stop=f"its simplex method ended with code {code} and status {status}")
    if glpk.glp_get_num_int(problem):
        _say(bound=glpk.glp_get_obj_val(problem))
        return _branch_and_bound(problem, parameters, task, deadline)
    x = [glpk.glp_get_col_prim(problem, j + 1) for j in range(glpk.glp_get_num_cols(problem))]
    return _say(stop="finished", x=x, bound=glpk.glp_get_obj_val(problem))


if __name__ == "__main__":
    main()
