"""The reference instances, whose optima were proved by enumeration or by other solvers."""

import json
from pathlib import Path

import pandas as pd

from plmodels import Problem

REFERENCE = Path(__file__).parent / "reference"


def cases(*groups, folder=REFERENCE):
    listed = json.loads((folder / "optima.json").read_text())
    return [{**case, "path": folder / case["file"]} for case in listed if case["group"] in groups]


def case_id(case):
    return "-".join(
        str(part) for part in (case["path"].stem, case["penalty"], case["lambda"], case.get("gamma"))
    )


def problem_of(case):
    table = pd.read_csv(case["path"])
    settings = {name: case[name] for name in ("loss", "penalty", "gamma", "epsilon") if name in case}
    return Problem(table.iloc[:, :-1], table.iloc[:, -1], lam=case["lambda"], **settings)
