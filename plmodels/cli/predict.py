"""plmodels predict"""

from pathlib import Path
from typing import Any

import click

from plmodels.cli.display import note, print_json
from plmodels.cli.options import json_option, layout_options, output_option, protect_inputs


def _fit_note(predicted: Any, actual: Any, labelled: bool) -> str | None:
    """How the predictions compare with a response that the table happens to hold."""
    if actual is None or (actual.dtype.kind in "US") != (predicted.dtype.kind in "US"):
        return None
    if labelled:
        wrong = predicted != actual
        return f"{wrong.sum()} of {len(wrong)} predictions ({wrong.mean():.2%}) differ from the response."
    residual = actual - predicted
    return (
        f"Against the table's response: mean squared error {(residual**2).mean():.6g}, "
        f"mean absolute error {abs(residual).mean():.6g}."
    )


@click.command("predict")
@click.argument("model_file", metavar="MODEL", type=click.Path(path_type=Path))
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=click.Path(path_type=Path))
@layout_options()
@click.option("--scores", "with_scores", is_flag=True, help="For classes: add the decision values.")
@output_option("Write the CSV here, not to standard output.")
@json_option
def command(
    model_file: Path,
    files: tuple[Path, ...],
    layout: dict[str, Any],
    with_scores: bool,
    output: Path | None,
    as_json: bool,
) -> None:
    """Apply a saved MODEL to the rows of FILE, and print the predictions as CSV.

    Columns are matched by name, and only those that the model uses need be there. A logistic model adds
    each class's probability, and a Poisson model predicts expected counts.
    """
    import numpy as np

    from plmodels import formats
    from plmodels.formats.saved import load_model
    from plmodels.prediction import log_probabilities

    protect_inputs([model_file, *files], [output])
    model = load_model(model_file)
    rows = formats.read_rows(
        files,
        model.encoding,
        features=model.features,
        with_offset=model.has_offset,
        classes=model.classes,
        **layout,
    )
    scores = model.scores(rows.X)
    predicted = model.predicted(scores, rows.offset)
    columns = {"row": list(rows.names), "prediction": predicted.tolist()}
    if model.classes is not None and model.link == "logit":
        chances = np.exp(log_probabilities(scores)).T.tolist()
        columns |= dict(zip((f"probability {label}" for label in model.classes), chances, strict=True))
    if with_scores and model.classes is not None:
        names = [f"score {label}" for label in model.classes] if scores.ndim == 2 else ["score"]
        columns |= dict(zip(names, scores.reshape(len(scores), -1).T.tolist(), strict=True))
    if as_json:
        print_json(columns)
    if output or not as_json:
        formats.write_csv(output, list(columns), zip(*columns.values(), strict=True))
    for text in filter(None, [*rows.notes, _fit_note(predicted, rows.y, model.classes is not None)]):
        note(text)
