"""Divide a problem's rows into a part to fit and a part to score, class by class where there are classes."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from plmodels import checks
from plmodels.errors import InputError
from plmodels.problem import Problem
from plmodels.selection.groups import GroupedFolds

Rows = NDArray[np.intp]
# A number of folds, "loo" for leave-one-out, a share of rows to hold out, one of those by groups of rows, or
# (train, test) pairs of rows.
Folds = int | float | str | GroupedFolds | Iterable[tuple[Any, Any]]

MOST_FOLDS = 5000


class Split(NamedTuple):
    train: Rows
    test: Rows


def generator(seed: int, *stream: int) -> np.random.Generator:
    """Random numbers that depend only on the seed and the stream's numbers."""
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"The seed must be a whole number, at least 0; got {seed}.")
    return np.random.default_rng(np.random.SeedSequence(int(seed), spawn_key=stream))


def _shuffled_groups(problem: Problem, seed: int) -> list[Rows]:
    """The rows that may be held out, one shuffled group a class. A class's only row must stay in training."""
    sample = problem.sample
    order = generator(seed).permutation(len(sample.rows))
    if sample.classes is None:
        return [sample.rows[order]]
    groups = (sample.rows[order[sample.y[order] == code]] for code in np.unique(sample.y))
    return [group for group in groups if len(group) > 1]


def _test_rows(problem: Problem, folds: int | float | str, seed: int) -> list[Rows]:
    groups = _shuffled_groups(problem, seed)
    available = sum(map(len, groups))
    if available < 2:
        raise InputError("There are too few rows to hold any out.")
    if folds != "loo" and checks.number("folds", folds, above=0) < 1:
        counts = [min(round(float(folds) * len(group)), len(group) - 1) for group in groups]
        if not any(counts):
            raise InputError(f"A share of {folds} of {available} rows is no row at all.")
        return [np.concatenate([group[:count] for group, count in zip(groups, counts, strict=True)])]
    count = available if folds == "loo" else checks.count("folds", folds) or 0
    if not 2 <= count <= min(available, MOST_FOLDS):
        raise InputError(
            f"{available} rows can be divided into 2 to {min(available, MOST_FOLDS)} folds, not {count}."
        )
    dealt = np.concatenate(groups)
    return [dealt[fold::count] for fold in range(count)]


def _given_splits(problem: Problem, pairs: Iterable[tuple[Any, Any]]) -> list[Split]:
    rows = np.arange(len(problem.y))
    try:
        splits = [Split(rows[train], rows[test]) for train, test in pairs]
    except (IndexError, TypeError, ValueError) as error:
        raise InputError(f"folds must hold (train, test) pairs of row positions: {error}.") from None
    scored = [split for split in splits if problem.weight[split.test].any()]
    if not scored:
        raise InputError("folds holds no split with rows to score.")
    return scored


def make_splits(problem: Problem, folds: Folds, seed: int) -> list[Split]:
    if isinstance(folds, GroupedFolds):
        tests = folds.test_rows(problem, generator(seed))
        if len(tests) > MOST_FOLDS:
            raise InputError(f"There can be at most {MOST_FOLDS} folds, not {len(tests)}.")
    elif isinstance(folds, int | float | str | np.number):
        tests = _test_rows(problem, folds.lower() if isinstance(folds, str) else folds, seed)
    else:
        return _given_splits(problem, folds)
    return [Split(np.setdiff1d(problem.sample.rows, test), np.sort(test)) for test in tests]
