"""Whether something that is no emotion, such as a clip's length, tells its class."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from emorec.models import metrics
from emorec.models.logistic import balancing_weights
from emorec.stored import stored

NEIGHBOURS_SHARE = 0.1  # Of the training clips. Their vote is steady, and still finds a narrow range.
TELLING_GAIN = 0.25  # Of the way from chance to 100.


@stored
class Shortcut:
    name: str
    ua: float
    chance: float
    beats_chance: bool  # With all of its interval.

    @property
    def is_telling(self) -> bool:
        return self.beats_chance and self.ua - self.chance >= TELLING_GAIN * (100 - self.chance)

    def __str__(self) -> str:
        return (
            f"{self.name} alone predicts the class with UA {self.ua:.1f} (chance is {self.chance:.1f}), "
            "so a model may be scoring by that and not by emotion"
        )


def measure_shortcuts(
    traits: Mapping[str, np.ndarray],
    labels: np.ndarray,
    speakers: np.ndarray,
    lists: Iterable[tuple[np.ndarray, np.ndarray]],
) -> Iterator[Shortcut]:
    """The UA of each trait, a number or a text for each clip, over pairs of training and test `lists`."""
    lists, classes = list(lists), labels.max() + 1
    tested = np.concatenate([test for _, test in lists])
    if len(np.unique(labels[tested])) < 2:
        return
    for name, values in traits.items():
        votes = np.vstack([_votes(values[a], labels[a], values[b], classes) for a, b in lists])
        units = speakers[tested] if np.ptp(speakers[tested]) else tested
        low, _ = metrics.interval(metrics.resampled_accuracies(votes, labels[tested], units))
        # Always giving one answer scores this, which is more than a guess where the test lacks a class.
        chance = 100 / len(np.unique(labels[tested]))
        yield Shortcut(name, metrics.unweighted_accuracy(votes, labels[tested]), chance, low > chance + 1e-6)


def _votes(known: np.ndarray, labels: np.ndarray, values: np.ndarray, classes: int) -> np.ndarray:
    """(values, classes): class-balanced votes of the training clips that have the same or a nearby value."""
    order = np.argsort(known, kind="stable")
    ordered = known[order]
    weights = np.eye(classes)[labels[order]] * balancing_weights(labels)[order, None]
    totals = np.vstack([np.zeros(classes), np.cumsum(weights, axis=0)])
    first, last = np.searchsorted(ordered, values, "left"), np.searchsorted(ordered, values, "right")
    if known.dtype.kind == "f":
        reach = max(round(NEIGHBOURS_SHARE * len(known) / 2), 1)
        middle = np.clip((first + last) // 2, reach, len(known) - reach)
        # The nearest by value, not by rank: a gap between two classes must keep them apart.
        radius = np.maximum(
            np.minimum(
                np.abs(values - ordered[middle - reach]), np.abs(ordered[middle + reach - 1] - values)
            ),
            np.abs(values - ordered[np.clip([first - 1, first], 0, len(known) - 1)]).min(axis=0),
        ) * (1 + 1e-9)
        first = np.searchsorted(ordered, values - radius, "left")
        last = np.searchsorted(ordered, values + radius, "right")
    return np.round(totals[last] - totals[first], 6)
