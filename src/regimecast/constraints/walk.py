"""The constraint that the days' states form a path of a chain."""

import numpy as np

from regimecast.arrays import Indices, Mask
from regimecast.kernels.chain import Chain, Nodes, as_sparse
from regimecast.kernels.reachability import drop_unreached, used_moves


class Walk:
    """Every rule on neighbouring days and on many days, revised in one sweep each way.

    That does the work of AC-3 on a line of arcs, in the order that visits each arc twice.
    """

    def __init__(self, chain: Chain, days: int) -> None:
        self.scope, self._is_expanded = np.arange(days), chain.emitters is not None
        self._starts, self._states = chain.start > 0, chain.node_emitters()
        self._sources, self._targets, _ = as_sparse(chain.transitions)
        self._before = self._neighbours(self._targets, self._sources)
        self._after = self._neighbours(self._sources, self._targets)

    def supported(self, domains: Mask) -> Mask:
        live = self._live(domains)
        if not self._is_expanded:
            return live
        # Nodes come in the order of their states.
        states, first_nodes = np.unique(self._states, return_index=True)
        supported = np.zeros_like(domains)
        supported[:, states] = np.logical_or.reduceat(live, first_nodes, axis=1)
        return supported

    def moves(self, domains: Mask) -> Mask:
        """Return the moves between states that some path makes, within domains that it supports."""
        live = self._live(domains) if self._is_expanded else domains
        used = used_moves(self._sources, self._targets, live)
        moves = np.zeros((domains.shape[1],) * 2, dtype=bool)
        moves[self._states[self._sources[used]], self._states[self._targets[used]]] = True
        return moves

    def successors(self, node: int) -> Nodes:
        """Return the nodes that may follow a node."""
        neighbours, offsets = self._after
        return neighbours[offsets[node] : offsets[node + 1]]

    def _live(self, domains: Mask) -> Mask:
        live = domains.take(self._states, axis=1) if self._is_expanded else domains.copy()
        live[0] &= self._starts
        drop_unreached(*self._before, live, False)
        drop_unreached(*self._after, live, True)
        return live

    def _neighbours(self, ends: Nodes, others: Nodes) -> tuple[Nodes, Indices]:
        order = np.argsort(ends, kind="stable")
        return others[order], np.searchsorted(ends[order], np.arange(len(self._states) + 1))
