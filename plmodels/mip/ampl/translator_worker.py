"""The child process that runs GLPK's translator on the file `model`, and data from standard input.

GLPK aborts on some faults, and cannot be interrupted.
This is run as a script and imports nothing from plmodels, so that it starts in a few milliseconds.
"""

import ctypes
import json
import os
import sys
import time
from typing import Any

import swiglpk as glpk


def _text(name: str) -> str:
    """GLPK may cut a long name in the middle of a character."""
    return name.encode(errors="surrogateescape").decode(errors="ignore")


def _rows(problem: Any) -> list[Any]:
    """Each row's name, limits and span in the two files of entries. swiglpk would give those singly."""
    size = glpk.glp_get_num_cols(problem) + 1
    buffers = glpk.intArray(size), glpk.doubleArray(size)
    places = (ctypes.c_int * size).from_address(int(buffers[0].this))
    coefficients = (ctypes.c_double * size).from_address(int(buffers[1].this))
    rows, start = [], 0
    with open("places", "wb") as places_file, open("coefficients", "wb") as coefficients_file:
        for i in range(1, glpk.glp_get_num_rows(problem) + 1):
            count = glpk.glp_get_mat_row(problem, i, *buffers)
            places_file.write(memoryview(places)[1 : count + 1])
            coefficients_file.write(memoryview(coefficients)[1 : count + 1])
            limits = glpk.glp_get_row_lb(problem, i), glpk.glp_get_row_ub(problem, i)
            rows.append((_text(glpk.glp_get_row_name(problem, i)), *limits, start, start + count))
            start += count
    return rows


def main() -> None:
    started = time.monotonic()
    glpk.glp_mem_limit(int(sys.argv[1]))
    translator, problem = glpk.glp_mpl_alloc_wksp(), glpk.glp_create_prob()
    if (
        glpk.glp_mpl_read_model(translator, "model", 1)
        or glpk.glp_mpl_read_data(translator, "/dev/stdin")
        or glpk.glp_mpl_generate(translator, None)
    ):
        sys.exit(1)
    glpk.glp_mpl_build_prob(translator, problem)
    columns = [
        (
            _text(glpk.glp_get_col_name(problem, j)),
            glpk.glp_get_col_lb(problem, j),
            glpk.glp_get_col_ub(problem, j),
            glpk.glp_get_col_kind(problem, j) != glpk.GLP_CV,
        )
        for j in range(1, glpk.glp_get_num_cols(problem) + 1)
    ]
    with open("answer.json", "w") as file:
        file.write(
            json.dumps({"columns": columns, "rows": _rows(problem), "seconds": time.monotonic() - started})
        )


if __name__ == "__main__":
    main()
    os._exit(0)  # sooner than freeing the model
