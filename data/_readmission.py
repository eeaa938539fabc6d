"""Simulate readmission.csv, the tutorial's table. No row is a real patient."""

from pathlib import Path

import numpy as np
import pandas as pd


def simulated(patients: int = 1000, seed: int = 0) -> pd.DataFrame:
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "age": random.normal(64, 13, patients).clip(18, 98).round().astype(int),
            "sex": random.choice(["female", "male"], patients),
            "ward": random.choice(
                ["cardiac", "general", "renal", "surgical"], patients, p=[0.2, 0.4, 0.1, 0.3]
            ),
            "smoking": random.choice(["current", "former", "never"], patients, p=[0.2, 0.3, 0.5]),
            "earlier_stays": random.poisson(0.8, patients),
            "albumin": random.normal(39, 5, patients).round(1),
            "sodium": random.normal(139, 3, patients).round().astype(int),
            "bmi": random.normal(27, 4, patients).round(1),
        }
    )
    log_odds = -4 + 0.05 * (table["age"] - 64) + 0.7 * table["earlier_stays"] - 0.15 * (table["albumin"] - 39)
    log_odds += 1.5 * (table["ward"] == "renal")
    table["readmitted"] = np.where(random.logistic(size=patients) < log_odds, "yes", "no")
    for column, share in {"albumin": 0.12, "bmi": 0.08, "smoking": 0.1}.items():
        table[column] = table[column].mask(random.random(patients) < share)
    return table


if __name__ == "__main__":
    simulated().to_csv(Path(__file__).with_name("readmission.csv"), index=False)
