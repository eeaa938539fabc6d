"""AMPL-style data files."""
