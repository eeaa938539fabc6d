"""What tuning found."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from plmodels import matching
from plmodels.aliases import Floats, Mask
from plmodels.problem import Problem
from plmodels.selection.scoring import Errors, HeldOut, Score, errors_on, natural
from plmodels.solution import Solution

RULES = ("auto", "min", "1se", "close")
_TIE = 1e-9
_CLOSE = 0.015  # of the best score: a model that is no further behind is practically as good


class Trial(NamedTuple):
    """One candidate, over all folds."""

    lam: float  # 0 for a size
    gamma: float | None  # None for a size, and unless the penalty is l0l1
    score: float
    standard_error: float
    mean_size: float
    proved: int  # how many of its fold fits were proved optimal
    max_features: int | None = None  # where it takes the place of λ, or caps the recipe's lasso on all rows
    ridge: float = 0.0
    share: float | None = None  # for the recipe's lasso: how many of its features the cap leaves, up to 1


def pick(trials: Sequence[Trial], rule: str) -> int:
    """The position of the sparsest trial that ties with the best, or is as near to it as the rule asks.

    Of equally sparse ones, the largest λ wins, and then the best score.
    """

    def sparsest(limit: float) -> int:
        close = [k for k, trial in enumerate(trials) if trial.score <= limit + _TIE * abs(limit)]
        return min(close, key=lambda k: (trials[k].mean_size, -trials[k].lam, trials[k].score))

    best = sparsest(min(trial.score for trial in trials))
    margins = {"min": 0.0, "close": _CLOSE * abs(trials[best].score), "1se": trials[best].standard_error}
    return sparsest(trials[best].score + margins[rule])


@dataclass(frozen=True, eq=False)
class Tuning:
    """The chosen model and the evidence for it. Scores were used to choose, so they flatter the choice."""

    problem: Problem = field(repr=False)  # with every column
    solution: Solution  # on the columns that screening kept
    columns: NDArray[np.intp] = field(repr=False)
    trials: list[Trial] = field(repr=False)
    path: list[Solution] = field(repr=False)  # one a trial, on all rows
    best: int  # the chosen trial's position
    frequency: Floats = field(repr=False)  # each feature's share of the folds that chose it, at that trial
    folds: int
    measure: str
    rule: str
    seconds: float
    score: Score = field(repr=False)
    recipe: bool  # it supplied the candidates
    groups: NDArray[np.intp] | None = field(repr=False)  # under grouped folds: those of the rows with weight

    @property
    def chosen(self) -> Trial:
        return self.trials[self.best]

    @property
    def size(self) -> int | None:
        """The chosen size, as `max_features` counts it; None if a λ was chosen."""
        return None if self.chosen.lam else self.chosen.max_features

    @property
    def sizes(self) -> list[int] | None:
        """One a trial, if every trial is a size."""
        sizes = [trial.max_features for trial in self.trials if trial.max_features is not None]
        return sizes if len(sizes) == len(self.trials) else None

    @property
    def coef(self) -> Floats:
        """The chosen coefficients, with zeros for the columns that screening removed."""
        coef = np.zeros((*self.solution.coef.shape[:-1], self.problem.X.shape[1]))
        coef[..., self.columns] = self.solution.coef
        return coef

    @property
    def support(self) -> Mask:
        return np.isin(np.arange(self.problem.X.shape[1]), self.columns[self.solution.support])

    @property
    def fits(self) -> int:
        """How many fits were scored."""
        return self.folds * len(self.trials)

    @property
    def proved_fits(self) -> int:
        return sum(trial.proved for trial in self.trials)

    def predict(self, X: Any, offset: Any = None) -> np.ndarray:
        matching.row_labels(X=X, offset=offset)
        return self.solution.predict(self._kept(X), offset)

    def predict_proba(self, X: Any) -> Floats:
        return self.solution.predict_proba(self._kept(X))

    def _kept(self, X: Any) -> Floats:
        return matching.new_rows(X, self.problem.feature_names)[:, self.columns]

    def test(self, X: Any, y: Any, weight: Any = None, offset: Any = None) -> Errors:
        """The chosen model's error on rows that tuning has not seen."""
        held_out = HeldOut.checked(self.problem, X, y, weight, offset)
        return errors_on(self.solution, held_out._replace(X=held_out.X[:, self.columns]))

    def frequent(self) -> dict[str, float]:
        """The features that the model or any fold chose, with their frequencies, highest first."""
        shown = (self.frequency > 0) | self.support
        order = np.argsort(-self.frequency, kind="stable")
        return {self.problem.feature_names[j]: float(self.frequency[j]) for j in order if shown[j]}

    def to_dict(self) -> dict[str, Any]:
        trials = [
            {
                "lambda": trial.lam,
                "gamma": trial.gamma,
                "max_features": trial.max_features,
                "ridge": trial.ridge,
                "share": trial.share,
                "tuning_score": natural(self.score, trial.score),
                "standard_error": trial.standard_error,
                "mean_size": trial.mean_size,
                "proved_folds": trial.proved,
                "size": int(solution.support.sum()),
                "status": solution.status,
            }
            for trial, solution in zip(self.trials, self.path, strict=True)
        ]
        choice = ("lambda", "gamma", "max_features", "ridge", "tuning_score")
        return {
            **self.solution.to_dict(),
            **{name: trials[self.best][name] for name in choice},
            "measure": self.measure,
            "rule": self.rule,
            "folds": self.folds,
            "fits": self.fits,
            "proved_fits": self.proved_fits,
            "frequency": self.frequent(),
            "trials": trials,
            "seconds": self.seconds,
        }
