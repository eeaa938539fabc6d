"""An instance as scaled arrays, and the continuous solves on them."""
