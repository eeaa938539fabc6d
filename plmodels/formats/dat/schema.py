"""The sets and parameters that a .dat file may give."""

from dataclasses import dataclass
from math import inf
from typing import Literal


@dataclass(frozen=True)
class Declaration:
    """The shape of one set or parameter. A data section cannot be parsed without it.

    `index` has one entry for each subscript, and a set's `within` one for each component of a member. An
    entry names the one-dimensional set that the value must belong to, or is None if any value will do.
    """

    name: str
    kind: Literal["set", "param"]
    index: tuple[str | None, ...] = ()
    within: tuple[str | None, ...] = (None,)
    symbolic: bool = False  # the parameter's values may be text
    required: bool = False  # the file must give it, and a parameter in full


WORDS = ("loss", "penalty")
FLAGS = ("intercept", "standardize", "adaptive")
NUMBERS = (
    "lambda",
    "budget",
    "gamma",
    "epsilon",
    "M",
    "max_features",
    "ridge",
    "quantile",
    "scad_a",
    "pilot_lambda",
)
PER_FEATURE = ("penalty_factor", "lower", "upper")
SEQUENCES = ("breakpoints", "slopes")
VECTOR_DEFAULTS = {"weight": 1.0, "penalty_factor": 1.0, "lower": -inf, "upper": inf}
SETTINGS = (*WORDS, *NUMBERS, *FLAGS, *SEQUENCES, *VECTOR_DEFAULTS)

# The `Problem` field of each parameter that is spelt otherwise.
FIELDS = {"lambda": "lam", "M": "big_m", "x": "X"}

STOCK = (
    Declaration("OBS", "set"),
    Declaration("FEATURES", "set"),
    Declaration("x", "param", ("OBS", "FEATURES"), required=True),
    Declaration("y", "param", ("OBS",), symbolic=True, required=True),
    Declaration("weight", "param", ("OBS",)),
    *(Declaration(name, "param", symbolic=True) for name in WORDS + FLAGS),
    *(Declaration(name, "param") for name in NUMBERS),
    *(Declaration(name, "param", ("FEATURES",)) for name in PER_FEATURE),
    *(Declaration(name, "param", (None,)) for name in SEQUENCES),
)
