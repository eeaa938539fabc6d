"""The options that commands share, each declared once."""

import functools
import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from plmodels.cli.display import note
from plmodels.control import DEFAULT_GAP, DEFAULT_TIME_LIMIT
from plmodels.fields import SETTINGS, Form, Setting

if TYPE_CHECKING:
    from plmodels.formats import Dataset

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]
Options = dict[str, tuple[str, dict[str, Any]]]

_LARGEST_SIZE = 10_000


class Numbers(click.ParamType):
    """Numbers with commas between them."""

    name = "X,X,..."

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> list[float]:
        try:
            return [float(part) for part in value.split(",")] if isinstance(value, str) else list(value)
        except ValueError:
            self.fail(f"{value!r} is not a list of numbers such as 0.01,0.1,1.", param, ctx)


class Sizes(click.ParamType):
    """Whole numbers and ranges of them, with commas between. They come back sorted, each once."""

    name = "SIZES"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> list[int]:
        sizes: set[int] = set()
        for part in value.split(","):
            if not (ends := re.fullmatch(r"\s*(\d+)\s*(?:-\s*(\d+)\s*)?", part)):
                self.fail(f"{value!r} is not a list of sizes such as 3, 1-10 or 1-4,8.", param, ctx)
            first, last = float(ends[1]), float(ends[2] or ends[1])  # `int` refuses very long numbers
            if max(first, last) > _LARGEST_SIZE:
                self.fail(f"A size is at most {_LARGEST_SIZE:,}.", param, ctx)
            if first > last:
                self.fail(f"Write a range with its smaller end first: {last:g}-{first:g}.", param, ctx)
            sizes.update(range(int(first), int(last) + 1))
        return sorted(sizes)


class Seconds(click.ParamType):
    """A number of seconds, or `none`, which becomes None."""

    name = "SECONDS"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float | None:
        seconds = math.inf if str(value).lower() == "none" else click.FLOAT.convert(value, param, ctx)
        return None if seconds == math.inf else seconds


class OutputFile(click.Path):
    """A file to write. It is checked at once, so that a typing slip never costs a long solve."""

    def __init__(self) -> None:
        super().__init__(dir_okay=False, writable=True, readable=False, path_type=Path)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        path = super().convert(value, param, ctx)
        if not Path(value).parent.is_dir():
            self.fail(f"There is no folder {str(Path(value).parent)!r}.", param, ctx)
        return path


def _option(flag: str, kind: Any, metavar: str | None, help: str, **more: Any) -> tuple[str, dict[str, Any]]:
    return flag, {"type": kind, "metavar": metavar, "help": help, **more}


def _switch(flags: str, help: str) -> tuple[str, dict[str, Any]]:
    return flags, {"is_flag": True, "default": None, "help": help}


def _pairs(_: click.Context, __: click.Parameter, given: Iterable[str]) -> dict[str, str] | None:
    pairs: dict[str, str] = {}
    for each in given:
        name, _sign, value = map(str.strip, each.partition("="))
        if not (name and value) or name in pairs:
            raise click.BadParameter(
                f"{name} is given twice." if name in pairs else f"Write NAME=VALUE, not {each!r}."
            )
        pairs[name] = value
    return pairs or None


def _described(setting: Setting) -> tuple[str, dict[str, Any]]:
    flag, default = setting.word.replace("_", "-"), setting.default
    help = setting.meaning + (f" One of: {', '.join(setting.choices)}." if setting.choices else "")
    help += f"  [default: {'yes' if default is True else default}]" if default else ""
    if setting.form is Form.FLAG:
        return _switch(f"--{flag}/--no-{flag}", help)
    kinds = {Form.WORD: (str, "NAME"), Form.NUMBER: (float, "X"), Form.COUNT: (int, "N")}
    kind, metavar = kinds.get(setting.form, (Numbers(), None))
    return _option(f"--{flag}", kind, metavar, help)


