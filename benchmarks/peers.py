"""The published p-binary model (4.15)–(4.17), M = 1000, on CPLEX and Gurobi: one thread, solve time only.

Under rules ε is 0, so δ itself is charged, and the rules and `max_features` are rows over δ.
"""

import time
from typing import NamedTuple

import cplex
import gurobipy
import numpy as np
from scipy import sparse

M = 1000.0
GAP = 1e-6


class Model(NamedTuple):
    """min offset + cost·z + z'Qz subject to rows·z (senses) rhs; z starts with w, then b."""

    cost: np.ndarray
    quadratic: sparse.csr_array | None
    offset: float
    rows: sparse.csr_array
    senses: str
    rhs: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    kinds: str


class Result(NamedTuple):
    peer: str
    seconds: float
    proved: bool
    objective: float  # recomputed from the peer's coefficients
    bound: float
    nodes: int


def p_binary(problem):
    X, y = problem.sample.standardized(), problem.sample.y
    (n, p), lam, gamma, epsilon = X.shape, problem.lam, problem.gamma, problem.counting_size
    design, each, none = np.column_stack((X, np.ones(n))), sparse.eye_array(p), sparse.csr_array((p, p))
    w = sparse.eye_array(p, p + 1)
    slacks = {"hinge": n, "absolute": 2 * n, "squared": 0}[problem.loss]
    blocks = [  # columns: (w, b), ξ, ξ₁, ξ₂, δ, slacks
        [w, -each, none, none, none, sparse.csr_array((p, slacks))],
        [-w, -each, None, None, None, None],
        [None, each, -each, -each, None, None],
        [None, None, -each, None, 2 * epsilon * each, None],
        [None, None, None, each, -(M - epsilon) * each, None],
    ]
    senses, rhs = "L" * 2 * p + "E" * p + "L" * 2 * p, np.repeat([0, 0, 0, epsilon, 0], p)
    if problem.ruled or problem.max_features is not None:
        rules = np.zeros((len(problem.rules.rows), p))
        for weights, row in zip(rules, problem.rules.rows, strict=True):
            weights[list(row.features)] = row.weights
        blocks.append([None, None, None, None, sparse.csr_array(rules), None])
        senses, rhs = senses + "L" * len(rules), np.append(rhs, [row.limit for row in problem.rules.rows])
    count = lam * (1 - gamma)
    cost = np.concatenate(
        (
            np.zeros(p + 1),
            np.repeat([lam * gamma, *([count / epsilon, 0, 0] if epsilon else [0, 0, count])], p),
            np.full(slacks, 1 / n),
        )
    )
    quadratic, offset = None, 0.0
    if problem.loss == "hinge":
        blocks.append([sparse.csr_array(design * y[:, None]), None, None, None, None, sparse.eye_array(n)])
        senses, rhs = senses + "G" * n, np.append(rhs, np.ones(n))
    elif problem.loss == "absolute":
        both = sparse.hstack([sparse.eye_array(n), -sparse.eye_array(n)])
        blocks.append([sparse.csr_array(design), None, None, None, None, both])
        senses, rhs = senses + "E" * n, np.append(rhs, y)
    else:
        quadratic = sparse.block_diag([design.T @ design / n, sparse.csr_array((4 * p, 4 * p))], format="csr")
        cost[: p + 1], offset = -2 * y @ design / n, y @ y / n
    if problem.ridge:
        squares = sparse.diags_array(np.repeat([problem.ridge, 0], [p, len(cost) - p]), format="csr")
        squares.eliminate_zeros()
        quadratic = squares if quadratic is None else quadratic + squares
    lower = np.repeat([-np.inf, 0], [p + 1, 4 * p + slacks])
    upper = np.repeat([np.inf, epsilon, np.inf, 1, np.inf], [2 * p + 1, p, p, p, slacks])
    kinds = "C" * (4 * p + 1) + "B" * p + "C" * slacks
    return Model(
        cost, quadratic, offset, sparse.block_array(blocks, format="csr"), senses, rhs, lower, upper, kinds
    )


def _pairs(matrix):
    spans = zip(matrix.indptr[:-1], matrix.indptr[1:], strict=True)
    return [[matrix.indices[a:b].tolist(), matrix.data[a:b].tolist()] for a, b in spans]


