"""Delimited text, workbooks and data frames."""
