"""Held-out error, model size and time against LassoCV, the L1 LinearSVC, abess and skglm.

    python benchmarks/accuracy.py TABLE... [--splits 5] [--keep results.jsonl]

Every method gets the same standardised training rows (70%), the same five folds and one thread. With
--keep, finished fits are stored and a later run goes on from them.
"""

import argparse
import json
import time
import warnings
from pathlib import Path

import abess
import numpy as np
import pandas as pd
import skglm
from sklearn.feature_selection import VarianceThreshold
from sklearn.linear_model import LassoCV
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC, l1_min_c
from tabulate import tabulate
from threadpoolctl import threadpool_limits

from plmodels import SparseRegressorCV, SparseSVCCV, formats

GAMMAS = (0.01, 0.3, 0.8)


def ours(estimator):
    return {
        "plmodels": lambda X, y, folds: estimator(cv=folds),
        "plmodels, 1se": lambda X, y, folds: estimator(cv=folds, rule="1se"),
        "plmodels, γ tuned": lambda X, y, folds: estimator(cv=folds, gammas=GAMMAS, lambdas=20),
    }


def mcp(X, y, folds):
    top = np.abs(X.T @ (y - y.mean())).max() / len(y)
    alphas = top * np.geomspace(1, 1e-3 if len(y) > X.shape[1] else 1e-2, 40)
    model = skglm.MCPRegression()
    return GridSearchCV(model, {"alpha": alphas}, cv=folds, scoring="neg_mean_squared_error")


def l1_svc(X, y, folds):
    model = LinearSVC(penalty="l1", dual=False, random_state=0)
    return GridSearchCV(model, {"C": l1_min_c(X, y) * np.geomspace(1, 1e3, 20)}, cv=folds)


def l1_logistic(X, y, folds):
    top = max(np.abs(X.T @ ((y == label) - np.mean(y == label))).max() for label in set(y)) / len(y)
    return GridSearchCV(
        skglm.SparseLogisticRegression(), {"alpha": top * np.geomspace(1, 1e-2, 20)}, cv=folds
    )


def best_subset(X, y, folds):
    return (abess.LogisticRegression if len(set(y)) == 2 else abess.MultinomialRegression)(cv=5, thread=1)


REGRESSORS = ours(SparseRegressorCV) | {
    "L1 peer": lambda X, y, folds: LassoCV(cv=folds),
    "abess": lambda X, y, folds: abess.LinearRegression(cv=5, thread=1),
    "skglm": mcp,
}
CLASSIFIERS = ours(SparseSVCCV) | {"L1 peer": l1_svc, "abess": best_subset, "skglm": l1_logistic}


def trial(problem, method, seed):
    labelled = problem.classes is not None
    y = np.unique(problem.y, return_inverse=True)[1] if labelled else problem.y.astype(float)
    X, X_test, y, y_test = train_test_split(
        problem.X, y, test_size=0.3, random_state=seed, stratify=y if labelled else None
    )
    scaler = make_pipeline(VarianceThreshold(), StandardScaler()).fit(X)  # abess refuses a constant column
    X, X_test = scaler.transform(X), scaler.transform(X_test)
    folds = (StratifiedKFold if labelled else KFold)(5, shuffle=True, random_state=seed)
    build = (CLASSIFIERS if labelled else REGRESSORS)[method]
    warm_up = X[:, np.argsort(-X.std(axis=0))[:3]]
    build(warm_up, y, folds).fit(warm_up, y)  # compiles, or loads what is compiled
    started = time.process_time()
    model = build(X, y, folds).fit(X, y)
    seconds = time.process_time() - started
    predicted, coef = model.predict(X_test), getattr(model, "best_estimator_", model).coef_
    used = np.atleast_2d(coef if coef.shape[-1] == X.shape[1] else coef.T).any(axis=0)
    error = np.mean(predicted != y_test) if labelled else np.mean((predicted - y_test) ** 2) / y_test.var()
    return {"error": float(error), "size": int(used.sum()), "seconds": seconds}


def report(results):
    groups = pd.DataFrame(results).groupby(["data", "method"], sort=False)
    cells = groups.apply(
        lambda runs: (
            f"{runs['error'].mean():.3f} ± {runs['error'].sem():.3f}, "
            f"{runs['size'].mean():.1f}, {runs['seconds'].mean():.1f} s"
        )
    )
    table = cells.unstack(sort=False)[list(REGRESSORS)]
    print(tabulate(table, ["Data", *table.columns], "github"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", type=Path)
    parser.add_argument("--splits", type=int, default=5)
    parser.add_argument("--keep", type=Path)
    options = parser.parse_args()
    kept = options.keep.read_text().splitlines() if options.keep and options.keep.exists() else []
    known = {(run["data"], run["method"], run["seed"]): run for run in map(json.loads, kept)}
    results = []
    for path in options.tables:
        problem = formats.load(path, drop_missing=True).problem
        name = "{} ({} × {})".format(path.name.split(".")[0], *problem.X.shape)
        for seed in range(options.splits):
            for method in REGRESSORS:
                run = known.get((name, method, seed))
                if run is None:
                    run = {"data": name, "method": method, "seed": seed, **trial(problem, method, seed)}
                    if options.keep:
                        with options.keep.open("a") as file:
                            print(json.dumps(run), file=file)
                results.append(run)
    report(results)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        main()
