"""How large an input may be. docs/limits.md gives the reasons."""

from plmodels.errors import InputError

MAX_BYTES = 1_000_000_000  # of a file, once unpacked
MAX_CELLS = 100_000_000  # rows × columns, however they are implied
MAX_COLUMNS = 2_000_000
MAX_DEGREE = 20
MAX_OWN_VALUES = 5_000_000  # of a range, or of a parameter of a user's model; each is a Python object


def check_size(what: str, rows: int, columns: int) -> None:
    """Call this before the memory is taken."""
    if columns > MAX_COLUMNS:
        raise InputError(f"{what} has {columns:,} columns; the limit is {MAX_COLUMNS:,}.")
    if rows * columns > MAX_CELLS:
        raise InputError(f"{what} has {rows:,} × {columns:,} cells; the limit is {MAX_CELLS:,} in all.")
