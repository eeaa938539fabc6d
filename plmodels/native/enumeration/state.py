"""All that the enumeration works on."""

from typing import Any, NamedTuple

import numpy as np

from plmodels.aliases import Floats
from plmodels.native.reference import by_reference

# A feature in a subset. An idle one is a combination of the others.
ABSENT, PRESENT, IDLE = range(3)
# The search is ASKING why the features in `suspects` are dependent.
RUNNING, ASKING, FINISHED = range(3)
INVOLVED = 1e-7  # the least weight with which a feature takes part in a dependence

RUN = np.dtype(
    [
        ("stage", np.int64),
        ("asked", np.int64),  # the suspect that seems to depend on the others
        ("depth", np.int64),
        ("nodes", np.int64),
        ("work", np.float64),
        ("rows", np.int64),  # more features than this are dependent
        ("shift", np.float64),  # what a factorisation of all features must take off the diagonal
        ("leeway", np.float64),  # a subset must beat this share of the last place
        ("shared", np.bool_),  # all sizes compete for the same places
    ],
    align=True,
)
NODE = np.dtype(
    [
        ("size", np.int64),  # the features that are in
        ("free", np.int64),
        ("loss", np.float64),  # of those that are in
        ("full", np.float64),  # at most the loss with all the free ones too
        ("smallest", np.int64),  # no size outside these can take a place
        ("largest", np.int64),
        ("inverted", np.bool_),  # the backward table is filled
        ("stale", np.bool_),  # filling it now would give better bounds
        ("mark", np.int64),  # how many groups the rules had decided on the way here
        ("left_out", np.int64),  # the feature whose leaving out the rules have yet to hear of, or −1
    ],
    align=True,
)


@by_reference
class Places(NamedTuple):
    """Contests of K places each, best first: one a size, or one for all."""

    score: Floats  # weight[size] × a lower bound on the loss + charge[size]
    slot: np.ndarray  # where each one's subset stands in `subsets`
    subsets: np.ndarray  # (contests, K, features)
    weight: Floats
    charge: Floats
    cutoff: Floats  # by size: the loss to beat; 0 if there is none


@by_reference
class Enumeration(NamedTuple):
    run: Any
    nodes: np.ndarray  # by depth
    forward: Floats  # by depth, a table each
    backward: Floats
    rise: Floats  # by depth: the least that leaving out so many more features adds to `full`
    scratch: Floats
    factor: Floats
    path: np.ndarray  # the features that are in, in order
    role: np.ndarray  # of each of those
    marks: np.ndarray  # scratch, by feature
    suspects: np.ndarray  # by feature
    circuits: np.ndarray  # known dependences, each as its length and then its features
    places: Places
