"""Depth-first search: put a feature in, and then leave it out.

Invariant: every subset that could take a place, and has not been offered, consists of the features that are
in at one of `nodes[: depth + 1]` and some of its free features. Every loss is a lower bound: a path is
a Cholesky factorisation, and the root's diagonal was lowered by more than all the rounding errors of one.
"""

import math

from plmodels.native.enumeration import LARGEST_INVERSE, bounds, leaves, tables
from plmodels.native.enumeration.state import FINISHED, RUNNING, Enumeration
from plmodels.native.enumeration.tables import DIAGONAL, MOMENT, PIVOT, TAG
from plmodels.native.jit import HUGE, entry, fill, inline, kernel
from plmodels.native.search.decisions import Decisions, decide, retract, status
from plmodels.rules import FREE, IN, OUT

NO_FEATURE = -1


def open_bound(search: Enumeration, size: int) -> float:
    """On the subsets of this size that are yet to be looked at."""
    least = HUGE
    for node, rise in zip(search.nodes[: search.run["depth"] + 1], search.rise, strict=False):
        spare = node["size"] + node["free"] - size
        if node["smallest"] <= size <= node["largest"] and spare >= 0:
            least = min(least, node["full"] + (rise[spare] if node["inverted"] else 0.0))
    return float(least)


@inline
def _hopeless(search: Enumeration, depth: int, size: int) -> bool:
    node = search.nodes[depth]
    rise = search.rise[depth, node.size + node.free - size] if node.inverted else 0.0
    return max(node.full + rise, 0.0) >= search.places.cutoff[size]


@kernel
def _narrow(search: Enumeration, depth: int) -> bool:
    """Drop the sizes at each end that cannot take a place. False if none is left."""
    node = search.nodes[depth]
    smallest, largest = max(node.smallest, node.size + 1), min(node.largest, node.size + node.free)
    while smallest <= largest and _hopeless(search, depth, smallest):
        smallest += 1
    while smallest < largest and _hopeless(search, depth, largest):
        largest -= 1
    node.smallest, node.largest = smallest, largest
    return smallest <= largest


@kernel
def _choose(search: Enumeration, decisions: Decisions, depth: int) -> int:
    """The place of a feature that the rules have decided, or else of the one that is dearest to leave out."""
    node, forward, backward = search.nodes[depth], search.forward[depth], search.backward[depth]
    for place in range(node.free if decisions.state.ruled else 0):
        if status(decisions, int(forward[TAG, place])) != FREE:
            return place
    chosen, dearest = 0, -1.0
    for place in range(node.free):
        table = backward if node.inverted and not backward[TAG, place] else forward
        cost = table[MOMENT, place] ** 2 / (table[DIAGONAL, place] + 1e-9)
        if cost > dearest:
            chosen, dearest = place, cost
    return chosen


@kernel
def _descend(search: Enumeration, depth: int, below: int, explained: float) -> None:
    """Make the tables of the node at `below`, from those that its feature has just been taken out of."""
    count, backward = search.nodes[below].free, search.backward[depth]
    tables.eliminate(search.forward[depth], search.forward[below], count, explained)
    if search.nodes[below].inverted:
        tables.duplicate(backward, search.backward[below], count * (below > depth))
        bounds.tabulate_rises(backward, count, search.scratch, search.rise[below])
    search.run.depth, search.run.work = below, search.run.work + 2 * count * count


@kernel
def _branch(search: Enumeration, decisions: Decisions, depth: int) -> None:
    """A node becomes its child without a feature. The child with it is finished at once, or comes next."""
    run, node, forward, backward = (
        search.run,
        search.nodes[depth],
        search.forward[depth],
        search.backward[depth],
    )
    place, size, count = _choose(search, decisions, depth), node.size + 1, node.free - 1
    j, lost = int(forward[TAG, place]), 0.0
    scale = leaves.step(search, node.size, j, forward[DIAGONAL, place])
    if run.stage != RUNNING:
        return
    explained = forward[MOMENT, place] * scale
    tables.take_out(forward, place, count, scale)
    loss, full, inverted, stale = node.loss - explained * explained, node.full, node.inverted, node.stale
    smallest, largest = node.smallest, node.largest
    if inverted:
        node.stale, scale = stale or backward[TAG, place] > 0.0, 1.0 / math.sqrt(backward[DIAGONAL, place])
        lost = backward[MOMENT, place] * scale
        tables.take_out(backward, place, count, scale)
    node.free, node.full, node.left_out, node.inverted = count, full + lost * lost, j, False
    remains = _narrow(search, depth)
    run.nodes, run.work = run.nodes + 1, run.work + 60 * count + 1500
    if not decisions.state.ruled or decide(decisions, j, IN):
        leaves.offer(search, decisions, size, loss)
        if size < largest <= size + 2:
            leaves.finish(search, decisions, forward, count, explained, size, loss, largest == size + 2)
        if largest > size + 2 or run.stage != RUNNING:
            child = search.nodes[depth + remains]  # it can do without a parent that has nothing left
            child.size, child.free, child.loss, child.full = size, count, loss, full
            child.smallest, child.largest, child.inverted, child.stale = smallest, largest, inverted, stale
            child.mark, child.left_out = decisions.state.decided, NO_FEATURE
            _descend(search, depth, depth + remains, explained)
    if remains and inverted:
        tables.eliminate(backward, backward, count, lost)
        bounds.tabulate_rises(backward, count, search.scratch, search.rise[depth])
        node.inverted, run.work = True, run.work + 2 * count * count


@kernel
def _allowed(search: Enumeration, decisions: Decisions, depth: int) -> bool:
    node = search.nodes[depth]
    retract(decisions, node.mark)
    allowed = node.left_out == NO_FEATURE or decide(decisions, node.left_out, OUT)
    node.mark, node.left_out = decisions.state.decided, NO_FEATURE
    search.run.work += decisions.state.work
    decisions.state.work = 0.0
    return allowed


@entry
def advance(search: Enumeration, decisions: Decisions, work: float) -> float:
    """Go on until the search is finished or has a question, or `work` is spent. Returns the work done."""
    run = search.run
    started = run.work
    if run.nodes == 0:
        leaves.offer(search, decisions, 0, search.nodes[0].loss)
    while run.stage == RUNNING and run.work < started + work:
        depth, node = run.depth, search.nodes[run.depth]
        if not (_narrow(search, depth) and (not decisions.state.ruled or _allowed(search, decisions, depth))):
            run.depth -= 1
        elif node.largest <= node.size + 2:
            table = search.forward[depth]
            fill(table[PIVOT], 0.0, node.free)
            leaves.finish(
                search, decisions, table, node.free, 0.0, node.size, node.loss, node.largest == node.size + 2
            )
            run.depth -= run.stage == RUNNING
        elif node.stale and node.size + node.free < run.rows and node.free <= LARGEST_INVERSE:
            bounds.invert(search, depth)
        else:
            _branch(search, decisions, depth)
        if run.depth < 0:
            run.stage = FINISHED
    return run.work - started
