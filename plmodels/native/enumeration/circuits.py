"""Dependences as the kernels see them. Floating point can only suspect one, and `dependences` settles it."""

from plmodels.native.enumeration.state import ASKING, PRESENT, Enumeration
from plmodels.native.jit import fill, kernel


@kernel
def suspect_path(search: Enumeration, size: int) -> None:
    fill(search.suspects, False, len(search.suspects))
    for place in range(size):
        search.suspects[search.path[place]] = search.role[place] == PRESENT


@kernel
def explains(search: Enumeration, j: int) -> bool:
    """Whether a known circuit makes feature j of the suspects. If none does, the search stops to ask."""
    known, at = search.circuits, 0
    search.suspects[j] = True
    while at < len(known):
        members = known[at + 1 : at + 1 + known[at]]
        at += 1 + len(members)
        within, holds = True, False
        for member in members:
            within, holds = within and search.suspects[member], holds or member == j
        if within and holds:
            return True
    search.run.stage, search.run.asked = ASKING, j
    return False
