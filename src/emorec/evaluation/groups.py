"""The final system's results by sex, by corpus, and by the other columns of the user's table."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from emorec.io.corpus import Utterance
from emorec.io.corpus.ratings import number
from emorec.models import metrics
from emorec.systems.targets import Target

MOST_NUMBERS = 12  # More are shown as four ranges.
NOT_GIVEN = "(not given)"


class Group(NamedTuple):
    column: str
    value: str
    clips: int
    speakers: int
    measure: float  # The target's leading one.
    low: float
    high: float


def measure_groups(
    target: Target, clips: list[Utterance], outputs: np.ndarray, truth: np.ndarray
) -> Iterator[Group]:
    speakers = np.array([clip.speaker or "" for clip in clips])
    for column, values in _columns(clips):
        for value in sorted(set(values), key=lambda text: (number(text.split()[0]) or 0, text)):
            own = np.flatnonzero(values == value)
            voices = len(set(speakers[own]))
            row, draws = target.measures(
                outputs[own], truth[own], speakers[own] if voices > 1 else own, False
            )
            bounds = (round(bound, target.digits) for bound in metrics.interval(draws))
            yield Group(column, str(value), len(own), voices, row[target.lead], *bounds)


def _columns(clips: list[Utterance]) -> Iterator[tuple[str, np.ndarray]]:
    sexes = {"f": "female", "m": "male"}
    cells = [dict(c.groups) | {"corpus": c.corpus or "", "sex": sexes.get(c.gender or "", "")} for c in clips]
    for column in dict.fromkeys(["corpus", "sex", *sorted({name for own in cells for name in own})]):
        values = [own.get(column, "") for own in cells]
        names = _ranges(values) or {value: value for value in values}
        if len(names) > 1:
            yield column, np.array([names[value] or NOT_GIVEN for value in values])


def _ranges(values: list[str]) -> dict[str, str] | None:
    """For a column of many numbers: the quarter of the clips that each value belongs to."""
    numbers = {value: x for value in set(values) if (x := number(value)) is not None}
    if len(numbers) <= MOST_NUMBERS or set(values) - set(numbers) - {""}:
        return None
    edges = np.quantile([numbers[value] for value in values if value], [0.25, 0.5, 0.75])
    known = np.array(list(numbers.values()))
    quarters = np.searchsorted(edges, known)
    spans = {q: f"{known[quarters == q].min():g} to {known[quarters == q].max():g}" for q in set(quarters)}
    return {value: spans[quarter] for value, quarter in zip(numbers, quarters)} | {"": ""}
