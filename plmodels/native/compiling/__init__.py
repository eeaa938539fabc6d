"""From kernels to machine code, with Numba and LLVM. It is imported only when the cache lacks something."""
