"""Folds that keep related rows together, such as the visits of one patient."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from plmodels import checks, matching
from plmodels.errors import InputError
from plmodels.problem import Problem

_USUAL_FOLDS = 5


@dataclass(frozen=True, eq=False)
class GroupedFolds:
    """A value for `folds=`: rows with the same label are never on both sides of a split.

    `folds` is a number, "loo" for one fold a group, or a share of the groups to hold out. By default there
    are five, or one a group if that is fewer.
    """

    labels: Any = field(repr=False)  # one a row
    folds: int | float | str | None = None

    def among(self, rows: NDArray[np.intp]) -> Self:
        """The same folds for `problem.subset(rows)`."""
        return replace(self, labels=np.asarray(self.labels)[rows])

    def check(self, problem: Problem) -> None:
        """Refuse labels that are not those of the problem's rows."""
        if np.shape(self.labels) != problem.y.shape:
            shape = np.shape(self.labels)
            raise InputError(f"Give one group label for each of the {len(problem.y)} rows, not {shape}.")
        if (index := vars(problem)["_rows"]) is not None:
            matching.row_labels(X=index.to_series(), groups=self.labels)

    def numbered(self, problem: Problem) -> NDArray[np.intp]:
        """The group of each row that has weight."""
        import pandas as pd

        self.check(problem)
        groups = pd.factorize(np.asarray(self.labels, dtype=object)[problem.sample.rows])[0]
        if groups.min() < 0:
            raise InputError("Some group labels are missing. Fill them in, or leave those rows out.")
        if groups.max() < 1:
            raise InputError("Grouped folds need two or more groups, and these rows are all in one.")
        return groups

    def test_rows(self, problem: Problem, random: np.random.Generator) -> list[NDArray[np.intp]]:
        groups, sample = self.numbered(problem), problem.sample
        kinds = np.zeros_like(groups) if sample.classes is None else np.unique_inverse(sample.y)[1]
        counts = np.zeros((groups.max() + 1, kinds.max() + 1), np.intp)
        np.add.at(counts, (groups, kinds), 1)
        fold_of = self._dealt(counts, random.permutation(len(counts)))
        for kind, label in enumerate([] if sample.classes is None else sample.classes.tolist()):
            if len(homes := np.unique(fold_of[counts[:, kind] > 0])) == 1 and homes[0] >= 0:
                raise InputError(
                    f"Every row of the class {label!r} falls in one fold, which leaves none to learn from. "
                    "Grouped folds need each class in two or more groups."
                )
        return [sample.rows[fold_of[groups] == fold] for fold in range(fold_of.max() + 1)]

    def _dealt(self, counts: NDArray[np.intp], order: NDArray[np.intp]) -> NDArray[np.intp]:
        """Each group's fold, or −1 if it is never held out, from its rows of each class."""
        folds = min(_USUAL_FOLDS, len(counts)) if self.folds is None else self.folds
        rarest = np.where(counts > 0, counts.sum(axis=0), np.inf).argmin(axis=1)  # of each group's classes
        fold_of = np.full(len(counts), -1)
        if str(folds).lower() == "loo":
            return np.arange(len(counts))
        if checks.number("folds", folds, above=0) < 1:
            for kind in np.unique(rarest):
                alike = order[rarest[order] == kind]
                fold_of[alike[: min(round(float(folds) * len(alike)), len(alike) - 1)]] = 0
            if fold_of.max() < 0:
                raise InputError(f"A share of {folds} of {len(counts)} groups is no group at all.")
            return fold_of
        count = checks.count("folds", folds) or 0
        if not 2 <= count <= len(counts):
            raise InputError(
                f"{len(counts)} groups can be divided into 2 to {len(counts)} folds, not {count}."
            )
        # Rare classes and large groups go first, each to the fold that has least of that class.
        held = np.zeros((count, counts.shape[1]), np.intp)
        for group in order[np.lexsort((-counts.sum(axis=1)[order], counts.sum(axis=0)[rarest[order]]))]:
            fold_of[group] = np.lexsort((held.sum(axis=1), held[:, rarest[group]]))[0]
            held[fold_of[group]] += counts[group]
        return fold_of
