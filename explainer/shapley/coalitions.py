"""Listing and drawing coalitions. A coalition is a row of booleans, one for each player."""

from itertools import combinations
from math import comb

import numpy as np
from numpy.typing import NDArray

Coalitions = NDArray[np.bool_]  # (coalitions, players)
Floats = NDArray[np.float64]


def all_coalitions(players: int) -> Coalitions:
    """Row c holds player i when bit i of c is set."""
    numbers = np.arange(1 << players)
    return np.stack([(numbers >> player) & 1 == 1 for player in range(players)], axis=1)


def coalitions_of_size(players: int, size: int) -> Coalitions:
    coalitions = np.zeros((comb(players, size), players), dtype=bool)
    members = np.array(list(combinations(range(players), size)), dtype=np.intp)
    np.put_along_axis(coalitions, members, True, axis=1)
    return coalitions


def random_coalitions(players: int, sizes: NDArray[np.int64], rng: np.random.Generator) -> Coalitions:
    """One uniformly drawn coalition for each entry of `sizes`."""
    ranks = rng.permuted(np.tile(np.arange(players), (len(sizes), 1)), axis=1)
    return np.asarray(ranks < sizes[:, None])


def shapley_weights(coalitions: Coalitions) -> Floats:
    """What each coalition's worth counts for in each Shapley value: (coalitions, players).

    For a coalition of size s among M players, 1 / (s C(M, s)) for a member and -1 / ((M - s) C(M, s)) for the
    others. This is Shapley's (1953) sum of marginal contributions, with the terms gathered by coalition.
    """
    players = coalitions.shape[1]
    sizes = coalitions.sum(axis=1, keepdims=True)
    return np.asarray(1 / (np.where(coalitions, sizes, sizes - players) * binomials(players)[sizes]))


def binomials(players: int) -> Floats:
    """The number of coalitions of each size: (players + 1,)."""
    return np.array([float(comb(players, size)) for size in range(players + 1)])
