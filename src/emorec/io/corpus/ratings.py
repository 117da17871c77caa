"""Raters' votes and numbers."""

import dataclasses
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping

from emorec.io.corpus.utterance import Utterance, Votes


def tallied(votes: Iterable[tuple[str, float]]) -> Votes:
    """Each class once, sorted, without those that nobody chose."""
    shares = defaultdict(list)
    for name, share in votes:
        if name and share:
            shares[name].append(share)
    return tuple((name, math.fsum(shares[name])) for name in sorted(shares))


def majority(votes: Votes) -> str:
    """The class with more votes than any other, or "" for a tie."""
    most = max((share for _, share in votes), default=0)
    first = [name for name, share in votes if math.isclose(share, most)]
    return first[0] if len(first) == 1 else ""


def relabelled(clip: Utterance, mapping: Mapping[str, str | None]) -> Utterance | None:
    """The clip under a label map, or None if that drops it.

    Votes are merged before the majority is taken. A clip that a dropped class wins is dropped, and does not
    pass to the runner-up. A consensus that did not come from the votes stays.
    """
    merged = tallied((mapping.get(name, name) or f"\0{name}", share) for name, share in clip.votes)
    votes = tuple(vote for vote in merged if vote[0][0] != "\0")
    if clip.votes and clip.emotion == majority(clip.votes):
        emotion = majority(votes) if majority(merged) else ""
        is_dropped = not votes or max(share for _, share in votes) < max(share for _, share in merged)
    else:
        emotion = mapping.get(clip.emotion, clip.emotion) or ""
        is_dropped = bool(clip.emotion) and not emotion
    return None if is_dropped else dataclasses.replace(clip, emotion=emotion, votes=votes)


def number(text: str) -> float | None:
    """A finite number, with a decimal point or comma."""
    try:
        value = float(text.replace(",", ".").replace("\u2212", "-").replace("_", "?"))
    except ValueError:
        return None
    return value if math.isfinite(value) else None
