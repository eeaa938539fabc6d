"""One fitted model, set out for a reader: its coefficients, and how it compares with a constant."""

import math
from dataclasses import dataclass
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from plmodels.aliases import FilePath, Floats
from plmodels.errors import InputError
from plmodels.mip import Models
from plmodels.problem import Problem
from plmodels.sample import moments
from plmodels.selection.performance import Performance, performance
from plmodels.selection.resampling import selection_frequencies
from plmodels.selection.result import Tuning
from plmodels.selection.scoring import HeldOut
from plmodels.selection.workers import Reporter
from plmodels.solution import Solution

if TYPE_CHECKING:
    import pandas as pd

NO_P_VALUES = "No p-values: the same rows chose the features, so the usual ones would be far too small."
INTERCEPT = "(intercept)"


class Table(NamedTuple):
    header: list[str]
    rows: list[list[Any]]  # each starts with its name; None stands for what does not apply

    def frame(self) -> pd.DataFrame:
        import pandas as pd

        names = pd.Index([row[0] for row in self.rows], name=self.header[0])
        values = [[math.nan if value is None else value for value in row[1:]] for row in self.rows]
        return pd.DataFrame(values, names, self.header[1:])


def plain(value: Any) -> Any:
    """The value as JSON can hold it."""
    return None if isinstance(value, float) and not math.isfinite(value) else value


def measures_table(figures: Performance) -> Table:
    return Table(["measure", "model", "constant"], [[name, *pair] for name, pair in figures.measures.items()])


