"""plmodels subsets"""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from plmodels.cli.display import note, print_json, print_table, progress_bar, spans
from plmodels.cli.options import (
    Sizes,
    Source,
    json_option,
    output_option,
    plot_option,
    problem_options,
    solver_options,
)
from plmodels.cli.solve import describe, print_coefficients, print_own
from plmodels.errors import InputError, SolverError
from plmodels.fields import OF_THE_PENALTY

if TYPE_CHECKING:
    from plmodels.problem import Problem
    from plmodels.selection.summary import Summary
    from plmodels.solution import Solution

# Each figure's heading and format. Criteria are read by their differences, so their decimals are fixed.
_COLUMNS = {
    "loss": ("loss", "#.7g"),
    "objective": ("objective", "#.7g"),
    "r_squared": ("R²", ".4f"),
    "deviance": ("deviance", ".2f"),
    "aic": ("AIC", ".2f"),
    "bic": ("BIC", ".2f"),
    "ebic": ("EBIC", ".2f"),
}
_FEATURES_WIDTH, _MOST_NOTES = 50, 2
_MOST_SHARE_COLUMNS, _MOST_SHARE_ROWS = 12, 40


def _wrapped(words: Sequence[str]) -> list[str]:
    """Lines that break only between names."""
    lines = list(words[:1])
    for word in words[1:]:
        if len(lines[-1]) + len(word) < _FEATURES_WIDTH:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines


def _feature_lines(summary: Summary) -> Iterator[list[str]]:
    """Each model's features or, where they overflow a line, how they differ from an earlier model's."""
    leader: list[str] = []  # the latest model of rank 1
    leader_size = None
    for names, size, rank in zip(summary.features, summary.sizes, summary.ranks, strict=True):
        words = [f"{name}," for name in names[:-1]] + names[-1:]
        if len(_wrapped(words)) > 1 and leader:
            changes = [f"+ {name}" for name in names if name not in leader]
            changes += [f"- {name}" for name in leader if name not in names]
            if len(changes) < len(names):
                words = [f"(size {leader_size})" if rank == 1 else "(rank 1)", *changes]
        yield _wrapped(words) or ["(none)"]
        if rank == 1:
            leader, leader_size = names, size


def _status(solution: Solution) -> str:
    return solution.status + ("" if solution.proved else f", gap {100 * solution.gap:.3g}%")


def _print_models(summary: Summary, ranked: bool) -> None:
    header = ["size", *["rank"] * ranked, *(_COLUMNS[name][0] for name in summary.figures[0]), "status"]
    rows = []
    for place, (first, *more) in enumerate(_feature_lines(summary)):
        size = f"{'* ' * (place == summary.best)}{summary.sizes[place]}"
        values = summary.figures[place].items()
        figures = [format(value, _COLUMNS[name][1]).rstrip(".") for name, value in values]
        rows.append(
            [size, *[summary.ranks[place]] * ranked, *figures, _status(summary.solutions[place]), first]
        )
        rows += [[*[""] * len(header), f"  {line}"] for line in more]
    print_table([*header, "features"], rows)


def _print_shares(summary: Summary) -> None:
    overall, sizes = summary.shares(), sorted(set(summary.sizes))
    by_size = not summary.ranked_by and 1 < len(sizes) <= _MOST_SHARE_COLUMNS
    columns = {"all": overall} | {f"size {size}": summary.shares(size) for size in sizes if by_size}
    rows = [
        [name, *(_percent(shares.get(name, 0.0)) for shares in columns.values())]
        for name in list(overall)[:_MOST_SHARE_ROWS]
    ]
    click.echo(f"\nThe share of these {len(summary.solutions)} models that hold each feature:\n")
    print_table(["feature", *(columns if by_size else ["share"])], rows)
    if len(overall) > len(rows):
        click.echo(f"{len(overall) - len(rows):,} other features are in some model; --json lists them.")
    if not all(solution.proved for solution in summary.solutions):
        click.echo("Some of these models are not proved, so a full search may give other shares.")


def _percent(share: float) -> str:
    """Only a feature that is in every model has 100%, and only one that is in none has a dash."""
    return "-" if share == 0 else "100%" if share == 1 else f"{min(max(share, 0.01), 0.99):.0%}"


def _print_winner(summary: Summary, winner: Solution) -> None:
    size, criterion = winner.problem.max_features, summary.criterion
    if criterion is None:
        claim = f"The best model of size {size}" + ("" if winner.proved else " that was found")
    else:
        among = "over the sizes searched" if summary.ranked_by and winner.proved else "of these models"
        claim = f"The lowest {criterion.upper()} {among}, at size {size}"
    click.echo(f"\n* {claim}:")
    print_coefficients(winner)
    print_own(winner)


