"""A user's .mod files: their statements, what they declare, and their translation by GLPK."""
