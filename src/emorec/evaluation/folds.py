"""Folds: a training list, a test list, and a split of the training list into inner folds."""

from collections.abc import Iterator, Sequence

import numpy as np

from emorec.errors import EmorecError
from emorec.evaluation.leaks import Overlaps
from emorec.evaluation.shortcuts import Shortcut
from emorec.features.band import Band
from emorec.io.corpus import Utterance
from emorec.io.corpus.speakers import check_all_known
from emorec.stored import stored

ALL_DATA = "all-data"
FIXED_TEST_SET = "a fixed test set"
INNER_FOLDS = 3
MAX_SPEAKERS_LEFT_OUT_SINGLY = 12
SPEAKER_FOLDS = 5
WITHIN_SPEAKER_FOLDS = 10
MAX_FOLDS = 500

NO_SPEAKERS = (
    "evaluation needs to know who speaks in each clip. With one voice on both sides of a fold, a model "
    "is rewarded for recognising the speaker, and the figure says little about new speakers. Give a "
    "table with the columns file,speaker,emotion (or a fold or split column that keeps speakers apart). "
    "`emorec train` works without speakers."
)

Partition = tuple[str, np.ndarray, np.ndarray]  # A fold's name, then masks of its training and test clips.


@stored
class Fold:
    name: str
    train: np.ndarray  # Indices of clips.
    test: np.ndarray
    inner: np.ndarray  # For each training clip, the inner fold that holds it out.
    band: Band

    def inner_lists(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The training and the held-out clips of each inner fold."""
        for part in np.unique(self.inner):
            yield self.train[self.inner != part], self.train[self.inner == part]


@stored
class Folds:
    protocol: str  # In words, for the report.
    tested: tuple[Fold, ...]
    all_data: Fold
    shortcuts: tuple[Shortcut, ...] = ()
    notes: tuple[str, ...] = ()  # What was left out of the training sides, and why.

    @property
    def final(self) -> Fold:
        """The one whose model is kept. That model never learns from a fixed test set."""
        return self.tested[0] if self.protocol.startswith(FIXED_TEST_SET) else self.all_data


def partitions(utterances: Sequence[Utterance], audio: np.ndarray, by: str) -> tuple[str, list[Partition]]:
    """The protocol in words, and the two sides of each fold. `audio` is equal for clips that share any.

    `by` is `corpus`, `within_speaker`, or empty for what the clips themselves call for.
    """
    if by == "corpus":
        corpora = np.array([u.corpus or "" for u in utterances])
        if not 2 <= len(set(corpora)) <= MAX_FOLDS or "" in corpora:
            raise EmorecError(
                f"--folds corpus needs 2 to {MAX_FOLDS} corpora: give several, or a corpus column"
            )
        return "leave one corpus out", [(str(c), corpora != c, corpora == c) for c in np.unique(corpora)]
    speakers, within_speaker = np.array([u.speaker or "" for u in utterances]), by == "within_speaker"
    names = np.unique(speakers)
    if within_speaker or not any(u.split or u.fold for u in utterances):
        check_all_known(utterances)
    if within_speaker:
        sides = list(_within_speakers(speakers, np.array([u.emotion for u in utterances]), audio))
        return f"speaker-dependent: {WITHIN_SPEAKER_FOLDS} stratified folds within each speaker", sides
    if any(u.split for u in utterances):
        test = np.array([u.split == "test" for u in utterances])
        if not test.any():
            raise EmorecError("the split column names no test clip")
        return FIXED_TEST_SET, [("test", ~test, test)]
    if any(u.fold for u in utterances):
        protocol, folds = "the corpus's own folds", np.array([u.fold or "" for u in utterances])
    elif not names[-1]:
        raise EmorecError(NO_SPEAKERS)
    elif len(names) == 1:
        raise EmorecError(
            f"every clip is by speaker {names[0]}, so none can be left out. To evaluate on that voice, "
            "add a fold or split column and pass --allow-shared-speakers."
        )
    elif len(names) <= MAX_SPEAKERS_LEFT_OUT_SINGLY:
        protocol, folds = "leave one speaker out", speakers
    else:
        protocol = f"{SPEAKER_FOLDS} speaker folds"
        folds = (np.searchsorted(names, speakers) % SPEAKER_FOLDS + 1).astype(str)
    if len(np.unique(folds)) > MAX_FOLDS:
        raise EmorecError(f"the fold column names {len(np.unique(folds))} folds; the limit is {MAX_FOLDS}")
    return protocol, [(str(name), folds != name, folds == name) for name in np.unique(folds) if name]


def _within_speakers(speakers: np.ndarray, emotions: np.ndarray, audio: np.ndarray) -> Iterator[Partition]:
    for speaker in np.unique(speakers):
        own = speakers == speaker
        parts = np.full(len(own), -1)
        parts[own] = _stratified(emotions[own], audio[own], WITHIN_SPEAKER_FOLDS)
        for part in np.unique(parts[own]):
            yield f"{speaker}-{part + 1}", own & (parts != part), parts == part


def inner_folds(
    train: np.ndarray, utterances: Sequence[Utterance], speakers: np.ndarray, overlaps: Overlaps
) -> tuple[np.ndarray, np.ndarray]:
    """The training list, and each of its clips' inner fold. No audio is in two of those."""
    emotions = np.array([utterances[i].emotion for i in train.tolist()])
    audio = overlaps.groups(train)
    if len(np.unique(audio)) >= INNER_FOLDS:
        return train, inner_parts(emotions, overlaps.groups(train, speakers), audio)
    # Overlapping windows chain a whole recording together. It is cut in three, without the clips at the cuts.
    parts = np.full(len(utterances), -1)
    in_time = sorted(train, key=lambda i: (utterances[i].source.location, utterances[i].source.start))
    for part, clips in enumerate(np.array_split(in_time, INNER_FOLDS)):
        parts[clips[~overlaps.touching(parts >= 0)[clips]]] = part
    return np.flatnonzero(parts >= 0), parts[parts >= 0]


def inner_parts(labels: np.ndarray, speakers: np.ndarray, audio: np.ndarray) -> np.ndarray:
    """Each clip's inner fold: by speaker, or by stratified clips where there are too few speakers."""
    return _stratified(labels, speakers if len(np.unique(speakers)) >= INNER_FOLDS else audio, INNER_FOLDS)


def _stratified(labels: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    """A part for each clip, with whole groups in each part and the classes as even as that allows.

    These are the parts of scikit-learn's StratifiedGroupKFold, which takes a second to import.
    """
    groups, labels = (np.unique(values, return_inverse=True)[1] for values in (groups, labels))
    if (totals := np.bincount(labels)).max() < count:  # Too few clips to stratify.
        return groups % count
    tallies, filled = np.zeros((groups.max() + 1, len(totals))), np.zeros((count, len(totals)))
    np.add.at(tallies, (groups, labels), 1)
    homes = np.zeros(len(tallies), int)
    for group in np.argsort(-tallies.std(axis=1), kind="stable"):  # The most lopsided are placed first.
        trials = filled + np.eye(count)[:, :, None] * tallies[group]
        spreads, sizes, best = (trials / totals).std(axis=1).mean(axis=1), filled.sum(axis=1), 0
        for part in range(1, count):
            is_tie = abs(spreads[part] - spreads[best]) <= 1e-8 + 1e-5 * spreads[best]
            if spreads[part] < spreads[best] or (is_tie and sizes[part] < sizes[best]):
                best = part
        filled, homes[group] = trials[best], best
    parts = homes[groups]
    return parts if parts.min() < parts.max() else groups % count


def on_both_sides(folds: Sequence[Fold], keys: np.ndarray) -> list[str]:
    """The keys, other than "", that a fold has on both its sides."""
    names, codes = np.unique(keys, return_inverse=True)
    shared = {code for fold in folds for code in np.intersect1d(codes[fold.train], codes[fold.test])}
    return [str(names[code]) for code in sorted(shared) if names[code]]
