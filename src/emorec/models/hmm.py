"""Left-to-right HMMs with a GMM in each state, trained by Baum-Welch.

A clip starts in the first state and may end in any, so that even a clip of one frame has a likelihood.
"""

from collections.abc import Sequence

import numpy as np

from emorec.jit import kernel
from emorec.models.gmm import Gmm, GmmStats, accumulate, estimate, log_likelihoods
from emorec.stored import stored

MIN_OCCUPANCY = 1e-5  # Frames that a state hardly holds are not worth a pass through its GMM.


@stored
class Hmm:
    states: tuple[Gmm, ...]
    stay: np.ndarray  # (S,) probability of remaining in each state; 1 for the last.


@stored
class HmmStats:
    states: tuple[GmmStats, ...]
    transitions: np.ndarray  # (S, 2) expected numbers of stays and of moves.
    log_likelihood: float

    def __add__(self, other: HmmStats) -> HmmStats:
        return HmmStats(
            tuple(a + b for a, b in zip(self.states, other.states)),
            self.transitions + other.transitions,
            self.log_likelihood + other.log_likelihood,
        )


def align(hmm: Hmm, frames: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For clips laid end to end: (T, S) occupancies, (S, 2) transition counts, each clip's log-likelihood."""
    emissions = np.column_stack([log_likelihoods(state, frames) for state in hmm.states])
    occupancy, transitions = np.empty_like(emissions), np.zeros((len(hmm.states), 2))
    with np.errstate(divide="ignore"):
        log_stay, log_move = np.log(hmm.stay), np.log1p(-hmm.stay)
    totals = [
        _forward_backward(emissions[end - n : end], log_stay, log_move, occupancy[end - n : end], transitions)
        for n, end in zip(lengths, np.cumsum(lengths))
    ]
    return occupancy, transitions, np.array(totals)


def even_alignment(states: int, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Like `align`, with each clip cut into equal parts: the start of training."""
    path = np.concatenate([np.arange(n) * states // max(n, 1) for n in lengths] or [np.zeros(0, int)])
    occupancy = np.eye(states)[path]
    moves = np.minimum(np.count_nonzero(lengths), occupancy.sum(axis=0))
    return occupancy, np.column_stack([occupancy.sum(axis=0) - moves, moves]), np.zeros(len(lengths))


def accumulate_hmm(hmm: Hmm, frames: np.ndarray, alignment: Sequence[np.ndarray]) -> HmmStats:
    occupancy, transitions, totals = alignment
    held = occupancy > MIN_OCCUPANCY
    states = [
        accumulate(gmm, frames[held[:, s]], occupancy[held[:, s], s]) for s, gmm in enumerate(hmm.states)
    ]
    return HmmStats(tuple(states), transitions, float(totals.sum()))


def estimate_hmm(hmm: Hmm, stats: HmmStats) -> Hmm:
    transitions = stats.transitions + 1e-3
    stay = transitions[:, 0] / transitions.sum(axis=1)
    stay[-1] = 1
    return Hmm(tuple(estimate(gmm, state) for gmm, state in zip(hmm.states, stats.states)), stay)


@kernel
def _log_add(a: float, b: float) -> float:
    high, low = max(a, b), min(a, b)
    return high if low <= high - 30 else high + np.log1p(np.exp(low - high))


@kernel
def _forward_backward(
    emissions: np.ndarray,
    log_stay: np.ndarray,
    log_move: np.ndarray,
    occupancy: np.ndarray,
    transitions: np.ndarray,
) -> float:
    length, states = emissions.shape
    if length == 0:
        return 0.0
    forward = np.full((length, states), -np.inf)
    forward[0, 0] = emissions[0, 0]
    for t in range(1, length):
        for s in range(states):
            entered = forward[t - 1, s - 1] + log_move[s - 1] if s else -np.inf
            forward[t, s] = _log_add(forward[t - 1, s] + log_stay[s], entered) + emissions[t, s]
    total = -np.inf
    for s in range(states):
        total = _log_add(total, forward[-1, s])
    for s in range(states):
        occupancy[-1, s] = np.exp(forward[-1, s] - total)
    backward = np.zeros(states)
    for t in range(length - 2, -1, -1):
        for s in range(states):  # Ascending, so backward[s + 1] is still that of frame t + 1.
            stayed = log_stay[s] + emissions[t + 1, s] + backward[s]
            moved = log_move[s] + emissions[t + 1, s + 1] + backward[s + 1] if s + 1 < states else -np.inf
            stays, moves = np.exp(forward[t, s] + stayed - total), np.exp(forward[t, s] + moved - total)
            transitions[s, 0] += stays
            transitions[s, 1] += moves
            occupancy[t, s] = stays + moves
            backward[s] = _log_add(stayed, moved)
    return total
