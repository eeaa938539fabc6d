"""A cold cache, a damaged one, and kernels run as Python. Only a tiny entry is compiled afresh."""

import copy
import json
import os
import shutil
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from click.testing import CliRunner

import plmodels
from plmodels.cli import main
from plmodels.losses import LOSSES
from plmodels.native import ahead, small
from plmodels.native.jit import compiler, entry, kernel, record
from plmodels.native.reference import by_reference
from plmodels.native.running import cache, entries, interpreter

ROOT = Path(__file__).parents[2]


@by_reference
class Ledger(NamedTuple):
    state: np.void
    table: np.ndarray
    doubled: bool


@kernel
def _add_row(ledger, row):
    for value in ledger.table[row]:
        ledger.state.total += value * (1 + ledger.doubled)


def _add_up(ledger, row):
    ledger.state.calls += 1
    ledger.table[-1, 0] = 10.0
    _add_row(ledger, row)
    return ledger.state.total, ledger.state.calls


def new_ledger(table=None):
    state = record(np.dtype([("total", float), ("calls", np.int64)]))
    return Ledger(state, np.arange(6.0).reshape(2, 3) if table is None else table, True)


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Call it for the tiny entry as a new process finds it. `start.compiled` lists the compilations."""
    from plmodels.native.compiling import linker

    def start(may_interpret=False):
        fresh = {"may_interpret": may_interpret, "interpreted": defaultdict(float), "_said": set()}
        for name, value in (fresh | {"silent": False}).items():
            monkeypatch.setattr(compiler, name, value)
        return entry(_add_up)

    start.compiled, build = [], linker.machine_code
    monkeypatch.setattr(linker, "machine_code", lambda *given: start.compiled.append(given) or build(*given))
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    return start


@pytest.mark.parametrize("may_interpret", [False, True])
@pytest.mark.parametrize("arrange", [np.copy, np.asfortranarray, lambda table: table.repeat(2, 1)[:, ::2]])
def test_an_entry_reads_and_changes_its_arguments(start, may_interpret, arrange):
    add_up, ledger = start(may_interpret), new_ledger(arrange(np.arange(6.0).reshape(2, 3)))
    assert add_up(ledger, -1) == (38.0, 1)
    assert add_up(ledger, np.int32(0)) == (44.0, 2)
    assert ledger.table[1, 0] == 10 and len(start.compiled) == (not may_interpret)


def test_an_integer_for_a_float_needs_no_version_of_its_own(start):
    def halve(number: float):
        return number / 2

    start()
    assert list(map(entry(halve), (3, 3.0, np.int32(3)))) == [1.5] * 3 and len(start.compiled) == 1


def test_a_copy_of_a_tuple_does_not_point_into_the_original(start):
    add_up, ledger = start(), new_ledger()
    add_up(ledger, 0)
    ledger.table[1, 0] = 0.0
    for other in (copy.deepcopy(ledger), ledger._replace(table=ledger.table.copy())):
        add_up(other, 0)
        assert (other.table[1, 0], ledger.table[1, 0]) == (10, 0)


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:200], lambda data: data[:-300] + bytes(300)]
)
def test_a_damaged_file_is_rebuilt(start, damage):
    start()(new_ledger(), 0)
    (file,) = cache.folder().iterdir()
    file.write_bytes(damage(file.read_bytes()))
    assert [start()(new_ledger(), 0) for _ in range(2)] == [(6.0, 1)] * 2
    assert len(start.compiled) == 2


def test_an_unwritable_cache_is_bypassed_but_fails_the_compile_command(start, tmp_path, capsys, monkeypatch):
    (tmp_path / "cache").write_text("a file where the folder should be")
    assert start(may_interpret=True)(new_ledger(), 0) == start()(new_ledger(), 0) == (6.0, 1)
    assert "Set NUMBA_CACHE_DIR" in capsys.readouterr().err
    monkeypatch.setattr(ahead, "_tasks", lambda: [start()(new_ledger(), 0)])
    result = CliRunner().invoke(main, ["compile"])
    assert result.exit_code == 2 and "Set NUMBA_CACHE_DIR" in result.output


def test_the_cache_is_named_after_the_source_and_not_its_place(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "plmodels", tmp_path / "moved", ignore=shutil.ignore_patterns("__pycache__"))
    here = cache._build()
    monkeypatch.setattr(cache, "_PACKAGE", tmp_path / "moved")
    assert cache._build.__wrapped__() == here
    (tmp_path / "moved" / "losses" / "huber.py").write_text("")
    assert cache._build.__wrapped__() != here


def test_a_call_that_runs_out_of_time_is_undone_and_repeated_in_machine_code(start, monkeypatch):
    monkeypatch.setattr(entries, "_PATIENCE", 1e-12)
    monkeypatch.setattr(interpreter.time, "thread_time", iter(range(100)).__next__)
    assert start(may_interpret=True)(new_ledger(), 0) == (6.0, 1)
    assert len(start.compiled) == 1


def test_ctrl_c_in_python_leaves_the_arguments_as_they_were():
    def stopped(ledger):
        _add_up(ledger, 0)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interpreter.run(stopped, (ledger := new_ledger(),), np.inf)
    assert (ledger.state["calls"], ledger.table[1, 0]) == (0, 3)


@pytest.mark.parametrize("one_process", [True, False])
def test_many_small_calls_end_up_compiled(start, monkeypatch, one_process):
    monkeypatch.setattr(interpreter.time, "thread_time", iter(np.arange(0, 100, 0.1)).__next__)
    add_up, compiled = start(may_interpret=True), []
    for _ in range(10 if one_process else 40):
        add_up = add_up if one_process else start(may_interpret=True)
        assert add_up(new_ledger(), 0) == (6.0, 1)
        compiled.append(len(start.compiled))
    assert (compiled[2], compiled[-1]) == (0, 1)


def test_arithmetic_that_python_would_do_differently_is_refused(start):
    start()
    with pytest.raises(Exception, match="arithmetic on truths"):
        entry(lambda x: (x[0] > 0) + (x[1] > 0))(np.ones(2))


def sample(loss, classes=2, **settings):
    random = np.random.default_rng(1)
    X = random.normal(size=(20, 4))
    score = X[:, 0] - X[:, 1] + random.normal(size=20)
    y = (
        score
        if loss in ("squared", "absolute", "quantile", "huber")
        else score.argsort().argsort() * classes // 20
    )
    return plmodels.Problem(X, y, loss=loss, **{"lam": 0.03} | settings)


@pytest.mark.parametrize(
    ("problem", "method"),
    [
        *((sample(loss), "exact") for loss in LOSSES),
        *((sample(loss, penalty="mcp"), "local") for loss in ("hinge", "squared", "logistic")),
        *((sample(loss, classes=3), "exact") for loss in ("hinge", "logistic")),
        (sample("hinge", ridge=0.05), "exact"),
        (sample("squared", penalty="lq"), "exact"),
        (sample("squared", lam=0.0, max_features=3), "exact"),
        (sample("absolute", needs=[("x1", "x3")], upper=0.5), "exact"),
    ],
)
def test_python_and_machine_code_find_the_same_fit(problem, method, monkeypatch):
    compiled, calls = plmodels.solve(problem, method=method), []

    def in_python(self, *arguments):
        calls.append(self)
        return interpreter.run(self.function, arguments, np.inf)

    monkeypatch.setattr(entries.Entry, "__call__", in_python)
    plain = plmodels.solve(problem, method=method, time_limit=None)
    assert calls and (plain.status, plain.selected) == (compiled.status, compiled.selected)
    assert (plain.objective, plain.bound) == pytest.approx((compiled.objective, compiled.bound), rel=1e-9)
    assert plain.coef == pytest.approx(compiled.coef, rel=1e-6)


@pytest.mark.parametrize("rows", [5, 30])
def test_a_table_with_a_repeated_column_waits_for_machine_code(rows, monkeypatch):
    monkeypatch.setattr(compiler, "may_interpret", True)
    X = np.random.default_rng(0).normal(size=(rows, 8))
    small.compile_unless_small(plmodels.Problem(X, X[:, 0], lam=0.1))
    assert compiler.may_interpret
    small.compile_unless_small(plmodels.Problem(np.column_stack((X, 1 - 3 * X[:, 2])), X[:, 0], lam=0.1))
    assert not compiler.may_interpret


def test_the_starter_file_is_proved_on_a_cold_cache_without_numba_or_scipy(tmp_path):
    run = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "plmodels", "solve", ROOT / "data/starter.dat", "--json"],
        env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)},
        capture_output=True,
        text=True,
        check=True,
    )
    answer = json.loads(run.stdout)
    assert (answer["status"], answer["objective"]) == ("optimal", pytest.approx(0.19992863))
    assert not {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()} & {"numba", "scipy"}


def test_compile_reaches_every_entry_in_the_source(monkeypatch):
    reached, run = set(), entries.Entry.__call__
    monkeypatch.setattr(
        entries.Entry, "__call__", lambda self, *given: reached.add(self.__name__) or run(self, *given)
    )
    monkeypatch.setattr(compiler, "silent", False)
    monkeypatch.setattr(compiler, "loaded", set())
    assert CliRunner().invoke(main, ["compile"]).exit_code == 0  # into the usual cache, as other tests do
    sources = "".join(file.read_text() for file in (ROOT / "plmodels" / "native").rglob("*.py"))
    assert reached == {text.partition("(")[0] for text in sources.split("@entry\ndef ")[1:]}
