"""A table in memory, and how its columns become features."""
