"""The example data, installed as `plmodels.data`."""
