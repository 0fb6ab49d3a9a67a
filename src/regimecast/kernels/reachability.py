"""Which nodes and transitions of a chain lie on some path, with no probabilities involved."""

import numpy as np
from numpy.typing import NDArray

from regimecast.arrays import Indices, Mask
from regimecast.kernels.chain import Nodes
from regimecast.kernels.compiling import kernel


@kernel
def drop_unreached(neighbours: Nodes, offsets: Indices, live: Mask, backward: bool) -> None:
    """Row by row, clear each node of `live`, shape (rows, nodes), with no live neighbour behind.

    The neighbours of node j are `neighbours[offsets[j]:offsets[j + 1]]`.
    """
    rows, nodes = live.shape
    # The neighbour that served a node last is the likeliest to serve it again.
    latest = offsets[:-1].copy()
    for step in range(1, rows):
        t = rows - 1 - step if backward else step
        behind = t + 1 if backward else t - 1
        for j in range(nodes):
            if live[t, j]:
                live[t, j] = False
                transition = latest[j]
                for _ in range(offsets[j + 1] - offsets[j]):
                    if live[behind, neighbours[transition]]:
                        live[t, j], latest[j] = True, transition
                        break
                    transition = transition + 1 if transition + 1 < offsets[j + 1] else offsets[j]


def used_moves(sources: Nodes, targets: Nodes, live: Mask) -> Mask:
    """Return which transitions join a live node to one that is live on the next row."""
    used = np.zeros(len(sources), dtype=bool)
    _mark_overlaps(sources, targets, _words(live[:-1]), _words(live[1:]), used)
    return used


def _words(live: Mask) -> NDArray[np.uint64]:
    """Pack each node's rows 64 to a word."""
    padded = np.zeros((live.shape[1], len(live) + -len(live) % 64), dtype=bool)
    padded[:, : len(live)] = live.T
    return np.packbits(padded, axis=1).view(np.uint64)


@kernel
def _mark_overlaps(
    sources: Nodes,
    targets: Nodes,
    before: NDArray[np.uint64],
    after: NDArray[np.uint64],
    used: Mask,
) -> None:
    for transition in range(len(sources)):
        for word in range(before.shape[1]):
            if before[sources[transition], word] & after[targets[transition], word]:
                used[transition] = True
                break
