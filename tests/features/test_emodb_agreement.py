"""Pitch, formants and syllables on all of EmoDB. `pytest -s` prints the figures in benchmarks/RESULTS.md."""

import numpy as np
import pytest
import scipy.signal
import soundfile

from emorec.features import grid
from emorec.features.base import Speech
from emorec.features.formants import track_formants
from emorec.features.front_end import prepare
from emorec.features.pitch import track_pitch
from emorec.features.syllables import find_syllables
from emorec.features.turn_level import TurnLevel
from vowels import telephone, with_noise

pytestmark = pytest.mark.full
TUNING_SPEAKERS = ("03", "08", "09", "10")  # The syllable detector's settings were chosen on these.


@pytest.fixture(scope="module")
def clips(emodb):
    paths = sorted((emodb / "wav").glob("*.wav"))
    return {path: prepare(*soundfile.read(path, dtype="float32")) for path in paths}


@pytest.fixture(scope="module")
def praat(clips):
    """(frames, 3): Praat's pitch, F1 and F2 at its default settings, nearest to each of our frames."""
    import parselmouth

    def nearest(track, values, times):
        return values[np.clip(np.round((times - track.x1) / track.dx).astype(int), 0, track.nx - 1)]

    blocks = []
    for speech in clips.values():
        sound = parselmouth.Sound(speech.samples.astype(float), speech.rate)
        times = grid.frame_times(np.arange(grid.frame_count(speech)))
        pitch, formant = sound.to_pitch(0.01), sound.to_formant_burg(0.01)
        columns = [nearest(pitch, pitch.selected_array["frequency"], times)]
        for n in (1, 2):
            columns.append(nearest(formant, parselmouth.praat.call(formant, "To Matrix", n).values[0], times))
        blocks.append(np.column_stack(columns))
    return np.vstack(blocks)


@pytest.mark.parametrize(
    ("name", "channel", "min_found"),
    [
        ("clean", lambda samples: Speech(samples, 16000), 0.95),
        ("white noise at 20 dB", lambda samples: Speech(with_noise(samples, 20), 16000), 0.95),
        ("telephone", lambda samples: telephone(samples[: len(samples) // 2 * 2]), 0.85),
    ],
)
def test_pitch_agrees_with_praat(clips, praat, name, channel, min_found):
    ours = np.concatenate([track_pitch(channel(speech.samples)).hertz for speech in clips.values()])
    theirs = praat[:, 0]
    both = (ours > 0) & (theirs > 0)
    gross = np.mean(np.abs(ours[both] / theirs[both] - 1) > 0.2)
    found, extra = np.mean(ours[theirs > 0] > 0), np.mean(ours[theirs == 0] > 0)
    print(f"\npitch, {name}: {gross:.1%} off; voiced in {found:.1%} of its voiced, {extra:.1%} of the rest")
    assert gross < 0.05 and found > min_found and extra < 0.25


def test_formants_agree_with_praat(clips, praat):
    ours = np.vstack([track_formants(speech).hertz[:, :2] for speech in clips.values()])
    voiced = praat.all(axis=1)
    differences = np.nan_to_num(np.abs(ours[voiced] / praat[voiced, 1:] - 1), nan=np.inf)
    f1, f2 = np.median(differences, axis=0)
    print(f"\nmedian difference: F1 {f1:.1%}, F2 {f2:.1%}")
    assert max(f1, f2) < 0.1


@pytest.mark.parametrize("tuning", [True, False])
def test_each_labelled_syllable_has_one_nucleus(emodb, clips, tuning):
    hits = found = labelled = 0
    for path, speech in clips.items():
        lines = (emodb / "silb" / f"{path.stem}.silb").read_text("latin-1").splitlines()
        marks = [line.split() for line in lines if line.strip()]
        if not marks or path.stem.startswith(TUNING_SPEAKERS) != tuning:
            continue
        trimmed = scipy.signal.correlate(soundfile.read(path)[0], speech.samples, "valid").argmax()
        nuclei = np.array([syllable.nucleus for syllable in speech.shared(find_syllables)])
        times = grid.frame_times(nuclei) + trimmed / speech.rate
        syllables = {index for index, mark in enumerate(marks) if mark[1:] != ["."]}
        hits += len(syllables & set(np.searchsorted([float(mark[0]) for mark in marks], times) - 1))
        found, labelled = found + len(nuclei), labelled + len(syllables)
    f1 = 2 * hits / (found + labelled)
    print(f"\nsyllables, {tuning=}: F1 {f1:.3f}, precision {hits / found:.3f}, recall {hits / labelled:.3f}")
    assert f1 >= 0.8


def test_few_turn_level_columns_are_constant(clips):
    vectors = np.array([TurnLevel().extract(speech) for speech in clips.values()])
    constant = np.array(TurnLevel().column_names())[np.ptp(vectors, axis=0) == 0]
    print(f"\nconstant columns: {', '.join(constant)}")
    assert np.isfinite(vectors).all()
    assert len(constant) < 0.02 * 1406
