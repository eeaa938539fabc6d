"""How Python runs a kernel: as machine code from the cache, or as it is written. Nothing here loads Numba."""
