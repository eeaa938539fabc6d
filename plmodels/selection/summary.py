"""The models that `subsets` found, side by side: their figures, the winner, and each feature's share."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING, Any, Protocol, overload

import numpy as np

from plmodels.criteria import CRITERIA, has_likelihood, information
from plmodels.errors import InputError, choose
from plmodels.problem import Problem
from plmodels.selection.model_summary import ModelSummary, plain, summarize_model
from plmodels.selection.result import Tuning
from plmodels.solution import Solution

if TYPE_CHECKING:
    import pandas as pd

DEFAULT_CRITERION = "bic"


def _term_names(problem: Problem) -> list[str]:
    """For each feature, its group's name if it has a group, and otherwise its own."""
    names = list(problem.feature_names)
    if not problem.groups:
        return names
    group_of = dict(zip(names, problem.group_of.tolist(), strict=True))
    keys: dict[int, list[str]] = {}  # groups that share a feature are one
    for key, members in problem.groups.items():
        if members:
            group = group_of[members[0]]
            misleading = key.isdigit() or group_of.get(key, group) != group
            keys.setdefault(group, []).append(f"GROUP[{key}]" if misleading else key)
    return ["&".join(keys.get(group_of[name], [name])) for name in names]


def _figures(solution: Solution) -> dict[str, float]:
    """The loss, and whatever else its kind has."""
    problem, loss = solution.problem, solution.loss
    figures = {"loss": loss}
    own_objective = solution.own is not None and solution.own.changes_objective
    if problem.ridge or own_objective:
        figures["objective"] = solution.objective
    if "loss" in solution.replaced:
        return figures
    if problem.loss == "squared":
        total = float(problem.sample.share @ problem.row_losses(problem.constant_score - problem.targets))
        figures["r_squared"] = 1 - loss / total if total else math.nan
    elif solution.link:
        figures["deviance"] = 2 * loss * float(problem.weight.sum())
    if has_likelihood(problem) and not own_objective:
        figures |= {name: information(solution, name) for name in CRITERIA}
    return figures


@dataclass(frozen=True, eq=False)
class Summary:
    """`solutions`, `ranks`, `figures` and `features` have one entry a model. A whole group is one feature."""

    solutions: list[Solution] = field(repr=False)
    missing: list[Solution] = field(repr=False)  # one for each size that has no model
    ranked_by: str | None  # the criterion that ranks the models over all sizes; None if within each size

    @cached_property
    def sizes(self) -> list[int]:
        return [solution.problem.max_features or 0 for solution in self.solutions]

    @cached_property
    def ranks(self) -> list[int]:
        seen: Counter[int | None] = Counter()
        ranks = []
        for size in self.sizes:
            among = None if self.ranked_by else size
            seen[among] += 1
            ranks.append(seen[among])
        return ranks

    @cached_property
    def figures(self) -> list[dict[str, float]]:
        return [_figures(solution) for solution in self.solutions]

    @cached_property
    def features(self) -> list[list[str]]:
        names = _term_names(self.solutions[0].problem) if self.solutions else []
        return [list(dict.fromkeys(compress(names, solution.support))) for solution in self.solutions]

    @property
    def criterion(self) -> str | None:
        """What chooses the winner, if any criterion does."""
        usable = self.solutions and DEFAULT_CRITERION in self.figures[0] and len(set(self.sizes)) > 1
        return self.ranked_by or (DEFAULT_CRITERION if usable else None)

    @cached_property
    def best(self) -> int | None:
        """The winner's position. The loss alone cannot choose between sizes, as it favours the largest."""
        if self.criterion and not self.ranked_by:
            return int(np.argmin([figures[self.criterion] for figures in self.figures]))
        return 0 if self.solutions and (self.ranked_by or len(set(self.sizes)) == 1) else None

    @property
    def winner(self) -> Solution | None:
        return None if self.best is None else self.solutions[self.best]

    def shares(self, size: int | None = None) -> dict[str, float]:
        """Each feature's share of the models, or of those of one size, highest first and without zeros."""
        models = [names for names, own in zip(self.features, self.sizes, strict=True) if size in (None, own)]
        counts = Counter(name for names in models for name in names)
        return {name: count / len(models) for name, count in counts.most_common()}

    def _rows(self) -> list[dict[str, Any]]:
        columns = zip(self.solutions, self.sizes, self.ranks, self.figures, self.features, strict=True)
        return [
            {"size": size, "rank": rank, **figures, "status": fit.status, "gap": fit.gap, "features": names}
            for fit, size, rank, figures, names in columns
        ]

    @property
    def table(self) -> pd.DataFrame:
        """One row a model."""
        import pandas as pd

        return pd.DataFrame(self._rows())

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON values; None stands for what is infinite."""
        models = [
            {name: plain(value) for name, value in row.items()} | solution.to_dict()
            for row, solution in zip(self._rows(), self.solutions, strict=True)
        ]
        return {
            "subsets": models,
            "missing": [{"size": each.problem.max_features, "status": each.status} for each in self.missing],
            "criterion": self.criterion,
            "winner": self.best,
            "shares": self.shares(),
            "shares_by_size": {str(size): self.shares(size) for size in sorted(set(self.sizes))},
        }


class Fitted(Protocol):
    solution_: Solution


@overload
def summarize(solutions: Iterable[Solution], criterion: str | None = None) -> Summary: ...
@overload
def summarize(solutions: Solution | Tuning | Fitted, **options: Any) -> ModelSummary: ...
def summarize(solutions: Any, criterion: str | None = None, **options: Any) -> Summary | ModelSummary:
    """Set out one model, or else the list that `subsets` returned with the `criterion` that it was given.

    One model is a `Solution`, a `Tuning` or a fitted estimator. Its options are `test=(X, y)`, `bootstrap`
    and `seed`; see docs/summary.md.
    """
    if not isinstance(solutions, Iterable) or hasattr(solutions, "fit"):
        if criterion is not None:
            raise InputError(
                "A criterion ranks the solutions of `subsets`, and this is one model.", "criterion"
            )
        return summarize_model(solutions, **options)
    if options:
        raise InputError(f"{min(options)} goes with one model, such as summarize(solutions).winner.")
    solutions = list(solutions)
    if any(solution.problem.max_features is None for solution in solutions):
        raise InputError("summarize takes the solutions of `subsets`, each of which has a size.")
    return Summary(
        [solution for solution in solutions if solution.found],
        [solution for solution in solutions if not solution.found],
        None if criterion is None else choose("criterion", criterion, CRITERIA),
    )
