"""The time that `plmodels tune` takes with its default options: up to two minutes a table.

python benchmarks/tuning.py TABLE...
"""

import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

from tabulate import tabulate

COMMAND = shutil.which("plmodels", path=Path(sys.executable).parent)


def row(table):
    started = time.perf_counter()
    tuned = json.loads(subprocess.check_output([COMMAND, "tune", table, "--drop-missing", "--json"]))
    seconds, proved = time.perf_counter() - started, f"{tuned['proved_fits']} of {tuned['fits']}"
    return [Path(table).name.split(".")[0], f"{seconds:.0f}", len(tuned["selected"]), tuned["status"], proved]


if __name__ == "__main__":
    header = ["Data", "Seconds", "Features", "Chosen model", "Fold fits proved"]
    print(tabulate(map(row, sys.argv[1:]), header, "github"))
