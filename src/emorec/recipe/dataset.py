"""A corpus after inspection, as the arrays that later stages index, and stage 2: its folds."""

import functools
import hashlib
from collections.abc import Sequence

import numpy as np

from emorec.errors import EmorecError
from emorec.evaluation.folds import ALL_DATA, Folds, make_fold, on_both_sides, outer_sides
from emorec.evaluation.heard import Heard
from emorec.io.corpus import Utterance
from emorec.recipe.inspection import Inspected, describe, working_rate
from emorec.stored import stored

MAX_CLASSES = 100
SPEAKERS_SHOWN = 60
ITEMS_SHOWN = 20


@stored
class Dataset:
    utterances: tuple[Utterance, ...]
    digests: np.ndarray  # Of each clip's samples, as bytes; empty where the clip is unusable.
    seconds: np.ndarray
    speech_seconds: np.ndarray
    sample_rate: int
    problems: tuple[str, ...]

    @staticmethod
    def of(
        utterances: Sequence[Utterance], inspected: Sequence[Inspected], drop_duplicates: bool
    ) -> "Dataset":
        problems = tuple(clip.problem for clip in inspected if clip.problem)
        if 2 * len(problems) > len(inspected):
            raise EmorecError(
                f"{len(problems)} of {len(inspected)} clips cannot be used:\n{listed(problems)}"
            )
        kept = list(range(len(inspected)))
        if drop_duplicates:
            kept = sorted({inspected[i].digest or i: i for i in reversed(kept)}.values())
        audio, rates, seconds, speech_seconds, _ = map(np.array, zip(*(inspected[i] for i in kept)))
        rate = working_rate(np.percentile(rates[rates > 0], 50, method="higher"))
        dataset = Dataset(
            tuple(utterances[i] for i in kept), audio.astype("S"), seconds, speech_seconds, rate, problems
        )
        if not 2 <= len(dataset.classes) <= MAX_CLASSES:
            raise EmorecError(
                f"the corpus needs from 2 to {MAX_CLASSES} classes, and has {len(dataset.classes)}: "
                + ", ".join(dataset.classes[:ITEMS_SHOWN])
            )
        return dataset

    @functools.cached_property
    def classes(self) -> tuple[str, ...]:
        return tuple(sorted({u.emotion for u in self.utterances}))

    @functools.cached_property
    def labels(self) -> np.ndarray:
        return np.searchsorted(self.classes, [u.emotion for u in self.utterances])

    @functools.cached_property
    def audio(self) -> np.ndarray:
        return self.digests.astype(str)

    @functools.cached_property
    def usable(self) -> np.ndarray:
        return self.audio != ""

    @functools.cached_property
    def speaker_names(self) -> np.ndarray:
        """Empty where the corpus names none."""
        return np.array([u.speaker or "" for u in self.utterances])

    @functools.cached_property
    def speakers(self) -> np.ndarray:
        """A number for each clip's speaker. With no speaker ids, each clip is its own."""
        return np.unique([u.speaker or u.id for u in self.utterances], return_inverse=True)[1]

    @functools.cached_property
    def identities(self) -> np.ndarray:
        """A hash of each clip's id, speaker and audio. The label is left out: scoring must not need it."""
        texts = (ascii((u.id, u.speaker, str(audio))) for u, audio in zip(self.utterances, self.audio))
        return np.frombuffer(b"".join(hashlib.sha256(text.encode()).digest()[:8] for text in texts), "<u8")

    def heard(self, clips: np.ndarray) -> Heard:
        return Heard(np.unique(self.digests[clips]))

    def overview(self) -> str:
        """Clips by speaker and class, and what a user should know before trusting a result."""
        names, rows = np.unique(self.speaker_names, return_inverse=True)
        counts = np.zeros((len(names), len(self.classes)), int)
        np.add.at(counts, (rows, self.labels), 1)
        table = [["speaker", *self.classes]]
        table += [[name, *map(str, row)] for name, row in zip(names[:SPEAKERS_SHOWN], counts) if name]
        table += [["..."]] * (len(names) > SPEAKERS_SHOWN) + [["total", *map(str, counts.sum(axis=0))]]
        widths = [max(len(row[i]) for row in table if i < len(row)) for i in range(len(table[0]))]
        lines = ["  ".join(cell.rjust(width) for cell, width in zip(row, widths)) for row in table]
        for name, column in zip(self.classes, counts.T):
            if names[-1] and np.count_nonzero(column) == 1:
                lines.append(
                    f"note: class {name} has only one speaker ({names[column.argmax()]}), so a model "
                    "cannot tell the emotion from the voice"
                )
        if self.problems:
            lines.append(f"note: {len(self.problems)} clips cannot be used, and count as errors in a test:")
            lines.append(listed(self.problems))
        return "\n".join(lines)

    def folds(self, evaluate: bool, within_speaker: bool, allow_shared_speakers: bool) -> Folds:
        """Refuses folds that would let a model meet its test audio or, unless allowed, its test speakers."""
        protocol, sides = outer_sides(self.utterances, self.audio, within_speaker) if evaluate else ("", [])
        everything = (ALL_DATA, np.ones_like(self.usable), np.zeros_like(self.usable))
        folds = [make_fold(side, self.utterances, self.audio, self.usable) for side in [*sides, everything]]
        if copies := on_both_sides(folds, self.audio, inner=True):
            sets = [
                " = ".join(describe(self.utterances[i].source) for i in np.flatnonzero(self.audio == digest))
                for digest in copies[: ITEMS_SHOWN + 1]
            ]
            raise EmorecError(
                f"identical audio lies on both sides of a fold ({len(copies)} recordings):\n{listed(sets)}\n"
                "Remove the copies, or pass --drop-duplicates to keep the first of each."
            )
        if not within_speaker and (shared := on_both_sides(folds, self.speaker_names, inner=False)):
            if not allow_shared_speakers:
                raise EmorecError(
                    f"the folds have these speakers on both sides: {', '.join(shared[:ITEMS_SHOWN])}. "
                    "That overstates the accuracy on new speakers. Remove the fold or split column, or pass "
                    "--allow-shared-speakers for a speaker-dependent figure."
                )
            protocol += ", speaker-dependent"
        elif not any(self.speaker_names):
            protocol += ", speakers unknown"
        return Folds(protocol, tuple(folds[:-1]), folds[-1])


def listed(items: Sequence[str]) -> str:
    return "\n".join(f"  {item}" for item in [*items[:ITEMS_SHOWN], *["..."] * (len(items) > ITEMS_SHOWN)])
