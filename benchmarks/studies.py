"""Run the studies at their published size, and write their tables and pictures into docs/studies.md.

    python benchmarks/studies.py FOLDER [NAME...] [--genes TABLE]... [--jobs 2]

FOLDER keeps the finished replications, so a run can be stopped and started again; empty it after a change
to the solvers. Each NAME replaces the text between `<!-- NAME -->` and `<!-- end -->`.
"""

import argparse
import re
from pathlib import Path

from tabulate import tabulate

from plmodels import formats, plots, studies

DOCS = Path(__file__).parents[1] / "docs"
SEED = 1


def _side_by_side(outcome):
    """The report's columns on the error and on one measure of selection, with the published ones beside."""
    prediction, selection = (
        list(zip(table.header, *table.rows, strict=True)) for table in studies.tables(outcome)[:2]
    )
    columns = [column for column in prediction if column[0] not in ("fits proved", "ms a fit")]
    shown = False
    for column, following in zip(selection[1:], [*selection[2:], ("",)], strict=True):
        if column[0] not in ("published", "Metabolon", "z"):
            compared = following[0] in ("published", "Metabolon")
            shown = column[0] == "model size" or (column[0] == "correct models" and compared)
        columns += [column] * shown
    header, *rows = zip(*columns, strict=True)
    return header, rows


def _by_size(outcome):
    """One row for each n; a cell is the error and the size, with the published size in brackets."""
    cells = {}
    for row in outcome.rows:
        theirs = f" ({row['published']['model_size']:.1f})" if row["published"] else ""
        method = row["label"].partition(", n =")[0]
        cells.setdefault(row["n"], {})[method] = f"{row['test_error']:.3f}, {row['model_size']:.1f}{theirs}"
    return ["n", *next(iter(cells.values()))], [[n, *each.values()] for n, each in cells.items()]


def write_section(key, outcome):
    header, rows = (_by_size if key == "weston" else _side_by_side)(outcome)
    studies.plot_study(outcome, DOCS / "images" / f"{key}.png")
    table = tabulate(rows, header, "github", disable_numparse=True)
    page = DOCS / "studies.md"
    text, found = re.subn(
        rf"(<!-- {key} -->\n).*?(<!-- end -->)",
        lambda match: f"{match[1]}\n{table}\n\n![{outcome.study.title}](images/{key}.png)\n{match[2]}",
        page.read_text(),
        flags=re.DOTALL,
    )
    if not found:
        raise SystemExit(f"{page} has no <!-- {key} --> section.")
    page.write_text(text)
    print(key, "fits proved:", *(f"{row['proved']:.0%}" for row in outcome.rows))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help="studies, or `penalties` for that picture")
    parser.add_argument("--genes", type=Path, action="append", default=[])
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    options.folder.mkdir(exist_ok=True)

    def run(name, key, data=None):
        checkpoint = options.folder / f"{key}.jsonl"
        return studies.simulate(name, None, SEED, data=data, checkpoint=checkpoint, jobs=options.jobs)

    for name in options.names:
        if name == "penalties":
            plots.plot_penalties(DOCS / "images" / "penalties.png")
        else:
            write_section(name, run(name, name))
    for table in options.genes:
        key = table.name.split(".")[0]
        write_section(key, run("genes", key, formats.read(table, loss="hinge")))


if __name__ == "__main__":
    main()
