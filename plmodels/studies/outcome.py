"""A study's replications, summed up in one row for each arm."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from plmodels.studies.study import Arm, Record, Study

# Of a table of genes, only the features chosen most often are listed.
_MOST_FREQUENCIES = 40


def _sd(values: np.ndarray) -> float | None:
    return float(values.std(ddof=1)) if len(values) > 1 else None


@dataclass(frozen=True, eq=False)
class Outcome:
    study: Study = field(repr=False)
    seed: int
    records: list[dict[str, Record]] = field(repr=False)  # one a replication, by the arm's label
    resumed: int = 0

    @property
    def replications(self) -> int:
        return len(self.records)

    def _frequency(self, supports: np.ndarray) -> dict[str, float]:
        shares = supports.mean(axis=0)
        listed = np.sort(np.argsort(-shares, kind="stable")[:_MOST_FREQUENCIES])
        return {self.study.features[j]: float(shares[j]) for j in listed}

    def _row(self, arm: Arm) -> dict[str, Any]:
        study, records = self.study, [replication[arm.label] for replication in self.records]
        supports = np.array([study.support(record) for record in records])

        def values(key: str) -> np.ndarray:
            return np.array([record[key] for record in records])

        row = {
            "label": arm.label,
            "penalty": arm.penalty,
            "gamma": arm.gamma,
            "loss": arm.loss or study.loss,
            "method": arm.tuning.get("method", "exact"),
            **({} if arm.n is None else {"n": arm.n}),
            "test_error": float(values("test_error").mean()),
            "test_error_sd": _sd(values("test_error")),
            "model_size": float(supports.sum(axis=1).mean()),
            "model_size_sd": _sd(supports.sum(axis=1)),
        }
        if study.relevant is not None:
            truth = np.isin(np.arange(len(study.features)), study.relevant)
            row["correct_models"] = int((supports == truth).all(axis=1).sum())
            row |= {key: float(values(key).mean()) for key in ("correct_zeros", "incorrect_zeros")}
        return row | {
            "seconds": float(values("seconds").sum() / values("fits").sum()),
            "proved": float(values("proved_fits").sum() / values("fits").sum()),
            "chosen_proved": float(values("chosen_proved").mean()),
            "frequency": self._frequency(supports),
            "published": study.published.get(arm.label),
        }

    @cached_property
    def rows(self) -> list[dict[str, Any]]:
        return [self._row(arm) for arm in self.study.arms]

    def distance(self, row: dict[str, Any], key: str) -> float | None:
        """Ours minus theirs, in standard errors of that difference; None where the two cannot be compared."""
        theirs, count, their_count = row["published"] or {}, self.replications, self.study.replications
        if key not in theirs or count < 2 or self.study.leave_one_out:
            return None
        if key == "model_size" and row["penalty"] == "l2":  # its published sizes rest on an unstated cut-off
            return None
        if key == "correct_models":
            difference = row[key] / count - theirs[key] / their_count
            share = (row[key] + theirs[key]) / (count + their_count)
            variance = share * (1 - share) * (1 / count + 1 / their_count)
        else:
            difference, ours = row[key] - theirs[key], row[f"{key}_sd"] ** 2
            # Where the source gives no spread, ours stands in for it.
            their_variance = theirs.get(f"{key}_sd", ours**0.5) ** 2 / their_count
            variance = ours / count + (theirs[f"{key}_se"] ** 2 if f"{key}_se" in theirs else their_variance)
        return difference / math.sqrt(variance) if variance else None

    def to_dict(self) -> dict[str, Any]:
        return {
            "study": self.study.name,
            "replications": self.replications,
            "seed": self.seed,
            "rows": self.rows,
        }