@dataclass(frozen=True, eq=False, repr=False)
class ModelSummary:
    """What `summarize` makes of one model. docs/summary.md describes each figure."""

    solution: Solution
    problem: Problem  # the solution's, with the rows as the user gave them
    performances: list[Performance]  # on the training rows, and then on any test rows
    bootstrap: int = 0
    shares: Floats | None = None  # each feature's share of the bootstrap fits

    @property
    def labels(self) -> list[str]:
        return [] if self.problem.classes is None else list(map(str, self.problem.classes.tolist()))

    @cached_property
    def frequency(self) -> dict[str, float]:
        """The features that the model or any bootstrap fit holds, with their shares, highest first."""
        if self.shares is None:
            return {}
        shown = (self.shares > 0) | self.solution.support
        order = np.argsort(-self.shares, kind="stable")
        return {self.problem.feature_names[j]: float(self.shares[j]) for j in order if shown[j]}

    @cached_property
    def coefficients(self) -> Table:
        solution, sample, support = self.solution, self.problem.sample, self.solution.support
        X, coef = sample.X[:, support], np.atleast_2d(solution.coef)[:, support]
        names = [f"coefficient {label}" for label in self.labels] if len(coef) > 1 else ["coefficient"]
        columns: dict[str, list[Any]] = dict(zip(names, coef.tolist(), strict=True))
        weight = self.problem.weight[sample.rows]
        with np.errstate(over="ignore", invalid="ignore"):
            sizes = coef[0] if len(coef) == 1 else np.abs(coef).max(axis=0)
            columns["standardised"] = (sizes * moments(X, weight / weight.sum())[1]).tolist()
            if solution.link and len(coef) == 1:
                columns["odds ratio" if solution.link == "logit" else "rate ratio"] = np.exp(sizes).tolist()
        if (indicator := (X * X != X).sum(axis=0) == 0).any():
            columns["rows"] = [
                int(n) if flag else None for n, flag in zip(X.sum(axis=0), indicator, strict=True)
            ]
        if self.shares is not None:
            columns["bootstrap"] = self.shares[support].tolist()
        rows = [list(row) for row in zip(solution.selected, *columns.values(), strict=True)]
        if self.problem.intercept:
            rest = [None] * (len(columns) - len(coef))
            rows.insert(0, [INTERCEPT, *np.atleast_1d(solution.intercept).tolist(), *rest])
        return Table(["feature", *columns], rows)

    def confusion_table(self, figures: Performance) -> Table | None:
        if figures.confusion is None:
            return None
        model, constant = figures.confusion
        guess = int(constant.sum(axis=0).argmax())
        header = [
            "actual",
            *[f"predicted {label}" for label in self.labels],
            f"constant: {self.labels[guess]}",
        ]
        counts = np.column_stack((model, constant[:, guess])).tolist()
        return Table(header, [[label, *row] for label, row in zip(self.labels, counts, strict=True)])

    @property
    def table(self) -> pd.DataFrame:
        """One row for the intercept and for each selected feature."""
        return self.coefficients.frame()

    @property
    def measures(self) -> pd.DataFrame:
        """The model beside a constant, on the test rows if there are any, and else on the training rows."""
        return measures_table(self.performances[-1]).frame()

    @property
    def confusion(self) -> pd.DataFrame | None:
        """For classes, on the same rows as `measures`."""
        table = self.confusion_table(self.performances[-1])
        return None if table is None else table.frame()

    def performance_sections(self) -> list[tuple[str, list[Table]]]:
        return [
            (f"{each.where}:", list(filter(None, [measures_table(each), self.confusion_table(each)])))
            for each in self.performances
        ]

    def _sections(self) -> list[tuple[str, list[Table]]]:
        size, status = len(self.solution.selected), self.solution.status
        title = f"{size} feature{'s' * (size != 1)}, {self.problem.loss} loss, status {status}"
        return [(title, [self.coefficients]), *self.performance_sections(), (NO_P_VALUES, [])]

    def __repr__(self) -> str:
        from tabulate import tabulate

        return "\n\n".join(
            "\n\n".join(
                [
                    words,
                    *(
                        tabulate(each.rows, each.header, disable_numparse=[0] * bool(each.rows))
                        for each in tables
                    ),
                ]
            )
            for words, tables in self._sections()
        )

    def _repr_html_(self) -> str:
        return "\n".join(
            f"<p>{escape(words)}</p>"
            + "".join(table.frame().to_html(na_rep="", float_format="{:.6g}".format) for table in tables)
            for words, tables in self._sections()
        )

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON values; None stands for what is infinite or does not apply."""
        header, rows = self.coefficients
        return {
            "coefficients": [dict(zip(header, map(plain, row), strict=True)) for row in rows],
            "classes": self.labels or None,
            "performance": [
                {
                    "rows": each.rows,
                    "unseen": each.unseen,
                    "model": {name: plain(pair.model) for name, pair in each.measures.items()},
                    "constant": {name: plain(pair.constant) for name, pair in each.measures.items()},
                    "confusion": each.confusion and each.confusion.model.tolist(),
                }
                for each in self.performances
            ],
            "bootstrap": {"fits": self.bootstrap, "frequency": self.frequency} if self.bootstrap else None,
        }


def _with_given_rows(chosen: Problem, given: Problem, columns: Any) -> Problem:
    """The chosen problem with its rows apart, where the equal ones were merged for the fit."""
    if np.array_equal(chosen.weight, given.weight) and np.array_equal(chosen.y, given.y):
        return chosen
    rows = {name: getattr(given, name) for name in ("y", "weight", "offset", "obs_names")}
    return chosen.replace(X=given.X[:, columns], **rows)


def _parts(model: Any) -> tuple[Solution, Problem, Any, Any]:
    """The solution, the problem as given, which of its columns the solution has, and any fold groups."""
    fitted = getattr(model, "tuning_", None) or getattr(model, "solution_", model)
    if isinstance(fitted, Tuning):
        return fitted.solution, fitted.problem, fitted.columns, fitted.groups
    if isinstance(fitted, Solution):
        return fitted, getattr(model, "problem_", fitted.problem), slice(None), None
    raise InputError(
        "summarize takes a Solution, a Tuning, a fitted plmodels estimator or the list that `subsets` "
        f"returns; this {type(model).__name__} is none of them."
    )


def summarize_model(
    fitted: Any,
    test: tuple[Any, ...] | None = None,
    bootstrap: int = 0,
    seed: int = 0,
    progress: Reporter | None = None,
    model: Models = None,
    template: FilePath | None = None,
) -> ModelSummary:
    """`test` is (X, y), perhaps with weights and an offset. The bootstrap needs a user's `model`."""
    solution, given, columns, groups = _parts(fitted)
    if not solution.found:
        raise InputError(f"There is no model to summarize: the status is {solution.status}.")
    problem = _with_given_rows(solution.problem, given, columns)
    performances = [performance(solution, problem)]
    if test is not None:
        if not isinstance(test, tuple | list) or not 2 <= len(test) <= 4:
            raise InputError("test must be (X, y), or (X, y, weight, offset).", "test")
        rows = HeldOut.checked(given, *test)
        performances.append(performance(solution, problem, rows._replace(X=rows.X[:, columns])))
    own = {"model": model, "template": template}
    shares = (
        selection_frequencies(solution, problem, groups, bootstrap, seed, progress, **own)
        if bootstrap
        else None
    )
    return ModelSummary(solution, problem, performances, bootstrap, shares)
