from plmodels.native.jit import compiler

# Tests compare fits to the last digit, so they must not change from Python to machine code on a cold cache.
compiler.may_interpret = False
