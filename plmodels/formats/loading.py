"""From a table or a LIBSVM file, and .dat files, to a `Problem`."""

import dataclasses
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from plmodels.aliases import FilePath
from plmodels.errors import InputError, suggestion
from plmodels.fields import PER_FEATURE, SETTINGS
from plmodels.formats.dat.file import DatFiles, dat_text, gives_features
from plmodels.formats.dat.schema import Declaration
from plmodels.formats.dat.tokens import Text
from plmodels.formats.kinds import by_kind, is_dat, is_libsvm, refuse_options
from plmodels.formats.libsvm import libsvm_fields
from plmodels.formats.tables.fields import Fields, Names, listed, table_fields
from plmodels.formats.tables.reader import read_table
from plmodels.problem import Problem
from plmodels.sample import AmbiguousResponse
from plmodels.tabular.encoding import Encoding
from plmodels.tabular.table import Table


@dataclasses.dataclass(frozen=True, eq=False)
class Dataset:
    problem: Problem
    encoding: Encoding
    notes: tuple[str, ...]  # what was left out, for the user to see
    fold_labels: np.ndarray | None = None  # those of `fold_column`, one for each row of the problem

    def __iter__(self) -> Iterator[Any]:
        """It unpacks into what every command needs."""
        return iter((self.problem, self.encoding, self.notes))


def _from_dat(dat: DatFiles, degree: int, interactions: bool) -> tuple[Fields, Encoding]:
    fields = dat.data() | dat.settings()
    table = Table(dat.source, fields["feature_names"], fields["X"])
    encoding = Encoding.learn(table, range(len(table.names)), (), degree, "y", interactions)
    if degree > 1 or interactions:
        for name in fields.keys() & set(PER_FEATURE):  # by name, so that the powers get the defaults
            fields[name] = dict(zip(table.names, fields[name], strict=True))
        fields.update(X=encoding.apply(table, encoding.features), feature_names=encoding.feature_names)
    return fields, encoding


def _layered(*layers: Mapping[str, Any]) -> Fields:
    """Later layers win, and a later lambda or budget replaces the other too."""
    merged: Fields = {}
    for layer in layers:
        if any(layer.get(name) is not None for name in ("lam", "budget")):
            merged.update(lam=None, budget=None)
        merged |= {**layer, "extra": {**merged.get("extra", {}), **layer.get("extra", {})}}
    known = [field.name for field in dataclasses.fields(Problem)]
    for name in merged.keys() - known:
        raise InputError(f"Unknown option {name!r}.{suggestion(name, known)}")
    return merged


def _stated_problem(fields: Fields, notes: list[str]) -> Problem:
    """A .dat file that gives the data states its problem, even where it leaves the loss to the default."""
    try:
        problem = Problem(**fields)
    except AmbiguousResponse as error:
        fields = {**fields, "loss": error.dat_loss}
        problem = Problem(**fields)
        taken = "fitted as numbers. If they are classes, pass --loss hinge"
        if problem.multiclass:
            taken = "taken as classes. If not, pass --loss squared"
        notes.append(f"The response's {len(np.unique(problem.sample.y))} values are {taken}.")
    return problem if fields.get("loss") == problem.loss else problem.replace(loss=problem.loss)


def _with_table_rules(
    problem: Problem, encoding: Encoding, whole_factors: bool, hierarchy: bool, notes: list[str]
) -> Problem:
    """Add the rules that follow from how the features were made, or a note where there are none to add."""
    groups = encoding.factor_groups() if whole_factors else {}
    needs = encoding.hierarchy() if hierarchy else []
    if whole_factors and not groups:
        notes.append("--whole-factors changes nothing: no column has three or more categories.")
    if hierarchy and not needs:
        notes.append("--hierarchy changes nothing without --degree or --interactions.")
    if not groups and not needs:
        return problem
    own = problem.groups or {}
    groups = {f"{key} (whole)" if key in own else key: members for key, members in groups.items()}
    return problem.replace(groups=own | groups, needs=[*(problem.needs or ()), *needs])


def data_sets(paths: Sequence[Path], encoding: str | None = None) -> list[tuple[Path, ...]]:
    """Each table, and each .dat file that gives x, with all the files that are neither."""
    whole = [
        path for path in paths if not is_dat(path) or (len(paths) > 1 and gives_features(path, encoding))
    ]
    return [(each, *(path for path in paths if path not in whole)) for each in whole] or [tuple(paths)]


