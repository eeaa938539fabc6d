"""The Jinja templates that hold all of the mixed-integer algebra."""
