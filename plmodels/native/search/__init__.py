"""The branch and bound, and the heuristics beside it."""
