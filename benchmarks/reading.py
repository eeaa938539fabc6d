"""Reading speed against glpsol, pandas and scikit-learn, and start-up against a bare interpreter.

python benchmarks/reading.py [dat] [tables] [others] [start] [wide]
"""

import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import random_array
from sklearn.datasets import dump_svmlight_file, load_svmlight_file
from tabulate import tabulate

import plmodels
from plmodels import formats

SCHEMA = """set OBS; set FEATURES; param loss symbolic; param penalty symbolic; param gamma; param epsilon;
param y {OBS}; param x {OBS, FEATURES}; end;"""


def seconds(work, repeat):
    return min(timeit.repeat(work, number=1, repeat=repeat))


def command(*words):
    return lambda: subprocess.run(words, check=True, stdout=subprocess.DEVNULL)


def cells(rows, columns):
    return np.random.default_rng(0).normal(size=(rows, columns + 1)).round(5)


def dat(folder, shapes=((200, 500), (2000, 500), (200, 5000))):
    (folder / "schema.mod").write_text(SCHEMA)
    path = folder / "a.dat"
    for rows, columns in shapes:
        values = cells(rows, columns)
        formats.write_dat(plmodels.Problem(values[:, 1:], values[:, 0]), path)
        glpsol = command("glpsol", "--check", "-m", folder / "schema.mod", "-d", path)
        yield f".dat, {rows} × {columns}", lambda: formats.read(path), "`glpsol --check`", glpsol, 3


def tables(folder, shapes=((200, 500), (72, 7129), (100_000, 20)), repeat=3):
    path = folder / "a.csv"
    for rows, columns in shapes:
        header = ",".join([*(f"g{j}" for j in range(columns)), "y"])
        np.savetxt(path, cells(rows, columns), "%.5f", ",", header=header, comments="")
        ours, theirs = lambda: formats.read(path), lambda: pd.read_csv(path).to_numpy()
        yield f"CSV, {rows} × {columns}", ours, "`pandas.read_csv`", theirs, repeat


def others(folder, rows=4000, columns=10_000):
    sparse, turned, book = folder / "a.libsvm", folder / "genes.csv", folder / "a.xlsx"
    X = random_array((rows, columns), density=0.004, format="csr", rng=0)
    dump_svmlight_file(X, np.arange(rows) % 2, str(sparse), zero_based=False)
    ours, theirs = lambda: formats.read(sparse), lambda: load_svmlight_file(sparse)
    yield f"LIBSVM, {rows} × {columns}", ours, "`load_svmlight_file`", theirs, 3

    pd.DataFrame(cells(72, 7129)).add_prefix("g").add_prefix("s", axis=0).T.to_csv(turned)
    ours, theirs = lambda: formats.load(turned, transpose=True), lambda: pd.read_csv(turned, index_col=0).T
    yield "CSV, 72 × 7129, transposed", ours, "`pandas.read_csv`", theirs, 3

    pd.DataFrame(cells(5000, 20)).add_prefix("g").to_excel(book, index=False)
    yield (
        ".xlsx, 5000 × 20",
        lambda: formats.read(book),
        "`pandas.read_excel`",
        lambda: pd.read_excel(book),
        3,
    )


def wide(folder):
    return tables(folder, [(200, 100_000)], repeat=1)


def start(folder):
    bare = command(sys.executable, "-c", "pass")
    script = Path(sys.executable).with_name("plmodels")
    yield "`plmodels --help`", command(script, "--help"), "`python -c pass`", bare, 20
    yield "`import plmodels`", command(sys.executable, "-c", "import plmodels"), "`python -c pass`", bare, 20


def main():
    groups = {group.__name__: group for group in (dat, tables, others, wide, start)}
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or groups:
            for work, ours, peer, theirs, repeat in groups[name](Path(folder)):
                our_time, their_time = seconds(ours, repeat), seconds(theirs, repeat)
                rows.append([work, our_time, peer, their_time, our_time / their_time])
    header = ["Work", "Ours (s)", "Peer", "Peer (s)", "Ours / peer"]
    print(tabulate(rows, header, "github", floatfmt=("", ".3f", "", ".3f", ".2f")))


if __name__ == "__main__":
    main()