def load(
    files: FilePath | Sequence[FilePath],
    *,
    target: str | None = None,
    declarations: Iterable[Declaration] = (),
    sections: Iterable[Text] = (),
    assignments: Iterable[str] = (),
    degree: int = 1,
    interactions: bool = False,
    whole_factors: bool = False,
    hierarchy: bool = False,
    drop_missing: bool = False,
    impute: bool = False,
    ignore: Names = (),
    keep: Names = (),
    categorical: Names = (),
    numeric: Names = (),
    only: Names = (),
    weight_column: str | None = None,
    offset_column: str | None = None,
    fold_column: str | None = None,
    decimal: str | None = None,
    header_line: int | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    transpose: bool = False,
    defaults: Mapping[str, Any] | None = None,
    **overrides: Any,
) -> Dataset:
    """Read at most one table and any .dat files; docs/tables.md describes the options.

    `overrides` are `Problem` fields that replace the files', and `defaults` are those that the files replace.
    A user's model brings `declarations` and perhaps data `sections`. `assignments` are those of --set.
    """
    table, dats = by_kind(files, encoding, separator)
    notes: list[str] = []
    layout: Fields = {
        "decimal": decimal,
        "header_line": header_line,
        "sheet": sheet,
        "separator": separator,
        "transpose": transpose,
    }
    roles: Fields = {
        "weight_column": weight_column,
        "offset_column": offset_column,
        "fold_column": fold_column,
        "ignore": ignore,
        "keep": keep,
        "categorical": categorical,
        "numeric": numeric,
    }
    texts = [*(dat_text(path, encoding) for path in dats), *sections]
    of_tables = {"target": None if target == "y" else target, "impute": impute, **layout, **roles}
    if table is None:
        refuse_options(dats[0], **of_tables)
        dat = DatFiles(texts, declarations, assignments)
        fields, coding = _from_dat(dat, degree, interactions)
    else:
        if is_libsvm(table):
            refuse_options(table, **of_tables | {"ignore": ()}, degree=degree != 1, interactions=interactions)
            fields, coding, notes = libsvm_fields(table, encoding, listed(ignore))
        elif impute and "feature_names" in overrides:
            raise InputError("With impute, the features keep the names of the table's columns.", "impute")
        else:
            labelled = [*listed(categorical), *filter(None, [fold_column])]
            cells = read_table(table, encoding=encoding, labelled=labelled, **layout)
            fields, coding, notes = table_fields(
                cells, degree, interactions, drop_missing, impute, target, **roles
            )
        known = {"OBS": list(map(str, fields["obs_names"])), "FEATURES": fields["feature_names"]}
        dat = DatFiles(texts, declarations, assignments, known=known)
        dat.refuse(
            [*known, "x", "y", *fields.keys() & {"weight", "offset"}], f"was already given in {table}."
        )
        fields |= dat.settings()
    notes += dat.notes
    fold_labels = fields.pop("fold_labels", None)
    for name in dat.assigned & overrides.keys():
        raise InputError(f"{SETTINGS[name].spelling} is given both by --set and by an option of its own.")
    assigned = {name: fields[name] for name in dat.assigned & fields.keys()}
    merged = _layered(defaults or {}, fields, assigned | overrides)
    if overrides.get("include") is not None:
        included = (
            [overrides["include"]] if isinstance(overrides["include"], str | int) else overrides["include"]
        )
        merged["include"] = [feature for name in included for feature in coding.features_of(name)]
    try:
        problem = Problem(**merged) if table else _stated_problem(merged, notes)
        problem = _with_table_rules(problem, coding, whole_factors, hierarchy, notes)
    except InputError as error:
        if error.setting in overrides:
            raise
        message = f"{table or dats[0]}: {error}"
        if error.setting == "y" and table and target is None and not is_libsvm(table):
            message += f" The response is the last column, {coding.target!r}; --target names another."
        raise dat.locate(error) or InputError(message, error.setting) from None
    if problem.classes is None and problem.y.dtype.kind == "U":  # codes, which the loss takes as numbers
        problem = problem.replace(y=problem.y.astype(float))
    if "offset" in fields and problem.loss_function.link != "log":
        raise InputError(
            f"An offset goes with the poisson loss, not with {problem.loss}. Pass --loss poisson."
        )
    if only:
        problem = problem.subset(columns=sorted(set(coding.positions(listed(only)))))
    return Dataset(problem, problem.encoding if impute else coding, tuple(notes), fold_labels)


def read(files: FilePath | Sequence[FilePath], **options: Any) -> Problem:
    """The problem in some files. It takes the options of `load`, and warns of what it left out."""
    problem, _, notes = load(files, **options)
    for note in notes:
        warnings.warn(note, stacklevel=2)
    return problem
