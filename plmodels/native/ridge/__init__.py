"""The l2 penalty, which needs no search."""