# Keyed by the keyword that `formats.load` or `Problem` takes. An option left out leaves the file's value.
_PROBLEM: Options = {name: _described(setting) for name, setting in SETTINGS.items() if setting.scalar}
_LAYOUT: Options = {
    "drop_missing": _switch("--drop-missing", "Leave out the rows that have a missing value."),
    "decimal": _option("--decimal", click.Choice([".", ","]), None, "The decimal mark, where it is unclear."),
    "header_line": _option("--header-line", click.IntRange(0), "N", "The line of the names; 0 for none."),
    "sheet": _option("--sheet", str, "NAME", "The sheet of an .xlsx file."),
    "encoding": _option("--encoding", str, "NAME", "The data files' text encoding, such as cp1251."),
    "separator": _option("--separator", str, "SIGN", "What stands between cells: a sign, tab or space."),
    "transpose": _switch("--transpose", "The file has a row for each variable and a column for each case."),
}
_COLUMNS: Options = {
    "target": _option("--target", str, "COLUMN", "The response.  [default: the last column]"),
    "weight_column": _option("--weight-column", str, "COLUMN", "The observations' weights."),
    "offset_column": _option("--offset-column", str, "COLUMN", "For counts: the log of each row's exposure."),
    "fold_column": _option(
        "--fold-column", str, "COLUMN", "Rows with the same value here stay in one fold. It is not fitted."
    ),
    "ignore": _option("--ignore", str, "COLUMN", "Leave a column out. Repeatable.", multiple=True),
    "keep": _option(
        "--keep", str, "COLUMN", "Fit a column that is hidden or looks like an identifier.", multiple=True
    ),
    "categorical": _option(
        "--categorical", str, "COLUMN", "One-hot encode a column as it is.", multiple=True
    ),
    "numeric": _option("--numeric", str, "COLUMN", "Read codes such as 007 as numbers.", multiple=True),
    "only": _option("--only", str, "FEATURE", "Fit only these features. Repeatable.", multiple=True),
    "impute": _switch(
        "--impute", "Fill in missing predictors: the median and an indicator, or an own level."
    ),
    "degree": _option("--degree", int, "N", "Add the powers of each numeric column up to N."),
    "interactions": _switch("--interactions", "Add the products of pairs of columns."),
    "hierarchy": _switch("--hierarchy", "Let a power or a product in only with its parents."),
    "whole_factors": _switch(
        "--whole-factors", "A categorical column is all in or all out, and counts once."
    ),
    "include": _option("--include", str, "COLUMN", "Always have a column in. Repeatable.", multiple=True),
}
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_OWN: Options = {
    "assignments": _option(
        "--set", str, "NAME=VALUE", "Override a set or a parameter. Repeatable.", multiple=True
    ),
    "model": _option(
        "--model", _FILE, "FILE", "Your own rules and terms, in AMPL syntax. Repeatable.", multiple=True
    ),
    "template": _option("--template", _FILE, "FILE", "The same, as a .py.j2 template."),
}
_SOURCE = _PROBLEM | _COLUMNS | _LAYOUT | _OWN

# Keyed by the keyword that `plmodels.solve` takes.
_SOLVER: Options = {
    "solver": _option(
        "--solver", str, "NAME", "auto, native, highs, cbc, glpk, scip, gurobi or cplex.  [default: auto]"
    ),
    "formulation": _option(
        "--formulation",
        str,
        "NAME",
        "For l0l1, 3p-binary, p-binary or tight; else incremental, multiple-choice or logarithmic; "
        "or your own .mod or .py.j2 file.",
    ),
    "method": _option("--method", str, "NAME", "exact, or with no proof local or lqa.  [default: exact]"),
    "time_limit": _option(
        "--time-limit",
        Seconds(),
        None,
        "Stop a solve after this long, or 'none'.",
        default=DEFAULT_TIME_LIMIT,
        show_default=True,
    ),
    "gap": _option(
        "--gap", float, "X", "The relative gap that counts as proof.", default=DEFAULT_GAP, show_default=True
    ),
    "threads": _option("--threads", int, "N", "Threads for one search.  [default: 2]"),
    "solver_options": _option(
        "--solver-option",
        str,
        "NAME=VALUE",
        "For the named solver, in its own spelling. Repeatable.",
        multiple=True,
        callback=_pairs,
    ),
    "log": _switch("--log", "Show the solver's log on standard error."),
}

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
plot_option = click.option("--plot", type=OutputFile(), help="Draw a picture: .png, .svg or .pdf.")


def output_option(help: str, required: bool = False) -> Decorator:
    return click.option("-o", "--output", type=OutputFile(), required=required, help=help)


