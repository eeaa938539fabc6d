"""From a problem to a Pyomo instance: the templates, their settings and their data."""
