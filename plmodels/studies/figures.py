"""Each study's picture."""

from collections.abc import Callable
from typing import Any

import numpy as np

from plmodels.aliases import FilePath, Floats
from plmodels.plots.canvas import bars, label, panels
from plmodels.studies.designs import cubic_basis
from plmodels.studies.outcome import Outcome
from plmodels.studies.published import WESTON_SIZES


def _errors(panel: Any, outcome: Outcome) -> None:
    places = np.arange(len(outcome.rows))
    sources = (
        ("ours", outcome.rows, outcome.replications, -0.12),
        ("published", [row["published"] for row in outcome.rows], outcome.study.replications, 0.12),
    )
    for name, rows, count, offset in sources:
        spread = [2 * (row["test_error_sd"] or 0.0) / count**0.5 for row in rows]
        panel.errorbar(
            [row["test_error"] for row in rows], places + offset, xerr=spread, fmt="o", ms=4, label=name
        )
    panel.set_yticks(places, [row["label"] for row in outcome.rows], fontsize=9)
    panel.set(title="Test error ± two standard errors", ylim=(len(places) - 0.4, -0.6))
    panel.legend(frameon=False)


def _correct_models(panel: Any, outcome: Outcome) -> None:
    rows = outcome.rows
    ours = [100 * row["correct_models"] / outcome.replications for row in rows]
    theirs = [100 * row["published"]["correct_models"] / outcome.study.replications for row in rows]
    bars(panel, [row["label"] for row in rows], ours, height=-0.35, align="edge")
    panel.barh(range(len(rows)), theirs, height=0.35, align="edge")
    panel.set(title="Exactly the true features", xlabel="percent of replications", xlim=(0, 100))


def _frequencies(panel: Any, outcome: Outcome) -> None:
    names = outcome.study.features
    for row, marker in zip(outcome.rows, "os^", strict=True):
        shares = [row["frequency"][name] for name in names]
        (line,) = panel.plot(shares, marker + "-", ms=4, linewidth=1, label=row["label"])
        if theirs := row["published"].get("frequency"):
            panel.plot(list(theirs.values()), "x", ms=5, color=line.get_color())
    crosses = " (×: published)" if theirs else ""
    panel.set_xticks(range(len(names)), [label(name) for name in names], rotation=90, fontsize=7)
    panel.set(title=f"Selection frequency{crosses}", ylim=(-0.03, 1.18), yticks=np.linspace(0, 1, 6))
    panel.legend(frameon=False, ncols=3, loc="upper center", fontsize=9)


def _boundaries(
    panel: Any,
    outcome: Outcome,
    labels: list[str],
    limit: float,
    basis: Callable[[Floats], Floats],
    bayes: Callable[[Floats, Floats], Floats],
) -> None:
    """The first replication's classifiers in the plane of x1 and x2, with the other inputs at zero."""
    *_, draw = outcome.study.draw(outcome.seed, 0)
    X, y = draw.train
    for sign, marker in ((1, "+"), (-1, ".")):
        panel.plot(*X[y == sign, :2].T, marker, color="0.6", ms=4)
    x1, x2 = np.meshgrid(*[np.linspace(-limit, limit, 200)] * 2)
    plane = basis(np.column_stack((x1.ravel(), x2.ravel(), np.zeros((x1.size, 2)))))
    curves = {"Bayes": (bayes(x1, x2), "black")}
    for colour, name in enumerate(labels):
        record = outcome.records[0][name]
        scores = plane @ record["coef"][: plane.shape[1]] + record["intercept"]
        curves[name.split(", n =")[0]] = (scores.reshape(x1.shape), f"C{colour}")
    for name, (scores, shade) in curves.items():
        if scores.min() < 0 < scores.max():
            panel.contour(x1, x2, scores, [0], colors=shade, linewidths=1.3)
        panel.plot([], [], color=shade, label=name)
    panel.set(title="Boundaries in one replication", xlabel="x1", ylabel="x2")
    panel.set(xlim=(-limit, limit), ylim=(-limit, limit))
    panel.legend(fontsize=8, loc="lower left", framealpha=0.9)


def _cubic_boundaries(panel: Any, outcome: Outcome) -> None:
    labels = ["L0", "L0+L1, γ = 0.01", "L1", "L2"]
    _boundaries(panel, outcome, labels, 2.0, cubic_basis, lambda x1, x2: x1 - x1**3 - x2)


def _weston_log_odds(x1: Floats, x2: Floats) -> Floats:
    plus, minus = (np.log(0.7 * np.exp(3 * y * x1) + 0.3 * np.exp(3 * y * x2)) for y in (1, -1))
    return plus - minus


def _weston_boundaries(panel: Any, outcome: Outcome) -> None:
    labels = [row["label"] for row in outcome.rows if row["n"] == WESTON_SIZES[-1]]
    _boundaries(panel, outcome, labels, 6.0, lambda x: x, _weston_log_odds)


def _against_n(panel: Any, outcome: Outcome, key: str) -> None:
    methods = len(outcome.rows) // len(WESTON_SIZES)
    for first in range(methods):
        rows = outcome.rows[first::methods]
        name = rows[0]["label"].split(",")[0]
        (line,) = panel.plot(WESTON_SIZES, [row[key] for row in rows], "o-", ms=4, label=name)
        if key in (rows[0]["published"] or {}):
            panel.plot(WESTON_SIZES, [row["published"][key] for row in rows], "x:", color=line.get_color())
    panel.set_xlabel("training rows")


def _weston_errors(panel: Any, outcome: Outcome) -> None:
    _against_n(panel, outcome, "test_error")
    panel.set(title="Test error", ylim=(0, None))
    panel.legend(frameon=False, fontsize=8)


def _weston_sizes(panel: Any, outcome: Outcome) -> None:
    _against_n(panel, outcome, "model_size")
    panel.set(title="Variables selected (×: published)", yscale="log")


def _gene_errors(panel: Any, outcome: Outcome) -> None:
    errors = np.array([row["test_error"] for row in outcome.rows])
    spread = np.sqrt(errors * (1 - errors) / outcome.replications)
    bars(panel, [row["label"] for row in outcome.rows], errors.tolist(), xerr=spread)
    panel.set(title="Leave-one-out error ± one standard error", xlim=(0, None))


def _gene_sizes(panel: Any, outcome: Outcome) -> None:
    drawn = bars(panel, [row["label"] for row in outcome.rows], [row["model_size"] for row in outcome.rows])
    panel.bar_label(drawn, fmt=" %.0f", fontsize=9)
    panel.set_xscale("symlog", linthresh=1)
    panel.set(title="Features selected", xlim=(0, 3 * len(outcome.study.features)))


_PANELS = {
    "cubic": (_errors, _correct_models, _cubic_boundaries),
    "ionosphere": (_errors, _frequencies),
    "weston": (_weston_errors, _weston_sizes, _weston_boundaries),
    "four-class": (_errors, _frequencies),
    "genes": (_gene_errors, _gene_sizes),
}


def plot_study(outcome: Outcome, path: FilePath) -> None:
    drawings = _PANELS.get(outcome.study.name, (_errors, _correct_models))
    title = f"{outcome.study.title}: {outcome.replications} replications".replace("$", r"\$")
    with panels(path, len(drawings), title=title) as axes:
        for draw, panel in zip(drawings, axes, strict=True):
            draw(panel, outcome)
