"""What only a real process shows: imports, signals and a disk that fills."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest

from plmodels import Problem, formats

DATA = Path(__file__).parents[2] / "data"
PLMODELS = [sys.executable, "-m", "plmodels"]
HEAVY = {"pyomo", "numba", "pandas", "sklearn", "scipy", "matplotlib", "numpy"}
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full and POSIX signals")


@pytest.fixture(scope="module")
def noise(tmp_path_factory):
    """Random labels make every subset about as good as the next, so no proof comes soon."""
    rng, path = np.random.default_rng(0), tmp_path_factory.mktemp("noise") / "noise.dat"
    formats.write_dat(Problem(rng.normal(size=(150, 70)), rng.integers(2, size=150)), path)
    return path


def heed_ctrl_c():
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # tests that run in the background inherit "ignore"


def imported(*words):
    log = subprocess.run(
        [sys.executable, "-X", "importtime", *words], capture_output=True, text=True, check=True
    )
    return {line.rpartition("|")[2].strip().partition(".")[0] for line in log.stderr.splitlines()} & HEAVY


def test_importing_the_package_and_asking_for_help_load_nothing_heavy():
    assert imported("-c", "import plmodels") == set()
    assert imported("-m", "plmodels", "--help") == set()
    loading = "from plmodels.cli import COMMANDS, main; [main.get_command(None, name) for name in COMMANDS]"
    assert imported("-c", loading) <= {"numpy"}


def test_converting_a_table_loads_no_solver(tmp_path):
    assert imported("-m", "plmodels", "export", DATA / "wdbc.csv", "-o", tmp_path / "a.dat") == {"numpy"}


@linux_only
@pytest.mark.parametrize("name", ["a.dat", "a.lp", "a.mps", "a.nl"])
def test_a_write_that_fails_half_way_leaves_the_old_file(tmp_path, name):
    (tmp_path / name).write_text("old")
    capped = ["sh", "-c", 'ulimit -f 16 && exec "$@"', "sh", *PLMODELS]  # as a disk that fills does
    words = ["export", DATA / "absolute.dat", "-o", name]
    result = subprocess.run([*capped, *words], cwd=tmp_path, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (2, f"Error: Cannot write {name}: File too large.\n")
    assert (os.listdir(tmp_path), (tmp_path / name).read_text()) == ([name], "old")


@linux_only
def test_standard_output_on_a_full_disk():
    with open("/dev/full", "w") as full:
        result = subprocess.run([*PLMODELS, "solvers"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (result.returncode, result.stderr) == (1, "Error: No space left on device.\n")


@linux_only
@pytest.mark.parametrize("solver", ["native", "highs", "glpk", "cbc"])
def test_ctrl_c_gives_the_best_so_far_and_leaves_nothing_behind(tmp_path, noise, solver):
    words = ["solve", noise, "--lambda", "0.005", "--solver", solver, "--json"]
    with subprocess.Popen(
        [*PLMODELS, *words],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        start_new_session=True,
        preexec_fn=heed_ctrl_c,
    ) as process:
        assert any(" best " in line for line in process.stderr)
        children = psutil.Process(process.pid).children(recursive=True)
        os.killpg(process.pid, signal.SIGINT)
        output, errors = process.communicate(timeout=60)
    solution = json.loads(output)
    assert (process.returncode, solution["status"]) == (0, "interrupted")
    assert 0 <= solution["bound"] < solution["objective"] < 1
    assert "Traceback" not in errors
    assert not any(child.is_running() for child in children)
    assert os.listdir(tmp_path) == []


@linux_only
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_while_reading_gives_one_message(tmp_path, stop):
    os.mkfifo(tmp_path / "a.csv")
    with subprocess.Popen(
        [*PLMODELS, "solve", tmp_path / "a.csv"], stderr=subprocess.PIPE, text=True, preexec_fn=heed_ctrl_c
    ) as process:
        with open(tmp_path / "a.csv", "w"):  # returns once the reader has opened it
            process.send_signal(stop)
        assert (process.wait(60), process.stderr.read()) == (1, "Error: Interrupted.\n")