@dataclass(frozen=True)
class Source:
    """The FILEs, those problem options that the user gave, and the files of the user's own model."""

    paths: tuple[Path, ...]
    given: dict[str, Any]
    own: dict[str, Any] = field(
        default_factory=dict
    )  # `model` and `template`, as `plmodels.solve` takes them
    formulation: Any = None  # one or several; a user's own may declare parameters

    @property
    def layout(self) -> dict[str, Any]:
        """The options that say how to read a file, which hold for a second table too."""
        return {name: self.given[name] for name in _LAYOUT if name in self.given}

    def load(self, **defaults: Any) -> Dataset:
        """Read the files. `defaults` are `Problem` fields that both the files and the options override."""
        from plmodels import formats, mip

        declared = mip.declared(formulation=self.formulation, **self.own)
        dataset = formats.load(self.paths, defaults=defaults, **declared, **self.given)
        for text in dataset.notes:
            note(text)
        return dataset

    def arguments(self, **changes: Any) -> list[str]:
        """The words that state this problem again, for `shlex.join`. A change to None drops an option."""
        words = list(map(str, self.paths))
        changed = {SETTINGS[name].spelling for name in changes.keys() & SETTINGS.keys()}
        kept = [
            each
            for each in self.given.get("assignments", ())
            if each.partition("=")[0].strip() not in changed
        ]
        stated = {**self.given, "assignments": kept, **self.own, **changes}
        if (fold_column := stated.pop("fold_column", None)) is not None:  # only `tune` has folds
            stated["ignore"] = [*(stated.get("ignore") or ()), fold_column]
        for name, value in stated.items():
            flags, settings = _SOURCE[name]
            if isinstance(value, bool):
                words += flags.split("/")[not value :][:1]
            elif value is not None and isinstance(settings["type"], Numbers):
                words += [flags, ",".join(map(str, value))]
            elif value is not None:
                for each in value if settings.get("multiple") else [value]:
                    words += [flags, str(each)]
        return words


def _gathered(options: Options, without: Iterable[str], into: str) -> Decorator:
    """Declare the options, and hand the command those that were set as one dict named `into`."""
    names = [name for name in options if name not in without]

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def gather(**values: Any) -> Any:
            mine = {name: values.pop(name) for name in names}
            given = {
                name: value
                for name, value in mine.items()
                if value not in (None, ()) or options[name][1].get("default") is not None
            }
            return command(**values, **{into: given})

        for name in reversed(names):
            flags, settings = options[name]
            click.option(flags, name, **settings)(gather)
        return gather

    return decorate


def problem_options(without: Iterable[str] = (), fold_column: bool = False) -> Decorator:
    """The FILEs and every option that defines the problem. The command receives `source: Source`.

    `fold_column` adds --fold-column, for a command that uses `Dataset.fold_labels`.
    """
    without = [*without, *["fold_column"] * (not fold_column)]

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_source(files: tuple[Path, ...], given: dict[str, Any], **values: Any) -> Any:
            own: dict[str, Any] = {name: given.pop(name) for name in ("model", "template") if name in given}
            named = values.get(
                "formulations", [values.get("formulation")]
            )  # the solver's options are still loose
            formulations = [each for each in named if each is not None]
            inputs = [*files, *own.get("model", ()), own.get("template"), values.get("solution")]
            protect_inputs([*inputs, *map(Path, formulations)], [values.get("output"), values.get("plot")])
            return command(source=Source(files, given, own, formulations), **values)

        files = click.argument(
            "files", metavar="FILE...", nargs=-1, required=True, type=click.Path(path_type=Path)
        )
        return files(_gathered(_SOURCE, without, "given")(with_source))

    return decorate


def layout_options() -> Decorator:
    """How to read a second table. The command receives `layout`: keywords for `formats.read_rows`."""
    return _gathered(_LAYOUT, (), "layout")


def solver_options(without: Iterable[str] = ()) -> Decorator:
    """How to solve. The command receives `solving`: keywords for `plmodels.solve` and `plmodels.path`."""
    return _gathered(_SOLVER, without, "solving")


def protect_inputs(inputs: Iterable[Path | None], outputs: Iterable[Path | None]) -> None:
    """Refuse to write a result over a file that the command reads."""
    present = [path for path in inputs if path and path.exists()]
    for output in outputs:
        if output and output.exists() and any(output.samefile(path) for path in present):
            raise click.UsageError(
                f"{output} is an input of this command. Choose another name for the output."
            )
