"""Run the studies at their published size, and write their tables and pictures into docs/studies.md.

    python benchmarks/studies.py FOLDER [NAME...] [--genes TABLE]... [--jobs 2]

FOLDER keeps the finished replications, so a run can be stopped and started again; empty it after a change
to the solvers. Each NAME replaces the text between `<!-- NAME -->` and `<!-- end -->`. With --time,
nothing is kept or written, and the wall times are printed.
"""

import argparse
import re
import time
from pathlib import Path

from tabulate import tabulate

from plmodels import formats, plots, studies

DOCS = Path(__file__).parents[1] / "docs"
SEEDS = (1, 2)


def markdown(header, rows):
    return tabulate(rows, header, "github", disable_numparse=True)


def other_seed(outcome):
    """Only the figures that have a z, and the test error."""
    columns = [
        list(column)
        for table in studies.tables(outcome)[:2]
        for column in zip(table.header, *table.rows, strict=True)
    ]
    compared = {k + offset for k, column in enumerate(columns) if column[0] == "z" for offset in (-2, 0)}
    header, *rows = zip(*(columns[k] for k in sorted(compared | {0, 1})), strict=True)
    return markdown(header, rows)


def write_section(key, outcomes):
    first, *others = outcomes
    parts = [
        f"{table.caption}, seed {first.seed}:\n\n{markdown(*table[1:])}" for table in studies.tables(first)
    ]
    parts += [f"Seed {outcome.seed}:\n\n{other_seed(outcome)}" for outcome in others]
    studies.plot_study(first, DOCS / "images" / f"{key}.png")
    parts.append(f"![{first.study.title}](images/{key}.png)")
    page = DOCS / "studies.md"
    text, found = re.subn(
        rf"(<!-- {key} -->\n).*?(<!-- end -->)",
        lambda match: match[1] + "\n" + "\n\n".join(parts) + "\n\n" + match[2],
        page.read_text(),
        flags=re.DOTALL,
    )
    if not found:
        raise SystemExit(f"{page} has no <!-- {key} --> section.")
    page.write_text(text)


def print_times(names, jobs):
    rows = []
    for name in names:
        started = time.perf_counter()
        outcome = studies.simulate(name, seed=SEEDS[0], jobs=jobs)
        slowest = max(outcome.rows, key=lambda row: row["seconds"])
        rows.append(
            [
                name,
                f"{time.perf_counter() - started:.0f}",
                slowest["label"],
                f"{1000 * slowest['seconds']:.1f}",
            ]
        )
    print(markdown(["Study", f"Seconds, {jobs} jobs", "Slowest row", "Its ms a fit"], rows))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help="studies, or `penalties` for that picture")
    parser.add_argument("--genes", type=Path, action="append", default=[])
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--time", action="store_true")
    options = parser.parse_args()
    if options.time:
        return print_times(options.names, options.jobs)
    options.folder.mkdir(exist_ok=True)

    def run(name, key, seed, data=None):
        checkpoint = options.folder / f"{key}-{seed}.jsonl"
        return studies.simulate(name, None, seed, data=data, checkpoint=checkpoint, jobs=options.jobs)

    for name in options.names:
        if name == "penalties":
            plots.plot_penalties(DOCS / "images" / "penalties.png")
        else:
            write_section(name, [run(name, name, seed) for seed in SEEDS])
    for table in options.genes:
        key = table.name.split(".")[0]
        write_section(key, [run("genes", key, SEEDS[0], formats.read(table, loss="hinge"))])


if __name__ == "__main__":
    main()
