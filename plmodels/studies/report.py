"""Our figures beside the published ones, as tables of text."""

from collections.abc import Callable
from typing import Any, NamedTuple

from plmodels.studies.outcome import Outcome

Row = dict[str, Any]


class Table(NamedTuple):
    caption: str
    header: list[str]
    rows: list[list[str]]


def _error(figures: Row, with_sd: bool) -> str:
    sd = figures.get("test_error_sd") if with_sd else None
    return f"{figures['test_error']:.4f}" + ("" if sd is None else f" ({sd:.4f})")


def _columns(outcome: Outcome, key: str, heading: str, show: Callable[[Row, int], str]) -> list[list[str]]:
    """Ours, then theirs and the distance between them where there are any; each column under its heading."""
    rows = outcome.rows
    if key not in rows[0]:
        return []
    columns = [[heading, *(show(row, outcome.replications) for row in rows)]]
    theirs = [row["published"] or {} for row in rows]
    if any(key in figures for figures in theirs):
        count, source = (
            outcome.study.replications,
            "Metabolon" if outcome.study.leave_one_out else "published",
        )
        columns.append([source, *(show(figures, count) if key in figures else "-" for figures in theirs)])
    if not key.endswith("zeros"):
        distances = [outcome.distance(row, key) for row in rows]
        if any(z is not None for z in distances):
            columns.append(["z", *("-" if z is None else f"{z:+.1f}" for z in distances)])
    return columns


def _table(caption: str, outcome: Outcome, columns: list[list[str]]) -> Table:
    header, *rows = map(list, zip(["", *(row["label"] for row in outcome.rows)], *columns, strict=True))
    return Table(caption, header, rows)


def _prediction(outcome: Outcome) -> Table:
    with_sd = not outcome.study.leave_one_out
    heading = "test error (sd)" if with_sd else "leave-one-out error"
    columns = _columns(outcome, "test_error", heading, lambda figures, _: _error(figures, with_sd))
    columns.append(["fits proved", *(f"{row['proved']:.1%}" for row in outcome.rows)])
    columns += [["ms a fit", *(f"{1000 * row['seconds']:.2f}" for row in outcome.rows)]]
    if any(column[0] == "z" for column in columns):
        return _table("Prediction (z: ours minus published, in standard errors)", outcome, columns)
    return _table("Prediction", outcome, columns)


def _selection(outcome: Outcome) -> Table:
    columns = _columns(
        outcome, "correct_models", "correct models", lambda row, of: f"{row['correct_models']}/{of}"
    )
    for key in ("correct_zeros", "incorrect_zeros", "model_size"):
        columns += _columns(outcome, key, key.replace("_", " "), lambda row, _, key=key: f"{row[key]:.2f}")  # type: ignore[misc]
    return _table("Selection", outcome, columns)


def _frequencies(outcome: Outcome) -> Table:
    names = outcome.study.features
    rows = []
    for row in outcome.rows:
        sources = {row["label"]: row, f"{row['label']}, published": row["published"]}
        for label, figures in sources.items():
            if "frequency" in figures:
                shares = (figures["frequency"].get(name) for name in names)
                rows.append([label, *("-" if share is None else f"{100 * share:.0f}" for share in shares)])
    return Table("Selection frequency, in percent", ["", *names], rows)


def tables(outcome: Outcome) -> list[Table]:
    with_frequencies = outcome.study.name in ("four-class", "ionosphere")
    return [_prediction(outcome), _selection(outcome), *([_frequencies(outcome)] if with_frequencies else [])]
