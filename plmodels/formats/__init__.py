"""Reading and writing: .dat files, tables and saved models."""

from plmodels.formats.dat.writer import write_dat
from plmodels.formats.loading import Dataset, load, read
from plmodels.formats.new_rows import Rows, read_rows
from plmodels.formats.tables.writer import write_csv
from plmodels.tabular.encoding import Encoding

__all__ = ["Dataset", "Encoding", "Rows", "load", "read", "read_rows", "write_csv", "write_dat"]
