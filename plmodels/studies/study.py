"""What a study is: rows to fill, a way to draw data, and how each row is tuned."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from plmodels.problem import Problem
from plmodels.selection import tune
from plmodels.selection.splits import generator
from plmodels.studies.designs import Data
from plmodels.studies.published import Figures

# One row's result in one replication, as plain JSON values.
Record = dict[str, Any]
# Enough of them to draw the decision boundaries.
_STORED_COEFFICIENTS = 12


@dataclass(frozen=True)
class Arm:
    """One row of a table."""

    label: str
    penalty: str
    gamma: float | None = None
    loss: str | None = None  # where it is not the study's
    n: int | None = None  # where the study has several sizes
    tuning: Mapping[str, Any] = field(default_factory=dict)


class Draw(NamedTuple):
    """One replication's data. Without a tuning set, λ is chosen by cross-validation."""

    train: Data
    tuning_set: Data | None
    test: Data
    n: int | None = None


@dataclass(frozen=True)
class Study:
    name: str
    title: str
    loss: str
    arms: tuple[Arm, ...]
    draw: Callable[[int, int], Iterator[Draw]]  # from the seed and the replication's number
    features: tuple[str, ...]
    replications: int  # as published
    published: Figures
    tuning: Mapping[str, Any]
    relevant: tuple[int, ...] | None = None  # the true features, where they are known
    leave_one_out: bool = False  # a replication is then one row of the user's data
    data_digest: str = ""

    def _record(self, arm: Arm, problem: Problem, draw: Draw, seed: int) -> Record:
        problem = problem.replace(penalty=arm.penalty, gamma=arm.gamma or 0.0)
        if arm.loss is not None:
            problem = problem.replace(loss=arm.loss)
        tuning = tune(problem, tuning_set=draw.tuning_set, seed=seed, **{**self.tuning, **arm.tuning})
        coef = np.atleast_2d(tuning.coef)
        record = {
            "test_error": tuning.test(*draw.test).mean,
            "lambda": tuning.chosen.lam,
            "selected": np.packbits(coef.any(axis=0)).tobytes().hex(),
            "seconds": tuning.seconds,
            "fits": tuning.fits,
            "proved_fits": tuning.proved_fits,
            "chosen_proved": tuning.solution.proved,
            "coef": coef[0, :_STORED_COEFFICIENTS].tolist(),
            "intercept": float(np.ravel(tuning.solution.intercept)[0]),
        }
        if self.relevant is not None:
            missed = int((coef[:, self.relevant] == 0).sum())
            record |= {"incorrect_zeros": missed, "correct_zeros": int((coef == 0).sum()) - missed}
        return record

    def replicate(self, seed: int, number: int) -> dict[str, Record]:
        """Each arm's record, by label. Apart from the times, it depends on nothing but the two arguments."""
        records = {}
        fold_seed = int(generator(seed, number, 0).integers(2**31))
        for draw in self.draw(seed, number):
            problem = Problem(*draw.train, self.loss)
            for arm in self.arms:
                if arm.n == draw.n:
                    records[arm.label] = self._record(arm, problem, draw, fold_seed)
        return records

    def support(self, record: Record) -> np.ndarray:
        """True for each feature that the record's model selected."""
        bits = np.unpackbits(np.frombuffer(bytes.fromhex(record["selected"]), dtype=np.uint8))
        return bits[: len(self.features)].astype(bool)
