"""What the pictures hold is read back from the figure just before it is written."""

import numpy as np
import pytest
from matplotlib.figure import Figure

import plmodels
from plmodels import InputError, Problem, plots
from plmodels.selection import rank, tune
from plmodels.studies import four_class, linear

NAMES = ["cost in $, \\frac{$", "_hidden", *"cdefgh"]


@pytest.fixture
def drawn(monkeypatch):
    axes, savefig = [], Figure.savefig
    monkeypatch.setattr(
        Figure, "savefig", lambda self, *args, **kw: (axes.extend(self.axes), savefig(self, *args, **kw))
    )
    return axes


def test_the_path_picture_holds_the_coefficients(drawn, tmp_path):
    solutions = plmodels.path(Problem(*linear(80, 0), feature_names=NAMES), [0.5, 50.0, 0.0])
    plots.plot_path(solutions, tmp_path / "path.svg")
    coefficients, sizes = drawn
    np.testing.assert_allclose(coefficients.lines[0].get_ydata(), [solutions[k].coef[0] for k in (1, 0, 2)])
    assert "_hidden" in [text.get_text() for text in coefficients.get_legend().get_texts()]
    assert sizes.lines[0].get_ydata().tolist() == [0, 3, 8]
    assert "<svg" in (tmp_path / "path.svg").read_text()


def test_the_tuning_picture_holds_the_curve_and_the_frequencies(drawn, tmp_path):
    tuning = tune(Problem(*four_class(60, 0, p=4), "hinge"), 5, [0.01, 1.0], folds=3)
    plots.plot_tuning(tuning, tmp_path / "tuning.PDF")
    curve, frequencies, *_ = drawn
    assert [y for line in curve.lines[:2] for y in line.get_ydata()] == [
        trial.score for trial in tuning.trials
    ]
    assert [bar.get_width() for bar in frequencies.patches] == list(tuning.frequent().values())
    assert (tmp_path / "tuning.PDF").read_bytes().startswith(b"%PDF")


def test_the_recipes_picture_has_a_curve_for_each_kind_and_room_for_long_names(drawn, tmp_path):
    names = [f"{j} of the WIDEST NAMES THAT A SURVEY WOULD GIVE ITS COLUMNS" for j in range(8)]
    tuning = tune(Problem(*linear(80, 0), feature_names=names), folds=2)
    plots.plot_tuning(tuning, tmp_path / "tuning.png")
    curves = {line.get_label(): line for line in drawn[0].lines}
    lasso = [[trial.mean_size, trial.score] for trial in tuning.trials if trial.share == 1]
    assert curves["lasso"].get_xydata().tolist() == lasso
    ridges = {trial.ridge for trial in tuning.trials if trial.share is None}
    assert sum(name.startswith("subsets, ridge") for name in curves) == len(ridges) > 1
    for panel in drawn:
        whole, legend = panel.get_tightbbox(), panel.get_legend()
        assert panel.bbox.width >= 4 * panel.figure.dpi
        assert (whole.min >= 0).all() and (whole.max <= panel.figure.bbox.max).all()
        assert not legend or not any(legend.get_window_extent().overlaps(each.bbox) for each in drawn)


def test_the_comparison_picture_holds_the_times(drawn, tmp_path):
    comparison = plmodels.compare(Problem(*linear(20, 0, p=5), "absolute", lam=0.1))
    plots.plot_comparison(comparison, tmp_path / "compare.png")
    assert [bar.get_width() for bar in drawn[1].patches] == [
        run["seconds"] for run in comparison.to_dict()["runs"]
    ]


def test_an_infinite_score_can_be_drawn(drawn, tmp_path):
    y = np.arange(20) % 2
    plots.plot_ranking(rank(Problem(np.column_stack((np.sin(np.arange(20)), y)), y)), tmp_path / "rank.png")
    perfect, other = (bar.get_width() for bar in drawn[0].patches)
    assert np.inf > perfect > other > 0


def test_the_thresholding_rules_are_the_closed_forms(drawn, tmp_path):
    plots.plot_penalties(tmp_path / "penalties.png")
    _, _, l1, l2, scad, _ = drawn[2].lines
    z = l1.get_xdata()
    soft = np.sign(z) * np.maximum(np.abs(z) - 1, 0)
    firm = np.where(np.abs(z) <= 2, soft, np.where(np.abs(z) <= 3.7, (2.7 * z - 3.7 * np.sign(z)) / 1.7, z))
    for line, expected in ((l1, soft), (l2, z / 3), (scad, firm)):
        np.testing.assert_allclose(line.get_ydata(), expected, atol=5e-3)


def test_an_unknown_format_writes_nothing(tmp_path):
    with pytest.raises(InputError, match=r"\.png"):
        plots.plot_penalties(tmp_path / "picture")
    assert not list(tmp_path.iterdir())