def _print_summary(summary: Summary, ranked: bool) -> None:
    _print_models(summary, ranked)
    if ranked and summary.shares():
        _print_shares(summary)
    if summary.winner:
        _print_winner(summary, summary.winner)
    else:
        click.echo(f"\nThe loss alone cannot choose a size. {_ways_to_choose(summary.solutions[0].problem)}")


def _has_bic(problem: Problem, source: Source) -> bool:
    """A user's model takes the likelihood away if it changes the objective."""
    from plmodels import mip
    from plmodels.criteria import has_likelihood

    if not has_likelihood(problem):
        return False
    return (
        not source.own or not mip.survey(problem.at(0.0), mip.Blueprint.of(None, **source.own)).own_objective
    )


def _ways_to_choose(problem: Problem) -> str:
    likelihood = ", or pass --loss logistic for BIC" * (
        problem.classes is not None and problem.loss != "logistic"
    )
    return f"Give one size with --sizes, or cross-validate with `plmodels tune --sizes`{likelihood}."


def notes_on_sizes(asked: Sequence[int], impossible: Collection[int], winner: Solution | None) -> list[str]:
    """What a user should know of the sizes that they named."""
    notes = [f"No model can have size {spans(impossible)}."] if impossible else []
    last = winner and len(asked) > 1 and winner.problem.max_features == max(asked)
    if winner and last and not winner.support.all():
        notes.append("The largest size that was tried won, so a larger one may do better.")
    return notes


def _notes(summary: Summary, asked: Sequence[int], best: int) -> list[str]:
    problem = summary.solutions[0].problem
    missing = {each.problem.max_features or 0: each.status for each in summary.missing}
    impossible = {size for size, status in missing.items() if status == "infeasible"}
    notes = notes_on_sizes(asked, impossible, summary.winner)
    if unfinished := missing.keys() - impossible:
        notes.append(f"The search stopped before it had a model of size {spans(unfinished)}.")
    counts = Counter(() if summary.ranked_by else summary.sizes)
    if short := [size for size in counts if counts[size] < min(best, math.comb(problem.group_count, size))]:
        notes.append(f"Fewer than {best} models of size {spans(short)} were found.")
    wide = problem.X.shape[1] >= len(problem.sample.y)
    if wide and summary.criterion in ("aic", "bic"):
        name = summary.criterion.upper()
        notes.append(f"With so many features for the rows, {name} keeps too many. Try --criterion ebic.")
    # A note may name a model's features, and so come again in other words for each of many models.
    own = (summary.winner or summary.solutions[0]).notes
    others = list(dict.fromkeys(text for each in summary.solutions for text in each.notes if text not in own))
    if len(others) > _MOST_NOTES:
        others[_MOST_NOTES:] = ["--json has further notes on the other models."]
    return [*notes, *own, *others]


@click.command("subsets")
@problem_options(without=("lam", "budget", *OF_THE_PENALTY))
@click.option("--sizes", type=Sizes(), help="Such as 3, 1-10 or 1-4,8.  [default: every size]")
@click.option(
    "--best", type=click.IntRange(1), default=1, metavar="K", help="The K best of each size.  [default: 1]"
)
@click.option("--criterion", metavar="NAME", help="aic, bic or ebic: the K best over all sizes, by this.")
@solver_options()
@output_option("Save the winner as JSON, for `plmodels predict`.")
@plot_option
@json_option
def command(
    source: Source,
    sizes: list[int] | None,
    best: int,
    criterion: str | None,
    solving: dict[str, Any],
    output: Path | None,
    plot: Path | None,
    as_json: bool,
) -> None:
    """Find the best model of each size, and prove it.

    The winner is the best by --criterion, or else by BIC. The time limit is for all sizes together; it or
    Ctrl-C gives each size's best so far, with its gap.
    """
    from plmodels import api, plots
    from plmodels.formats.saved import save_model
    from plmodels.selection.summary import summarize

    plots.check_picture_path(plot)
    problem, encoding, _ = source.load()
    problem = problem.preferring_logistic()
    if output and not (criterion or len(sizes or ()) == 1 or _has_bic(problem, source)):
        raise InputError(
            f"-o saves one model, and this problem has no likelihood by which to choose its size. "
            f"{_ways_to_choose(problem)}"
        )
    with progress_bar("Subsets") as update:
        solutions = api.subsets(
            problem, sizes, best, criterion=criterion, progress=update, **source.own, **solving
        )
    summary = summarize(solutions, criterion)
    if as_json:
        print_json(summary.to_dict())
    elif summary.solutions:
        replaced = summary.solutions[0].replaced
        click.echo(f"{describe(problem, encoding.target, replaced, penalised=False)}\n")
        _print_summary(summary, ranked=best > 1)
    if not summary.solutions:
        first = summary.missing[0]
        raise SolverError(" ".join([f"There is no model: the status is {first.status}.", *first.notes]))
    for text in _notes(summary, sizes or (), best):
        note(text)
    if output and summary.winner:
        save_model(output, summary.winner, encoding)
    if plot:
        plots.plot_subsets(summary, plot)
