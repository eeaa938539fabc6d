"""Reading and writing: .dat files, tables and saved models."""

from plmodels.formats.csv_writer import write_csv
from plmodels.formats.dat_writer import write_dat
from plmodels.formats.encoding import Encoding
from plmodels.formats.loading import Dataset, load, read
from plmodels.formats.new_rows import Rows, read_rows

__all__ = ["Dataset", "Encoding", "Rows", "load", "read", "read_rows", "write_csv", "write_dat"]
