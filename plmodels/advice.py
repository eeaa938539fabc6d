"""Notes on a fit that is right as stated, but is unlikely to be what its user meant."""

import numpy as np

from plmodels.aliases import Floats
from plmodels.errors import listing
from plmodels.losses import Kind
from plmodels.objective import OwnTerms
from plmodels.problem import Problem

# By these openings the notes are known again, where a caller knows better than to give them.
UNPAID = "Selected, but not paying the full price of a feature"
CONSTANT = "The model is no better than a constant."

_ALMOST = 1 - 1e-7
_RARE = 1 / 3  # of the rows, outside the largest class


def _class_shares(problem: Problem) -> Floats:
    sample = problem.sample
    return (sample.y == np.unique(sample.y)[:, None]) @ sample.share


def _constant_loss(problem: Problem) -> float:
    sample, loss = problem.sample, problem.loss_function
    if problem.classes is not None and problem.intercept:
        shares = _class_shares(problem)
        if loss.kind is Kind.KINKED:  # the best constant sides wholly with the largest class
            return len(shares) * float(1 - shares.max())
        if loss.link == "logit":
            return -float(shares @ np.log(shares))
    scores = np.zeros((problem.scores, 1)) if problem.multiclass else problem.constant_score
    return float(sample.share @ problem.row_losses((scores - problem.targets).T))


def constant_loss(problem: Problem) -> float:
    """The mean loss of the best constant or, for a loss that gives it no closed form, of a good one."""
    if "constant_loss" not in problem.memo:
        problem.memo["constant_loss"] = _constant_loss(problem)
    return problem.memo["constant_loss"]


def constant_note(problem: Problem, lambda_given: bool = True) -> str:
    """That a fit is no better than a constant, and what to try."""
    if "hinge_hides_rare" not in problem.memo:
        hinge = problem.classes is not None and problem.loss_function.kind is Kind.KINKED
        problem.memo["hinge_hides_rare"] = hinge and 1 - _class_shares(problem).max() < _RARE
    remedies = []
    if lambda_given and (problem.lam or problem.budget):
        remedies.append("Try a smaller lambda." if problem.lam else "Try a larger budget.")
    if problem.memo["hinge_hides_rare"]:
        remedies.append(
            "With rare classes the hinge loss is often least with no features at all: "
            "try the logistic loss, or balanced class weights."
        )
    otherwise = "These features may say little about the response: try others, or their powers and products."
    return f"{CONSTANT} {' '.join(remedies) or otherwise}"


def _unpaid_note(problem: Problem, coef: Floats) -> tuple[str, ...]:
    penalty, epsilon = problem.penalty_function, problem.counting_size
    if penalty.l1_share in (None, 1) or not epsilon or not (problem.lam or problem.budget):
        return ()
    size = penalty.magnitudes(coef) * problem.sample.scale
    paying = size >= epsilon * _ALMOST
    if np.count_nonzero(paying) == np.count_nonzero(size):  # the usual case, kept quick for paths
        return ()
    unpaid = (size > 0) & ~paying & (problem.penalty_factor > 0)
    if not (names := [problem.feature_names[j] for j in unpaid.nonzero()[0]]):
        return ()
    where = f" at lambda = {problem.lam:.7g}" if problem.lam else ""
    remedy = "Lower" if problem.standardize else "Standardize the columns if their units differ, or lower"
    return (
        f"{UNPAID}{where}: {listing(names)}. A coefficient below epsilon = {epsilon:.7g} is charged by its "
        f"size, so it is shrunk and not counted. {remedy} epsilon; 0 counts every feature in full.",
    )


def advice(problem: Problem, coef: Floats, loss: float, own: OwnTerms | None) -> tuple[str, ...]:
    """The notes that apply. Under a user's own objective there is no telling what was meant."""
    if own and own.changes_objective:
        return ()
    empty = not np.count_nonzero(coef)
    notes = () if empty else _unpaid_note(problem, coef)
    asked_for = 0 in (problem.max_features, problem.budget, problem.spending_cap)
    if loss > 0 and not asked_for and (empty or loss >= constant_loss(problem) * _ALMOST):
        return (*notes, constant_note(problem))
    return notes
