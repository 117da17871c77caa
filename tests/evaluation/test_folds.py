from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import StratifiedGroupKFold

from emorec.data.dataset import Dataset
from emorec.data.folding import make_folds
from emorec.data.inspection import Inspected
from emorec.errors import EmorecError
from emorec.evaluation.folds import _stratified
from emorec.io.audio import Source
from emorec.io.corpus import Utterance


def folds_of(
    speakers, emotions, digests=None, within=False, shared=False, drop=False, sources=None, **columns
):
    sources = sources or [Source(f"/{i}.wav") for i in range(len(speakers))]
    utterances = [
        Utterance(f"{s}-{i:04}", sources[i], e, s, **{k: v[i] for k, v in columns.items()})
        for i, (s, e) in enumerate(zip(speakers, emotions))
    ]
    inspected = [Inspected(digest, 16000, 1, 1) for digest in digests or map(str, range(len(speakers)))]
    with mock.patch.object(Dataset, "prints", lambda data: [np.zeros(0, np.uint32)] * len(data.utterances)):
        return make_folds(
            Dataset.of(utterances, inspected, [], drop), True, "within_speaker" * within, shared, drop
        )


@given(st.integers(0, 999), st.integers(2, 30))
def test_speakers_stay_apart_and_each_clip_is_tested_once(seed, count):
    rng = np.random.default_rng(seed)
    speakers = np.repeat([f"s{i:02}" for i in range(count)], rng.integers(3, 12, count))
    folds = folds_of(speakers.tolist(), ["a", "b", *rng.choice(list("abc"), len(speakers) - 2)])
    assert len(folds.tested) == (count if count <= 12 else 5)
    assert sorted(np.concatenate([fold.test for fold in folds.tested])) == list(range(len(speakers)))
    assert len(folds.all_data.train) == len(speakers)
    for fold in folds.tested:
        assert not set(speakers[fold.train]) & set(speakers[fold.test])
        for train, held_out in fold.inner_lists():
            assert len(train) and len(held_out)
            assert sorted([*train, *held_out]) == fold.train.tolist()
            assert len(set(speakers[fold.train])) < 3 or not set(speakers[train]) & set(speakers[held_out])


SPEAKERS, EMOTIONS = sorted(list("abcd") * 20), list("xy") * 40


def test_the_within_speaker_protocol_has_ten_stratified_folds_for_each():
    folds = folds_of(SPEAKERS, EMOTIONS, within=True)
    assert len(folds.tested) == 40
    assert "speaker-dependent" in folds.protocol
    for fold in folds.tested:
        assert len({SPEAKERS[i] for i in [*fold.train, *fold.test]}) == 1
        assert sorted(EMOTIONS[i] for i in fold.test) == ["x", "y"]
        assert len(fold.train) == 18


def test_a_fold_column_that_shares_speakers_is_refused_or_labelled():
    column = list("1122") * 20
    with pytest.raises(EmorecError, match=r"both sides: a, b, c, d.*--allow-shared-speakers"):
        folds_of(SPEAKERS, EMOTIONS, fold=column)
    assert "speaker-dependent" in folds_of(SPEAKERS, EMOTIONS, fold=column, shared=True).protocol


def test_a_split_column_gives_one_fold():
    (fold,) = folds_of(SPEAKERS, EMOTIONS, split=["train"] * 60 + ["test"] * 20).tested
    assert fold.test.tolist() == list(range(60, 80))


def test_identical_audio_is_refused_only_across_a_fold():
    digests = [str(i) for i in range(80)]
    digests[2] = digests[0]
    assert len(folds_of(SPEAKERS, EMOTIONS, digests).all_data.train) == 80
    digests[70] = digests[0]
    with pytest.raises(EmorecError, match=r"(?s)/0.wav shares audio with /2.wav, /70.wav.*--drop-duplicates"):
        folds_of(SPEAKERS, EMOTIONS, digests)
    assert len(folds_of(SPEAKERS, EMOTIONS, digests, drop=True).all_data.train) == 78


@given(st.integers(0, 999), st.sampled_from(["abcdef", "ab"]))
def test_no_stretch_of_a_file_is_on_both_sides_of_any_fold(seed, names):
    rng = np.random.default_rng(seed)
    starts = np.cumsum(rng.uniform(0.5, rng.uniform(1.5, 6), 90))
    sources = [Source("/talk.wav", start, start + 2) for start in starts]
    speakers = sorted(rng.choice(list(names), 90).tolist())
    overlapping = np.abs(starts[:, None] - starts) < 1.95
    for fold in folds_of(speakers, list("xy") * 45, sources=sources, drop=True).tested:
        assert fold.test.tolist() == [i for i in range(90) if speakers[i] == fold.name]
        for train, test in [(fold.train, fold.test), *fold.inner_lists()]:
            assert len(train)
            assert not overlapping[np.ix_(train, test)].any()


def test_neighbouring_segments_and_other_channels_share_nothing():
    sources = [Source("/call.wav", i % 40, i % 40 + 1.01, channel=1 + i // 40) for i in range(80)]
    assert len(folds_of(SPEAKERS, EMOTIONS, sources=sources).tested[0].train) == 60
    sources[0] = Source("/call.wav", 0, 1)
    with pytest.raises(EmorecError, match=r"\(from 0 s\) shares audio with /call.wav \(channel 2, from 0 s"):
        folds_of(SPEAKERS, EMOTIONS, sources=sources)


@pytest.mark.parametrize(
    ("speaker", "message"), [(None, "needs to know who speaks"), ("a", "every clip is by speaker a")]
)
def test_folds_need_several_speakers(speaker, message):
    with pytest.raises(EmorecError, match=message):
        folds_of([speaker] * 80, EMOTIONS)


@pytest.mark.filterwarnings("ignore:The least populated class")
@pytest.mark.parametrize("seed", range(40))
def test_stratified_parts_are_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    count, speakers = rng.choice([3, 5, 10]), rng.integers(10, 40)
    groups = np.repeat(np.arange(speakers), 12)
    labels = rng.integers(4, size=len(groups)) if seed % 2 else np.arange(len(groups)) % 6  # Ties abound.
    parts = _stratified(labels, groups, count)
    for part, (_, held_out) in enumerate(StratifiedGroupKFold(count).split(labels, labels, groups)):
        np.testing.assert_array_equal(np.flatnonzero(parts == part), held_out)
