"""A dataset's folds, whose training sides hold nothing of their test clips."""

import numpy as np

from emorec.data.dataset import ITEMS_SHOWN, Dataset, listed
from emorec.data.inspection import describe
from emorec.errors import EmorecError
from emorec.evaluation.folds import (
    ALL_DATA,
    INNER_FOLDS,
    Fold,
    Folds,
    Partition,
    inner_folds,
    on_both_sides,
    partitions,
)
from emorec.evaluation.leaks import Overlaps
from emorec.evaluation.shortcuts import measure_shortcuts
from emorec.features.band import choose_band


def make_folds(
    data: Dataset, evaluate: bool, by: str, allow_shared_speakers: bool, drop_duplicates: bool
) -> Folds:
    """Refuses folds that would let a model meet its test audio or, unless allowed, its test speakers."""
    overlaps = Overlaps.of([u.source for u in data.utterances], data.audio, data.prints())
    everyone = np.arange(len(data.utterances))
    protocol, sides = partitions(data.utterances, overlaps.groups(everyone), by) if evaluate else ("", [])
    leaks = [train & overlaps.touching(test) for _, train, test in sides]
    leaking = np.flatnonzero(np.any(leaks, axis=0))
    if len(leaking) and not drop_duplicates:
        raise EmorecError(
            f"the same audio lies on both sides of a fold ({len(leaking)} clips):\n"
            f"{listed([_partners(data, overlaps, clip) for clip in leaking[: ITEMS_SHOWN + 1]])}\n"
            "Keep such clips on one side, or pass --drop-duplicates to leave them out of training."
        )
    sides = [(name, train & ~leak, test) for (name, train, test), leak in zip(sides, leaks)]
    *tested, all_data = (
        _fold(data, overlaps, side) for side in [*sides, (ALL_DATA, everyone >= 0, everyone < 0)]
    )

    if by != "within_speaker" and (shared := on_both_sides(tested, data.speaker_names)):
        if not allow_shared_speakers:
            raise EmorecError(
                f"the folds have these speakers on both sides: {', '.join(shared[:ITEMS_SHOWN])}. "
                "That overstates the accuracy on new speakers. Keep each on one side, or pass "
                "--allow-shared-speakers for a speaker-dependent figure. If equal ids in two tables are "
                "different people, pass --distinct-speakers."
            )
        protocol += ", speaker-dependent"
    elif not any(data.speaker_names):
        protocol += ", speakers unknown"
    elif not all(data.speaker_names):
        protocol += ", some speakers unknown"

    lists = [(fold.train, fold.test[data.usable[fold.test]]) for fold in tested] or all_data.inner_lists()
    shortcuts = tuple(measure_shortcuts(data.traits, data.target.strata(data.labels), data.speakers, lists))
    notes = [f"{len(leaking)} clips share audio with a test clip, and its fold did not train on them"] * bool(
        len(leaking)
    )
    notes += [
        f"the classes differ in sample rate, so every clip is heard only up to {cutoff} Hz"
        for cutoff in sorted({fold.band.cutoff for fold in tested or [all_data]} - {0})
    ]
    return Folds(protocol, tuple(tested), all_data, shortcuts, tuple(notes))


def _fold(data: Dataset, overlaps: Overlaps, side: Partition) -> Fold:
    """A clip that cannot be used leaves the training side, but stays in the test list, as an error."""
    name, train, test = side[0], np.flatnonzero(side[1] & data.usable), np.flatnonzero(side[2])
    inner = train
    if len(train) >= INNER_FOLDS:
        train, inner = inner_folds(train, data.utterances, data.voices(train), overlaps)
    if len(np.unique(data.audio[train])) < INNER_FOLDS or not np.ptp(inner):
        raise EmorecError(
            f"fold {name} leaves {len(train)} clips to train on; it needs {INNER_FOLDS} that share no audio"
        )
    return Fold(
        name, train, test, inner, choose_band(data.rates[train], data.target.strata(data.labels[train]))
    )


def _partners(data: Dataset, overlaps: Overlaps, clip: int) -> str:
    others = np.flatnonzero(overlaps.touching(np.arange(len(data.utterances)) == clip))
    names = [describe(data.utterances[i].source) for i in others[others != clip][:3]]
    return f"{describe(data.utterances[clip].source)} shares audio with {', '.join(names)}"
