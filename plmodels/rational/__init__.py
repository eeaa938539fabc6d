"""Exact arithmetic on the user's own numbers, for what floating point cannot settle.

It takes every problem, and knows neither route. A node costs milliseconds here, against microseconds in the
native engine.
"""
