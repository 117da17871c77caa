"""A corpus after inspection, as the arrays that later stages index."""

import functools
from collections.abc import Sequence

import numpy as np

from emorec.data.inspection import Inspected, describe, read_prints, read_voices
from emorec.errors import EmorecError
from emorec.evaluation.heard import Heard
from emorec.evaluation.results import shortened
from emorec.evaluation.voices import voice_clusters
from emorec.io.corpus import Utterance
from emorec.stored import stored
from emorec.systems.targets import Target, target_of

SPEAKERS_SHOWN = 60
ITEMS_SHOWN = 20


@stored
class Dataset:
    utterances: tuple[Utterance, ...]
    target: Target
    digests: np.ndarray  # Of each clip's samples, as bytes; empty where the clip is unusable.
    rates: np.ndarray
    seconds: np.ndarray
    speech_seconds: np.ndarray
    levels: np.ndarray
    bandwidths: np.ndarray
    codings: np.ndarray
    intact: np.ndarray
    checksums: np.ndarray
    problems: tuple[str, ...]
    notes: tuple[str, ...]
    # The audio prints are large, and few steps need them: their files, and each clip's place in those.
    print_files: tuple[str, ...]
    print_rows: np.ndarray
    origin: tuple[str, str] = ("", "")  # The data directory, and a digest of its tables.

    @staticmethod
    def of(
        utterances: Sequence[Utterance],
        inspected: Sequence[Inspected],
        print_files: Sequence[str],
        drop_duplicates: bool,
        origin: tuple[str, str] = ("", ""),
        skipped: Sequence[str] = (),
    ) -> Dataset:
        problems = tuple(clip.problem for clip in inspected if clip.problem)
        if 2 * len(problems) > len(inspected):
            raise EmorecError(
                f"{len(problems)} of {len(inspected)} clips cannot be used:\n{listed(problems)}"
            )
        kept, notes = _distinct(utterances, inspected) if drop_duplicates else (range(len(inspected)), [])
        digests, rates, seconds, speech_seconds, levels, bandwidths, codings, intact, checksums, _, _ = map(
            np.array, zip(*(inspected[i] for i in kept))
        )
        return Dataset(
            utterances=tuple(utterances[i] for i in kept),
            target=target_of([utterances[i] for i in kept]),
            digests=digests.astype("S"),
            rates=rates,
            seconds=seconds,
            speech_seconds=speech_seconds,
            levels=levels,
            bandwidths=bandwidths,
            codings=codings.astype("S"),
            intact=intact,
            checksums=checksums.astype("S"),
            problems=problems,
            notes=(*notes, *skipping_note(skipped)),
            print_files=tuple(print_files),
            print_rows=np.array(kept),
            origin=origin,
        )

    @functools.cached_property
    def labels(self) -> np.ndarray:
        return self.target.labels(self.utterances)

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

    @property
    def traits(self) -> dict[str, np.ndarray]:
        """What tells of the recording and its editing, more than of the speaker's state."""
        return {
            "bandwidth": self.bandwidths,
            "coding": self.codings,
            "level": self.levels,
            "duration": self.seconds,
        }

    def ids(self, clips: np.ndarray) -> list[str]:
        return [self.utterances[i].id for i in clips.tolist()]

    def prints(self) -> list[np.ndarray]:
        prints = read_prints(self.print_files)
        return [prints[row] for row in self.print_rows]

    def voices(self, clips: np.ndarray) -> np.ndarray:
        """The clips' speakers or, where none is named, clusters of voices that sound alike."""
        if any(self.speaker_names[clips]):
            return self.speaker_names[clips]
        return voice_clusters(
            read_voices(self.print_files)[self.print_rows[clips]], self.target.strata(self.labels[clips])
        )

    def heard(self, clips: np.ndarray) -> Heard:
        prints = self.prints()
        return Heard.of(self.digests[clips], self.speaker_names[clips], [prints[i] for i in clips])

    def overview(self) -> str:
        """Clips by speaker and class, and what a user should know before trusting a result."""
        names, rows = np.unique(self.speaker_names, return_inverse=True)
        classes, columns = np.unique([self.target.group(u) for u in self.utterances], return_inverse=True)
        counts = np.zeros((len(names), len(classes)), int)
        np.add.at(counts, (rows, columns), 1)
        table = [["speaker", *classes]]
        table += [[name, *map(str, row)] for name, row in zip(names[:SPEAKERS_SHOWN], counts) if name]
        table += [["..."]] * (len(names) > SPEAKERS_SHOWN) + [["total", *map(str, counts.sum(axis=0))]]
        widths = [max(len(row[i]) for row in table if i < len(row)) for i in range(len(table[0]))]
        lines = ["  ".join(cell.rjust(width) for cell, width in zip(row, widths)) for row in table]
        for name, column in zip(classes, counts.T):
            if names[-1] and name in self.target.names and np.count_nonzero(column) == 1:
                lines.append(
                    f"note: class {name} has only one speaker ({names[column.argmax()]}), so a model "
                    "cannot tell the emotion from the voice"
                )
        lines += [f"note: {shortened(note)}" for note in self.notes]
        if self.problems:
            lines.append(f"note: {len(self.problems)} clips cannot be used, and count as errors in a test:")
            lines.append(listed(self.problems))
        return "\n".join(lines)


def _distinct(utterances: Sequence[Utterance], inspected: Sequence[Inspected]) -> tuple[list[int], list[str]]:
    """One of each set of identical clips, or none where their labels conflict; and notes that say so."""
    copies: dict[str | int, list[int]] = {}
    for index, clip in enumerate(inspected):
        copies.setdefault(clip.digest or index, []).append(index)
    kept, conflicts, repeats = [], [], 0
    for clips in copies.values():
        if len({(utterances[i].emotion, utterances[i].values) for i in clips}) > 1:
            copies_of = [utterances[i] for i in clips]
            conflicts.append(" = ".join(f"{describe(u.source)} ({u.emotion or u.values})" for u in copies_of))
        else:
            # A copy that is marked for testing stays, so that the test set keeps its clips.
            kept.append(next((i for i in clips if utterances[i].split == "test"), clips[0]))
            repeats += len(clips) - 1
    conflicting = (
        f"{len(conflicts)} recordings are left out, since their copies' labels conflict:\n{listed(conflicts)}"
    )
    if not kept:
        raise EmorecError(conflicting)
    return sorted(kept), [f"{repeats} identical copies are left out"] * bool(repeats) + [conflicting] * bool(
        conflicts
    )


def skipping_note(skipped: Sequence[str]) -> list[str]:
    """It names every row, since the report is where a user looks them up."""
    return ["\n  ".join([f"{len(skipped)} rows were skipped:", *skipped])] * bool(skipped)


def listed(items: Sequence[str]) -> str:
    return "\n".join(f"  {item}" for item in [*items[:ITEMS_SHOWN], *["..."] * (len(items) > ITEMS_SHOWN)])