def _cplex(model, limit, strict):
    with cplex.Cplex() as solver:
        for mute in (
            solver.set_log_stream,
            solver.set_results_stream,
            solver.set_warning_stream,
            solver.set_error_stream,
        ):
            mute(None)
        lower, upper = np.clip([model.lower, model.upper], -cplex.infinity, cplex.infinity).tolist()
        solver.variables.add(model.cost.tolist(), lower, upper, model.kinds)
        solver.linear_constraints.add(_pairs(model.rows), model.senses, model.rhs.tolist())
        solver.objective.set_offset(model.offset)
        if model.quadratic is not None:
            solver.objective.set_quadratic(_pairs(2 * model.quadratic))
        solver.parameters.threads.set(1)
        solver.parameters.timelimit.set(limit)
        solver.parameters.mip.tolerances.mipgap.set(GAP)
        if strict:
            solver.parameters.mip.tolerances.integrality.set(1e-9)
        started = time.perf_counter()
        solver.solve()
        seconds, found = time.perf_counter() - started, solver.solution
        proved = found.get_status() in (found.status.MIP_optimal, found.status.optimal_tolerance)
        values = found.get_values() if found.is_primal_feasible() else None
        return (
            seconds,
            proved,
            values,
            found.MIP.get_best_objective(),
            found.progress.get_num_nodes_processed(),
        )


def _gurobi(model, limit, strict):
    settings = {"OutputFlag": 0, "Threads": 1, "TimeLimit": limit, "MIPGap": GAP}
    if strict:
        settings["IntFeasTol"] = 1e-9
    with gurobipy.Env(params=settings) as environment, gurobipy.Model(env=environment) as solver:
        z = solver.addMVar(len(model.cost), model.lower, model.upper, vtype=list(model.kinds))
        senses = np.array([{"L": "<", "E": "=", "G": ">"}[sense] for sense in model.senses])
        solver.addMConstr(sparse.csr_matrix(model.rows), z, senses, model.rhs)
        quadratic = None if model.quadratic is None else sparse.csr_matrix(model.quadratic)
        solver.setMObjective(quadratic, model.cost, model.offset)
        solver.update()
        started = time.perf_counter()
        solver.optimize()
        seconds, proved = time.perf_counter() - started, solver.Status == gurobipy.GRB.OPTIMAL
        return seconds, proved, z.X if solver.SolCount else None, solver.ObjBound, int(solver.NodeCount)


PEERS = {"CPLEX": _cplex, "Gurobi": _gurobi}


def run(peer, problem, limit=600.0, strict=False):
    """The peer's result, or None if the model is past its free edition's size limit.

    With default tolerances a feature can slip in free, and the "optimum" is wrong. Such a run is repeated
    with a strict integrality tolerance, and only the repeat is timed.
    """
    try:
        seconds, proved, values, bound, nodes = PEERS[peer](p_binary(problem), limit, strict)
    except (gurobipy.GurobiError, cplex.exceptions.CplexSolverError) as error:
        if "size" in str(error).lower():
            return None
        raise
    p, objective = problem.X.shape[1], np.inf
    if values is not None:
        w, sample = np.array(values[:p]), problem.sample
        if not problem.counting_size:  # what a peer leaves out may still hold noise
            w *= np.array(values[4 * p + 1 : 5 * p + 1]) > 0.5
        objective = problem.evaluate(w / sample.scale, values[p] - w / sample.scale @ sample.center)[0]
    if proved and not strict and objective > bound * (1 + 100 * GAP) + GAP:
        return run(peer, problem, limit, strict=True)
    return Result(peer, seconds, proved, objective, bound, nodes)


def fastest(problem, limit=600.0):
    """The faster peer's result. The second is stopped once it has lost."""
    best = None
    for peer in PEERS:
        result = run(peer, problem, limit if best is None else min(limit, best.seconds))
        if result and (best is None or (result.proved and result.seconds < best.seconds)):
            best = result
    return best


def check(solution, result):
    """Our proved objective must lie between the peer's bound and the true value of its coefficients."""
    assert solution.status == "optimal", solution
    assert solution.objective <= result.objective * (1 + GAP), (solution, result)
    # The peers' own absolute tolerances are 1e-6.
    assert solution.objective >= min(result.bound, result.objective) * (1 - 10 * GAP) - 2 * GAP, (
        solution,
        result,
    )
