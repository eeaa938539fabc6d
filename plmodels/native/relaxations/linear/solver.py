"""The relaxation for piecewise-linear losses: a weighted lasso, solved by column generation on a tableau.

With several classes a feature's coefficients are a sum of *atoms*, the corners of its norm's unit ball
among vectors that sum to zero. Each (feature, atom) is one variable, so every problem is the same lasso.
With one score a row there is one atom, the number 1. The intercept is one more feature, the last.
"""

from typing import NamedTuple

import numpy as np

from plmodels.native.jit import HUGE, add_multiple, copy, dot, fill, kernel, shortlist
from plmodels.native.penalty import Penalty, below
from plmodels.native.reference import by_reference
from plmodels.native.relaxations import state
from plmodels.native.relaxations.audit import sum_error
from plmodels.native.relaxations.linear import sampling, tableau
from plmodels.native.relaxations.linear.data import LinearData, add_scores, cell
from plmodels.native.relaxations.linear.sampling import Sample
from plmodels.native.relaxations.linear.tableau import Tableau
from plmodels.native.relaxations.state import FAILED, NEGATIVE, POSITIVE, UNFINISHED, Basis, Fit

_BATCH = 24  # variables admitted at a time: fewer need more pricing, and more widen every pivot
_MOST_AT_BOUNDS = 2000  # slots for variables that rest at a bound, which are not limited by the rows
_DRIFT = 1000.0  # times the rounding level: a larger dual error means that the tableau has decayed
_OVERSHOOT = 1.3  # the loss gives way as a slope rises, so aim past what is needed
_GENTLE_STAGES = 6  # if so many gentler slopes have not reached the goal, the true ones are quicker
_SPECK = 1e-3  # of the rounding level: a smaller multiplier is zero, which proofs on exact dependences need
_LARGEST_DUALITY_GAP = 1e-7  # the perturbation explains a hundredth of this
# An idle variable is dropped if its reduced cost is within this share of its slopes; nearer ones soon return.
_IDLE, _ANY_IDLE = 0.9, 2.0
_LOOSENESS_POWER = 0.2  # small, as the tableau shows only the start of the way to zero
_MOST_CELLS = 1 << 28  # in a tableau: a pivot on so many takes a fifth of a second
_FEWEST_PIVOTS, _FEWEST_STAGES = 20, 8  # before a pause, if they take no longer than `state.GRACE`
_FAITHFUL = 1e-12  # of the objective: a sample's model that is off by less is exact
_STEPS_A_SAMPLE = 0.05  # for each term, so that a solve fails after a thousand samples that lead nowhere
_NO_VARIABLE = -1

# What the tableau's minimum is worth. From _VALID on, its multipliers give a bound.
_NO_MINIMUM, _RESTARTED, _CLOSER, _VALID, _EXACT = range(5)


@by_reference
class Linear(NamedTuple):
    data: LinearData
    tab: Tableau
    sample: Sample
    basis: Basis
    fit: Fit
    constant: np.ndarray  # each feature is charged constant + up·v for v > 0, constant + down·v for v < 0
    up: np.ndarray
    down: np.ndarray
    reach: np.ndarray  # (2, features): no better solution has a larger positive, or negative, coefficient
    dual: np.ndarray  # one multiplier for each row of the problem
    rates: np.ndarray  # (2, features): by them, the most that the loss falls as a feature rises, and falls
    by_class: np.ndarray  # scratch: one feature's gradient
    slot_of: np.ndarray  # scratch: 1 + the slot of each variable, all zero between calls
    entering: np.ndarray
    violation: np.ndarray


