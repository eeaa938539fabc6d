import dataclasses
import json

import numpy as np
import pytest
from click.testing import CliRunner

from plmodels import InputError, Problem, solve
from plmodels.cli import main
from plmodels.studies import catalogue, linear, plot_study, simulate, tables, weston
from plmodels.studies.study import Study

PNG = b"\x89PNG"


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / "cache")


def untimed(records):
    return [{label: {**record, "seconds": 0} for label, record in each.items()} for each in records]


@pytest.mark.parametrize("name", ["separable", "overlapping", "cubic", "lad", "least-squares", "four-class"])
def test_a_few_replications_are_near_the_published_errors(name, tmp_path):
    outcome = simulate(name, 3)
    for row in outcome.rows:
        theirs = row["published"]
        assert abs(row["test_error"] - theirs["test_error"]) < 4 * theirs["test_error_sd"], row["label"]
        assert row["proved"] == 1
    sizes = {row["penalty"]: row["model_size"] for row in reversed(outcome.rows)}
    assert sizes["l2"] == len(outcome.study.features) > sizes.get("l0l1", sizes.get("supnorm"))
    assert all(len(line) == len(table.header) for table in tables(outcome) for line in table.rows)
    if name in ("cubic", "four-class"):
        plot_study(outcome, tmp_path / "study.png")
        assert (tmp_path / "study.png").read_bytes().startswith(PNG)


def test_the_bias_of_large_coefficients_shrinks_with_gamma():
    """Liu and Wu's Theorem 2: at one λ, the bias is −γ λ A⁻¹ sign(w) / 2, with A the inputs' covariance."""
    gammas, lam, large = (1.0, 0.8, 0.5, 0.3, 0.1, 0.01), 0.3, [0, 1, 4]
    samples = [Problem(*linear(200, seed), lam=lam) for seed in range(100)]
    means = np.array(
        [np.mean([solve(each.replace(gamma=g)).coef for each in samples], axis=0) for g in gammas]
    )
    bias = (means[:, large] - [3, 1.5, 2]).sum(axis=1)
    covariance = 0.5 ** np.abs(np.subtract.outer(large, large))
    assert (np.diff(bias) > 0).all()
    np.testing.assert_allclose(bias, -np.array(gammas) * lam * np.linalg.inv(covariance).sum() / 2, atol=0.08)


def test_ionosphere_reports_the_share_of_fits_proved(monkeypatch, tmp_path):
    monkeypatch.setattr(catalogue, "_IONOSPHERE_EFFORT", 1.0)
    outcome = simulate("ionosphere", 1)
    combined, l1, l2 = outcome.rows
    assert 0 < combined["proved"] < 1 == l1["proved"] == l2["proved"] and l2["model_size"] == 33
    assert all(0.03 < row["test_error"] < 0.27 for row in outcome.rows)
    plot_study(outcome, tmp_path / "study.png")


def test_weston_sparse_methods_beat_dense_ones(tmp_path):
    outcome = simulate("weston", 1)
    errors = {row["label"].split(",")[0]: row["test_error"] for row in outcome.rows if row["n"] == 100}
    assert max(errors["L1 SVM"], errors["SCAD SVM"]) < 0.1 < min(errors["SVM"], errors["DWD"])
    plot_study(outcome, tmp_path / "study.png")


def test_genes_runs_on_any_table_through_the_command(tmp_path):
    X, y = weston(24, 0, p=110)
    X[:, 2:30] += 20 * y[:, None]
    labels = np.where(y > 0, "sick", np.where(np.arange(24) % 2, "well", "young"))
    lines = [[f"g{j}" for j in range(110)] + ["class"], *np.column_stack((X, labels))]
    (tmp_path / "genes.csv").write_text("\n".join(map(",".join, lines)))
    words = ["simulate", "genes", "--data", str(tmp_path / "genes.csv"), "--replications", "2", "--json"]
    result = CliRunner().invoke(main, [*words, "--positive", "sick", "--plot", str(tmp_path / "genes.png")])
    rows = json.loads(result.stdout)["rows"]
    assert [row["model_size"] for row in rows[:6]] == [50, 100, 50, 100, 110, 110]
    assert all(row["test_error"] == 0 for row in rows[:6]) and all(row["model_size"] < 24 for row in rows[6:])
    refused = CliRunner().invoke(main, [*words, "--positive", "sik"])
    assert refused.exit_code == 2 and "Did you mean 'sick'" in refused.stderr


def test_the_command_prints_the_promised_keys(tmp_path):
    result = CliRunner().invoke(
        main, ["simulate", "least-squares", "--replications", "2", "--seed", "5", "--json"]
    )
    rows = json.loads(result.stdout)["rows"]
    assert [row["gamma"] for row in rows] == [0, 0.01, 0.1, 0.3, 0.5, 0.8, 1, None]
    assert all(row["correct_zeros"] + row["incorrect_zeros"] + row["model_size"] == 8 for row in rows)
    assert {"penalty", "test_error", "test_error_sd", "correct_models", "seconds"} <= rows[0].keys()
    assert not list((tmp_path / "cache").rglob("*.jsonl"))


def test_a_replication_depends_only_on_the_seed_and_its_number():
    outcome = simulate("least-squares", 3, 7)
    assert untimed([outcome.study.replicate(7, 2)]) == untimed(outcome.records[2:])
    assert untimed([outcome.study.replicate(8, 2)]) != untimed(outcome.records[2:])


@pytest.mark.parametrize("named", [True, False])
def test_an_interrupted_study_resumes_with_nothing_lost(named, tmp_path, monkeypatch):
    checkpoint = tmp_path / "run.jsonl" if named else True

    def interrupt(done, total):
        if done == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        simulate("least-squares", 3, checkpoint=checkpoint, progress=interrupt)
    (file,) = tmp_path.rglob("*.jsonl")
    file.write_text(file.read_text() + '{"replication": 2, "reco')  # as a crash would leave it
    whole, replicate, numbers = simulate("least-squares", 3), Study.replicate, []
    monkeypatch.setattr(Study, "replicate", lambda *args: numbers.append(args[2]) or replicate(*args))
    resumed = simulate("least-squares", 3, checkpoint=checkpoint)
    assert numbers == [2] and untimed(resumed.records) == untimed(whole.records)
    assert simulate("least-squares", 3, checkpoint=checkpoint).resumed == (3 if named else 0)


def test_a_foreign_checkpoint_is_refused_and_left_alone(tmp_path):
    run, notes = tmp_path / "run.jsonl", tmp_path / "notes.txt"
    simulate("least-squares", 1, checkpoint=run)
    notes.write_text("my notes")
    for file, message in ((run, "another run"), (notes, "not a study's checkpoint")):
        before = file.read_bytes()
        with pytest.raises(InputError, match=message):
            simulate("least-squares", 1, seed=1, checkpoint=file)
        assert file.read_bytes() == before


def test_distances_are_in_standard_errors():
    outcome = simulate("least-squares", 2)
    hundred = dataclasses.replace(outcome, records=outcome.records * 50)
    theirs = {"test_error": 1.0, "test_error_sd": 0.4, "correct_models": 40}
    row = {"test_error": 1.1, "test_error_sd": 0.3, "correct_models": 60, "published": theirs}
    assert hundred.distance(row, "test_error") == pytest.approx(2)
    assert hundred.distance(row, "correct_models") == pytest.approx(8**0.5)
