"""The default `tune` against the cross-validated lasso, and its time against L0Learn's.

Each split holds out 30% of the rows. The lasso is glmnet's `cv.glmnet` at its best λ, on the same five folds,
and needs `Rscript`. L0Learn is `fastsparsegams`, which has neither counts nor three or more classes. It has
no build for our Python, so it needs its own environment: name that Python in L0LEARN_PYTHON.
"""

import os
import subprocess
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
from engine_tools import duration, geometric_mean, main, show
from threadpoolctl import threadpool_limits

import plmodels
from plmodels.selection.splits import make_splits

SPLITS = 10
RIDGES = 10  # as L0Learn has by default in R; with one, as in its Python package, shrinkage is not tuned
IN_L0LEARN = """
import sys, time, fastsparsegams, numpy as np
X, y = np.load(sys.argv[1]).values()
started = time.perf_counter()
fastsparsegams.cvfit(X, y, loss="{loss}", penalty="L0L2", num_folds=5, num_gamma={ridges})
print(time.perf_counter() - started)
"""
IN_R = """
suppressMessages(library(glmnet))
read <- function(name, rows) matrix(readBin(file.path("{folder}", name), "double", 1e8), rows, byrow = TRUE)
x <- read("x", {rows}); y <- read("y", {rows})[, 1]; folds <- read("folds", {splits})
for (split in seq_len({splits})) {{
  train <- folds[split, ] > 0
  fit <- suppressWarnings(cv.glmnet(x[train, ], y[train], family = "{family}", foldid = folds[split, train]))
  scores <- predict(fit, x[!train, ], s = "lambda.min")
  size <- length(unique(unlist(predict(fit, s = "lambda.min", type = "nonzero"))))
  cat(size, format(as.vector(scores), digits = 15), "\\n")
}}
"""


def _problems(options):
    for path in sorted(options.data.glob("*.csv*")):
        named = {"loss": "poisson"} if path.name.startswith("doctor") else {}
        named |= {"loss": "logistic"} if path.name.startswith("wine") else {}
        problem = plmodels.read(path, drop_missing=True, standardize=True, **named).preferring_logistic()
        yield "{}, {} × {}".format(path.name.partition(".")[0], *problem.X.shape), problem


def _splits(problem, seed):
    """(the training problem, its folds, the positions of its rows, those of the rows held out)"""
    for number in range(seed, seed + SPLITS):
        train, test = make_splits(problem, 0.3, number)[0]
        training = problem.subset(train)
        yield training, make_splits(training, 5, number), train, test


def _error(problem, test, scores):
    return problem.loss_function.at(problem.sample.y[test], scores).mean()


def _lasso(problem, splits):
    """(error, size) for each split."""
    folds = np.zeros((len(splits), len(problem.y)))
    for numbers, (_, inner, train, _) in zip(folds, splits, strict=True):
        for number, fold in enumerate(inner, 1):
            numbers[train[fold.test]] = number
    family = {"squared": "gaussian", "poisson": "poisson", "logistic": "binomial"}[problem.loss]
    with tempfile.TemporaryDirectory() as folder:
        for name, values in (("x", problem.X), ("y", problem.sample.y), ("folds", folds)):
            np.ascontiguousarray(values).tofile(Path(folder, name))
        family = "multinomial" if problem.multiclass else family
        script = IN_R.format(folder=folder, rows=len(problem.y), splits=len(splits), family=family)
        lines = subprocess.run(
            ["Rscript", "-"], input=script, capture_output=True, text=True, check=True
        ).stdout
    for line, (*_, test) in zip(lines.splitlines(), splits, strict=True):
        size, *scores = map(float, line.split())
        yield _error(problem, test, np.reshape(scores, (-1, len(test))).T.squeeze()), size


def accuracy(options):
    rows, ratios = [], []
    for name, problem in _problems(options):
        splits, ours = list(_splits(problem, options.seed)), []
        for training, folds, _, test in splits:
            fit = plmodels.tune(training, folds=folds).solution
            ours.append((_error(problem, test, fit.scores(problem.X[test])), len(fit.selected), fit.proved))
        (error, size, proved), lasso = np.mean(ours, axis=0), np.mean(list(_lasso(problem, splits)), axis=0)
        ratios.append((error / lasso[0], size / lasso[1]))
        rows.append(
            [name, problem.loss, f"{lasso[0]:.4g}", f"{ratios[-1][0]:.3f}", f"{size:.1f}", f"{lasso[1]:.1f}"]
        )
        rows[-1] += [f"{ratios[-1][1]:.2f}", f"{proved * SPLITS:.0f}"]
        print(*rows[-1], flush=True)
    error, size = map(geometric_mean, np.transpose(ratios))
    rows.append(["Geometric mean", "", "", f"{error:.3f}", "", "", f"{size:.2f}", ""])
    show(
        ["Data", "Loss", "The lasso's error", "Ours over it", "Features", "The lasso's", "Ratio", "Proved"],
        rows,
    )


def _l0learn(X, y, labelled):
    """Its seconds, or None if it crashes."""
    with tempfile.TemporaryDirectory() as folder:
        np.savez(file := Path(folder, "table.npz"), X=X, y=y)
        script = IN_L0LEARN.format(loss="Logistic" if labelled else "SquaredError", ridges=RIDGES)
        one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
        words = [os.environ["L0LEARN_PYTHON"], "-c", script, file]
        result = subprocess.run(words, stdout=subprocess.PIPE, text=True, env=one_thread)
    return None if result.returncode else float(result.stdout.split()[-1])


def speed(options):
    rows, times = [], []
    for name, problem in _problems(options):
        if problem.multiclass or problem.loss == "poisson":
            continue
        training, folds, *_ = next(_splits(problem, options.seed))
        plmodels.tune(training, folds=folds)
        started = time.perf_counter()
        tuning = plmodels.tune(training, folds=folds)
        proof = tuning.solution.seconds
        ours = time.perf_counter() - started - proof
        X, y = np.asfortranarray(training.X[:, training.X.std(axis=0) > 0]), training.sample.y
        if (theirs := _l0learn(X, y, problem.classes is not None)) is None:
            rows.append([name, "crashed", duration(ours), "", duration(proof)])
            continue
        times.append((ours, theirs))
        rows.append([name, duration(theirs), duration(ours), f"{ours / theirs:.2f}", duration(proof)])
    rows.append(["Geometric mean", "", "", f"{geometric_mean(np.divide(*np.transpose(times))):.2f}", ""])
    show(["Data", "L0Learn", "Ours", "Ours over it", "The final proof"], rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        main(__doc__, {"accuracy": accuracy, "speed": speed})