def new(data: LinearData) -> Linear:
    features, (atoms, classes), rows = len(data.columns), data.atoms.shape, len(data.target)
    bounded = bool(data.lower.max() > -HUGE or data.upper.min() < HUGE)
    forced = int(np.count_nonzero((data.lower > 0) | (data.upper < 0)))
    rank = min(rows, features * max(classes - 1, 1))  # no more variables can be basic
    slots = min(features * atoms, rank + 2 * _BATCH + forced + bounded * _MOST_AT_BOUNDS)
    drawn = sampling.most_rows(data, slots)
    slots = min(slots, max(_MOST_CELLS // ((drawn or rows) + slots), forced + 2 * _BATCH))
    tab = tableau.new_tableau(drawn or rows, slots, bounded, drawn > 0)
    if not drawn:
        tab.up[:rows], tab.down[:rows] = data.up, data.down
    sample = sampling.new_sample(data, tab)
    constant, up, down = np.zeros((3, features))
    scratch = (
        sample.dual,
        np.zeros((2, features)),
        np.zeros(classes),
        np.zeros(features * atoms, np.int32),
    )
    waiting = (np.zeros(_BATCH, np.int64), np.zeros(_BATCH))
    reach = np.array([data.upper, -data.lower])
    return Linear(
        data,
        tab,
        sample,
        tab.basis,
        state.new_fit(features - 1),
        constant,
        up,
        down,
        reach,
        *scratch,
        *waiting,
    )


def tightening_work(lp: Linear) -> float:
    """About three solves a feature, each of as many pivots as there are variables in use."""
    p, (slots, width) = len(lp.fit.value), lp.basis.table.shape
    a_variable = min(p, slots) * width + lp.tab.sampled * sampling.WORK_A_SOLVE * len(lp.dual)
    return 3.0 * p * min(p, slots) * a_variable if len(lp.by_class) == 1 else np.inf


@kernel
def steep(lp: Linear, j: int) -> float:
    """A slope that no gradient of the loss can match, so it keeps feature j at zero."""
    return 2.0 * lp.data.atoms.shape[1] * lp.data.size[j]


@kernel
def restrict(lp: Linear, j: int, penalty: Penalty, low: float, high: float) -> None:
    """Charge feature j the chord of its penalty over magnitudes from low to high."""
    positive, negative = lp.reach[POSITIVE, j], lp.reach[NEGATIVE, j]
    if low > 0.0:
        positive = negative = max(positive, negative)
    right = below(penalty, j, low, min(high, max(positive, low)), 0.0)
    left = right if positive == negative else below(penalty, j, low, min(high, max(negative, low)), 0.0)
    cap = steep(lp, j) if lp.data.lower[j] <= 0.0 <= lp.data.upper[j] else HUGE
    up, down = min(right.tail, cap), -min(left.tail, cap)
    if up != lp.up[j] or down != lp.down[j]:
        lp.fit.state.solved = False
    lp.constant[j], lp.up[j], lp.down[j] = right.constant, up, down


@kernel
def tilt(lp: Linear, j: int, sign: float, slope: float) -> None:
    lp.constant[j], lp.fit.state.solved = 0.0, False
    lp.up[j], lp.down[j] = (slope, -steep(lp, j)) if sign > 0 else (steep(lp, j), -slope)


@kernel
def charged(lp: Linear, j: int) -> float:
    value = lp.fit.value[j]
    return lp.constant[j] + value * (lp.up[j] if value > 0 else lp.down[j])


@kernel
def steepest(lp: Linear, j: int) -> float:
    return max(lp.up[j], -lp.down[j])


@kernel
def _feature(lp: Linear, slot: int) -> int:
    atoms = len(lp.data.atoms)
    return lp.tab.variable[slot] if atoms == 1 else lp.tab.variable[slot] // atoms


@kernel
def _add_column(data: LinearData, variable: int, target: np.ndarray) -> None:
    j, atom = divmod(variable, len(data.atoms))
    n = data.columns.shape[1]
    for k in range(data.atoms.shape[1]):
        add_multiple(target[k * n :], data.atoms[atom, k], data.columns[j], n)


@kernel
def _admit(lp: Linear, variable: int) -> None:
    tab, j, slot = lp.tab, variable // len(lp.data.atoms), lp.basis.used.rows
    fill(lp.basis.table[slot], 0.0, tab.state.rows)
    if not tab.sampled:
        _add_column(lp.data, variable, lp.basis.table[slot])
    for term in tab.nonbasic[: slot * tab.sampled]:  # a new sample follows, and makes the other entries
        if term < tab.state.rows:
            k, i = divmod(tab.case[term], lp.data.columns.shape[1])
            lp.basis.table[slot, term] = cell(lp.data, variable, k, i)
    tableau.add_variable(tab, variable, lp.data.lower[j], lp.data.upper[j])
    tab.up[tab.state.rows + slot], tab.down[tab.state.rows + slot] = lp.up[j], lp.down[j]
    lp.fit.state.work += 0.5 * (slot + 4) * lp.basis.used.width


@kernel
def _start_afresh(lp: Linear) -> None:
    """Rebuild the tableau from the data, at the feasible point nearest to zero."""
    tab, data = lp.tab, lp.data
    tableau.empty(tab, data.perturbed)
    for j in range(len(data.columns) if tab.bounded else 0):
        start = min(max(0.0, data.lower[j]), data.upper[j])
        if start != 0.0:
            _admit(lp, j)
            add_multiple(tab.value, start, lp.basis.table[lp.basis.used.rows - 1], lp.basis.used.width)
    for row in range(tab.state.rows):
        tableau.place(tab, row, 1.0 if tab.value[row] > 0 else -1.0)
    for c in range(lp.basis.used.rows):
        tab.reduced_cost[c] = dot(lp.basis.table[c], tab.slope, lp.basis.used.width)


@kernel
def _primal(lp: Linear) -> float:
    """The objective under the slopes now in the tableau, without constants."""
    tab = lp.tab
    total = dot(tab.slope, tab.value, lp.basis.used.width)
    for term in range(tab.state.rows, tab.state.rows + lp.basis.used.rows if tab.bounded else 0):
        if tab.side[term] == 0:
            total += tab.value[term] * (tab.up[term] if tab.value[term] > 0 else tab.down[term])
    return total


@kernel
def _raise_slopes(lp: Linear, need: float) -> bool:
    """Bring the tableau's slopes towards the true ones, far enough to gain `need`. True if they all arrive.

    A bound proved under gentler slopes holds for the true ones, and takes fewer pivots.
    """
    tab, gain = lp.tab, 0.0
    for slot in range(lp.basis.used.rows):
        term, j = tab.state.rows + slot, _feature(lp, slot)
        if tab.side[term] != 0:
            true = lp.up[j] if tab.side[term] > 0 else lp.down[j]
            gain += max((true - tab.slope[term]) * tab.value[term], 0.0)
    held_back = max(0.0, 1.0 - _OVERSHOOT * max(need, 0.0) / gain) if gain > 0 else 0.0
    for slot in range(lp.basis.used.rows):
        term, j = tab.state.rows + slot, _feature(lp, slot)
        up, down = lp.up[j], lp.down[j]
        if up != tab.up[term] or down != tab.down[term]:
            up -= held_back * max(up - tab.up[term], 0.0) * (tab.side[term] > 0)
            down -= held_back * min(down - tab.down[term], 0.0) * (tab.side[term] < 0)
            tableau.set_slopes(tab, term, up, down)
    return held_back == 0.0


@kernel
def _class_gradients(lp: Linear, j: int) -> None:
    n = lp.data.columns.shape[1]
    for k in range(len(lp.by_class)):
        lp.by_class[k] = dot(lp.data.columns[j], lp.dual[k * n :], n)


@kernel
def _atom_gradient(lp: Linear, atom: int) -> float:
    total = 0.0
    for k in range(len(lp.by_class)):
        total += lp.data.atoms[atom, k] * lp.by_class[k]
    return total


@kernel
def descent_rate(lp: Linear, j: int) -> float:
    """How fast the loss falls as feature j leaves zero, by the latest multipliers."""
    _class_gradients(lp, j)
    strongest = 0.0
    for atom in range(len(lp.data.atoms)):
        gradient = _atom_gradient(lp, atom)
        strongest = max(strongest, -gradient * (lp.data.upper[j] > 0), gradient * (lp.data.lower[j] < 0))
    lp.fit.state.work += len(lp.dual) + 50
    return strongest


@kernel
def _slot_optimality(tab: Tableau, term: int, gradient: float) -> tuple[float, float]:
    """(how far a working variable is from optimal, its share of the dual value)."""
    value = tab.value[term]
    if tab.side[term] != 0:
        error = abs(gradient + tab.slope[term])
        return error, -error * abs(value)
    right, left = tableau.one_sided_slopes(tab, term)
    error = max(-(gradient + right), gradient + left, 0.0)
    return error, value * (gradient + (tab.up[term] if value > 0 else tab.down[term])) - error * abs(value)


@kernel
def _price(lp: Linear) -> tuple[float, int]:
    """Check the tableau's multipliers against the original data, for every variable.

    Returns the dual value (FAILED if the tableau has decayed), and how many variables must enter first.
    """
    tab, data, atoms = lp.tab, lp.data, len(lp.data.atoms)
    tolerance, priced = tableau.rounding_level(tab), 0
    if not tab.sampled:
        tableau.multipliers(tab, _SPECK * tolerance, lp.dual, len(lp.dual))
    for c in range(lp.basis.used.rows):
        lp.slot_of[tab.variable[c]] = c + 1
    bound, worst, count = -dot(lp.dual, data.target, len(lp.dual)), 0.0, 0
    for j in range(len(data.columns)):
        cap = steep(lp, j)
        if lp.up[j] >= cap and lp.down[j] <= -cap and atoms == 1 and lp.slot_of[j] == 0:
            lp.rates[POSITIVE, j] = lp.rates[NEGATIVE, j] = 0.6 * cap  # more than any can be
            continue
        _class_gradients(lp, j)
        priced += 1
        right = lp.up[j] if data.upper[j] > 0 else HUGE
        left = lp.down[j] if data.lower[j] < 0 else -HUGE
        best, largest, rise, fall = _NO_VARIABLE, 2.0 * tolerance, -HUGE, -HUGE
        for atom in range(atoms):
            gradient, slot = _atom_gradient(lp, atom), lp.slot_of[j * atoms + atom] - 1
            rise, fall = max(rise, -gradient), max(fall, gradient)
            if slot >= 0:
                error, share = _slot_optimality(tab, tab.state.rows + slot, gradient)
                worst, bound = max(worst, error), bound + share
            elif max(-(gradient + right), gradient + left) > largest:
                best, largest = j * atoms + atom, max(-(gradient + right), gradient + left)
        lp.rates[POSITIVE, j], lp.rates[NEGATIVE, j] = rise, fall
        if best != _NO_VARIABLE:
            count = shortlist(lp.entering, lp.violation, count, _BATCH, best, largest)
    for slot in range(lp.basis.used.rows):
        lp.slot_of[tab.variable[slot]] = 0
    lp.fit.state.work += (
        priced * ((1 + 2 * tab.sampled) * len(lp.dual) + 5 * data.atoms.size + 30)
        + 20 * len(data.columns)
        + 3000
    )
    return (bound if worst <= _DRIFT * tolerance else FAILED), count


@kernel
def _drop_idle(lp: Linear, margin: float) -> None:
    """Drop nonbasic variables at zero whose reduced cost is within `margin` times their slopes."""
    tab = lp.tab
    for c in range(lp.basis.used.rows - 1, -1, -1):
        term = tab.nonbasic[c]
        if term >= tab.state.rows and tab.value[term] == 0.0:
            right, left = tableau.one_sided_slopes(tab, term)
            if margin * left - (margin > 1) < -tab.reduced_cost[c] < margin * right + (margin > 1):
                tableau.drop_variable(tab, c)


@kernel
def _publish(lp: Linear) -> None:
    tab, fit, table = lp.tab, lp.fit, lp.basis.table
    state.clear(fit)
    for slot in range(lp.basis.used.rows):
        term, j = tab.state.rows + slot, _feature(lp, slot)
        value = tab.value[term]
        if value != 0.0 and j < len(fit.value):
            # A coefficient that the nonbasic rows pin loosely is cheap to lose, however large it is.
            looseness = 1e-12
            for c in range(lp.basis.used.rows):
                looseness += table[c, term] ** 2 * (tab.nonbasic[c] < tab.state.rows)
            state.note(
                fit,
                j,
                value if len(lp.by_class) == 1 else abs(value),
                abs(value) / looseness**_LOOSENESS_POWER,
            )
    fit.state.loss = dot(tab.slope, tab.value, tab.state.rows)


@kernel
def _review(lp: Linear, unbounded: bool) -> int:
    """Hold the minimum of a sample's model against all the rows, and leave its multipliers in `dual`."""
    tab, sample, multipliers = lp.tab, lp.sample, lp.sample.by_term
    if not unbounded:
        speck = _SPECK * tableau.rounding_level(tab)
        tableau.multipliers(tab, speck, multipliers, tab.state.rows + lp.basis.used.rows)
        valid = sampling.take_multipliers(sample, tab, lp.data, multipliers)
        excess = sampling.excess(sample, tab, lp.data)
        if valid and excess <= _FAITHFUL * abs(_primal(lp)):
            return _EXACT
        if not sampling.went_too_far(sample, tab, multipliers, excess):
            return _VALID if valid else _CLOSER
    return _RESTARTED if sampling.step_back(sample, tab, lp.data, unbounded) else _NO_MINIMUM


@kernel
def _minimize(lp: Linear, goal: float) -> float:
    """The minimum without constants, or a bound of at least `goal`."""
    run, tab, sample, stages = lp.fit.state, lp.tab, lp.sample, 0
    allowance = 1000 + 50 * len(tab.value)  # pivots: a healthy solve needs a small share of them
    if tab.sampled and tab.state.origin != sample.state.origin:
        sampling.redraw(sample, tab, lp.data, False)
    sample.state.entering += run.steps == 0
    while run.steps < allowance:
        run.work, sample.state.work = run.work + sample.state.work, 0.0
        if stages > 0 and run.work > run.deadline + state.GRACE:
            return UNFINISHED
        gentle = stages < _GENTLE_STAGES * (1 + 3 * tab.sampled)  # each takes several samples
        exact = _raise_slopes(lp, goal + 1e-8 - _primal(lp) if gentle else HUGE)
        stages += 1
        cost = (lp.basis.used.rows + 8) * (lp.basis.used.width + 50)
        fewest = min(_FEWEST_PIVOTS, 1 + state.GRACE / cost)
        most = int(min(max(run.deadline - run.work, 0.0) / cost + fewest, allowance - run.steps))
        pivots = tableau.descend(tab, most)
        run.work += (max(pivots, lp.basis.used.rows * (pivots < 0)) + 0.5) * cost
        run.steps += pivots + 1
        if pivots == most:
            return UNFINISHED if run.steps < allowance else FAILED
        unbounded = pivots == tableau.UNBOUNDED
        if not (unbounded or exact) and _primal(lp) < goal:
            continue
        worth = _review(lp, unbounded) if tab.sampled else (_NO_MINIMUM if unbounded else _EXACT)
        if worth == _NO_MINIMUM:
            return FAILED
        count = 0
        if worth >= _VALID or (worth == _CLOSER and sample.state.entering > 0):
            slots = len(lp.basis.table)
            crowded = lp.basis.used.rows + _BATCH > slots and slots < len(lp.slot_of)
            _drop_idle(lp, _ANY_IDLE if crowded else _IDLE)
            bound, count = _price(lp)
            if bound == FAILED or (count > 0 and lp.basis.used.rows == len(lp.basis.table)):
                return FAILED
            sample.state.entering = count
            if count == 0 and ((worth == _EXACT and exact) or (worth >= _VALID and bound >= goal)):
                run.solved, tab.state.origin = exact and worth == _EXACT, tableau.NO_SAMPLE
                if tab.sampled and worth == _EXACT:
                    sampling.move_origin(sample, tab)
                agree = abs(bound - _primal(lp)) <= _LARGEST_DUALITY_GAP * (1.0 + abs(bound))
                return bound if agree else FAILED
        for place in range(min(count, len(lp.basis.table) - lp.basis.used.rows)):
            _admit(lp, lp.entering[place])
        if tab.sampled:
            run.steps += int(_STEPS_A_SAMPLE * len(tab.value)) * (count == 0)
            if worth != _RESTARTED:
                sampling.redraw(sample, tab, lp.data, True)
        if run.work > run.deadline and stages > _FEWEST_STAGES:
            return UNFINISHED
    return FAILED


@kernel
def optimize(lp: Linear, cutoff: float, patient: bool) -> float:
    """The minimum, unless it passes `cutoff` first. If patient, trouble gets a fresh start."""
    run, constant = lp.fit.state, 0.0
    for j in range(len(lp.constant)):
        constant += lp.constant[j]
    run.constant = constant
    if run.solved:
        return run.dual + constant
    for attempt in range(1 + patient):
        if attempt > 0 or lp.basis.used.width == 0:
            _start_afresh(lp)
        run.dual = _minimize(lp, cutoff - constant)
        run.steps *= run.dual == UNFINISHED
        if run.dual != FAILED:
            break
        run.solved = False
    if run.dual + constant < cutoff:
        _publish(lp)
    else:
        run.solved = False  # so that a later call, with a higher cutoff, publishes
    return run.dual if run.dual <= UNFINISHED else run.dual + constant


@kernel
def extract(lp: Linear, coef: np.ndarray, size: np.ndarray, scratch: np.ndarray) -> float:
    """Write the basis's solution, free of the perturbed targets and of drift.

    Returns the most that its loss can be in the user's units.
    """
    tab, data, slots = lp.tab, lp.data, lp.basis.used.rows
    errors, values = lp.sample.errors, scratch
    copy(values, tab.value[tab.state.rows :], slots)
    for c in range(slots):
        if tab.nonbasic[c] < tab.state.rows:
            case = tab.case[tab.nonbasic[c]]
            k, i = divmod(case, data.columns.shape[1])
            error = -data.target[case]
            for slot in range(slots):
                error += tab.value[tab.state.rows + slot] * cell(data, tab.variable[slot], k, i)
            add_multiple(values, -error, lp.basis.table[c, tab.state.rows :], slots)
    noise = data.grain[len(data.grain) - 1]
    for slot in range(slots):
        snapped = values[slot] if abs(values[slot]) > 1e-13 or tab.side[tab.state.rows + slot] == 0 else 0.0
        values[slot] = min(max(snapped, tab.lower[slot]), tab.upper[slot])
        noise += abs(values[slot]) * data.grain[_feature(lp, slot)]
    tableau.coefficients(tab, data.atoms, values, coef, size)
    for case in range(len(errors)):
        errors[case] = -data.target[case]
    add_scores(data, coef, size, errors)
    loss = 2.0 * len(coef) * sum_error(slots) * noise
    for case in range(len(errors)):
        loss += max(data.up[case] * errors[case], data.down[case] * errors[case])
    lp.fit.state.work += 3 * min(slots, len(size)) * len(errors) + 2 * coef.size
    return loss
