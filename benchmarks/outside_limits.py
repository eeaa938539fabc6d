"""How soon a time limit or Ctrl-C ends a command on the template route, and how good its answer is.

python benchmarks/outside_limits.py [CASE ...] [--solver S] [--seconds 3] [--ctrl-c] [--rows N] [--features P]

"Over" runs from the limit or Ctrl-C to the end of the process. The clock starts once the data is read.
The exit status is 1 if that is above two seconds, or if no feature is selected.
"""

import argparse
import json
import signal
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

# The response's kind, and the command.
CASES = {
    "hinge": ("classes", "solve --loss hinge"),
    "absolute": ("values", "solve --loss absolute"),
    "squared": ("values", "solve --loss squared"),
    "lasso": ("values", "solve --loss absolute --penalty l1"),
    "ridge": ("classes", "solve --loss hinge --penalty l2"),
    "logistic": ("classes", "solve --loss logistic"),
    "mod": ("values", "solve --loss absolute --model capped.mod"),
    "mod-rows": ("values", "solve --loss absolute --model rows.mod"),
    "compare": ("classes", "compare --loss hinge --formulation tight"),
}
MODELS = {
    "capped.mod": "subject to capped {j in FEATURES}: w[j] <= 0.8;",
    "rows.mod": "subject to near {i in OBS}: y[i] - b - sum {j in FEATURES} x[i,j] * w[j] <= 100;",
}
# The command, which says when its clock starts.
PROGRAM = """
from plmodels import api, cli

def announced(call):
    return lambda *arguments, **options: print(flush=True) or call(*arguments, **options)

api.solve, api.compare = announced(api.solve), announced(api.compare)
cli.run()
"""

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("cases", nargs="*", choices=CASES)
parser.add_argument("--solver", action="append")
parser.add_argument("--seconds", type=float, default=3)
parser.add_argument("--ctrl-c", action="store_true", help="press it after the seconds, and set no limit")
parser.add_argument("--rows", type=int, default=5000)
parser.add_argument("--features", type=int, default=200)
options = parser.parse_args()


def write_inputs(folder):
    random = np.random.default_rng(0)
    X = random.normal(size=(options.rows, options.features))
    values = X[:, :10] @ np.linspace(0.1, 1, 10) + random.normal(size=options.rows)
    header = ",".join([*(f"x{j}" for j in range(options.features)), "y"])
    for kind, y in (("values", values), ("classes", np.sign(values))):
        np.savetxt(folder / f"{kind}.csv", np.column_stack((X, y)), "%.5g", ",", header=header, comments="")
    for name, text in MODELS.items():
        (folder / name).write_text(text)


def measure(folder, case, solver):
    kind, words = CASES[case]
    limit = [] if options.ctrl_c else ["--time-limit", str(options.seconds)]
    arguments = [*words.split(), f"{kind}.csv", "--lambda", "0.002", "--solver", solver, "--json", *limit]
    with subprocess.Popen(
        [sys.executable, "-c", PROGRAM, *arguments], cwd=folder, stdout=subprocess.PIPE
    ) as child:
        child.stdout.readline()
        due = time.monotonic() + options.seconds
        if options.ctrl_c:
            time.sleep(options.seconds)
            child.send_signal(signal.SIGINT)
        answer = json.loads(child.stdout.read())
    if child.returncode not in (0, 1):
        sys.exit(f"{case} on {solver} ended with status {child.returncode}.")
    return time.monotonic() - due, answer.get("runs", [answer])[0]


failed = False
print("| Case | Solver | Over, s | Status | Objective | Bound | Features |\n|---|---|---|---|---|---|---|")
with TemporaryDirectory() as name:
    write_inputs(Path(name))
    for case in options.cases or CASES:
        for solver in options.solver or ["highs", "cbc", "glpk", "scip"]:
            over, run = measure(Path(name), case, solver)
            count = len(run["selected"] or ())
            figures = f"{over:.1f} | {run['status']} | {run['objective']} | {run['bound']} | {count}"
            print(f"| {case} | {solver} | {figures} |", flush=True)
            failed |= over > 2 or not count
sys.exit(failed)
