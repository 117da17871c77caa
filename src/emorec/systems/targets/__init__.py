"""What is predicted: classes, raters' votes or numbers.

A target owns its loss, calibration, measures and columns, so that no other code asks which kind it has.
"""

from collections.abc import Sequence

from emorec.errors import EmorecError
from emorec.io.corpus import Utterance
from emorec.systems.targets.base import Choice, Target
from emorec.systems.targets.classes import Classes
from emorec.systems.targets.numbers import Numbers
from emorec.systems.targets.votes import Votes

__all__ = ["KINDS", "Choice", "Classes", "Numbers", "Target", "Votes", "target_of"]

KINDS: dict[str, type[Classes] | type[Numbers]] = {kind.kind: kind for kind in (Classes, Votes, Numbers)}
MAX_CLASSES = 100


def target_of(clips: Sequence[Utterance]) -> Target:
    if clips[0].values:
        for column in zip(*(clip.values for clip in clips)):
            if len(set(column)) == 1:
                raise EmorecError(f"every clip has the same {column[0][0]}, so there is nothing to predict")
        return Numbers(tuple(name for name, _ in clips[0].values))
    names = sorted(
        ({u.emotion for u in clips} | {name for u in clips for name, count in u.votes if count}) - {""}
    )
    if not 2 <= len(names) <= MAX_CLASSES:
        raise EmorecError(
            f"the corpus needs from 2 to {MAX_CLASSES} classes, and has {len(names)}: {', '.join(names[:20])}"
        )
    return (Votes if any(clip.votes for clip in clips) else Classes)(tuple(names))
