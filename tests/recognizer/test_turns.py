"""Long recordings, channels and live audio, on synthetic speech unless a test says otherwise."""

import dataclasses
import itertools
import tracemalloc

import numpy as np
import pytest
import scipy.signal
import soxr
from hypothesis import given, settings
from hypothesis import strategies as st

import corpora
import emorec
from emorec.errors import AudioError
from emorec.io.audio.demo import synthesise_clip
from results import recordings
from results.recordings import RATE, joined, room_noise, trimmed
from results.synthetic_sounds import MUSIC, music, pop

CLIPS = [trimmed(synthesise_clip(n % 4, ("angry", "sad", "neutral")[n % 3], 9 + n, 1.3)) for n in range(10)]


@pytest.fixture(scope="module")
def model(model_file):
    return emorec.load(model_file)


def talk(pauses, snr=35):
    rng = np.random.default_rng(0)
    recording, spans = joined(CLIPS, pauses, rng)
    return recording + room_noise(len(recording), snr, rng), spans


def turns(rows, channel=1):
    return np.array([(row.start, row.end) for row in rows if row.status == "ok" and row.channel == channel])


def assert_tiles(rows, seconds):
    for channel in {row.channel for row in rows}:
        own = [row for row in rows if row.channel == channel]
        assert [row.start for row in own] == [0, *(row.end for row in own[:-1])]
        assert own[-1].end == seconds


def call(down, delay=0.0, pauses=(0.05, 0.5)):
    """The clips by turns on two channels, each of which leaks into the other."""
    rng = np.random.default_rng(1)
    recording, spans = joined(CLIPS, pauses, rng)
    sides = np.zeros((len(recording), 2), np.float32)
    for number, (start, end) in enumerate(spans):
        span = slice(round(start * RATE), round(end * RATE))
        sides[span, number % 2] = recording[span]
    echo = np.pad(sides[:, ::-1], ((round(delay * RATE), 0), (0, 0)))[: len(sides)]
    return sides + echo * 10 ** (-down / 20) + rng.normal(0, 1e-4, sides.shape), spans


@pytest.mark.parametrize(
    ("pauses", "snr"), [((0.2, 0.2), 35), ((0.2, 1), 20), ((1, 12), 35), ((0.3, 2), 300)]
)
def test_each_turn_gets_a_row_without_the_silence_around_it(model, pauses, snr):
    recording, spans = talk(pauses, snr)
    rows = model.predict(recording, RATE)
    assert_tiles(rows, len(recording) / RATE)
    np.testing.assert_allclose(turns(rows), spans, atol=0.36)
    assert not any(a.status == b.status == "no_speech" for a, b in itertools.pairwise(rows))


def test_a_word_is_joined_to_what_follows_it_soon(model):
    phrase = np.concatenate([CLIPS[0][:6000], np.zeros(4000), CLIPS[0], np.zeros(RATE)])
    assert len(turns(model.predict(np.tile(phrase, 5), RATE))) == 5


def test_a_clip_is_one_row_whatever_its_pauses(model):
    clip = np.concatenate([np.pad(x, RATE) for x in CLIPS[:2]])
    (row,) = model.predict(clip, RATE)
    assert (row.start, row.end, row.status) == (0, len(clip) / RATE, "ok")
    assert list(model.stream(np.array_split(clip, 50), RATE)) == [row]
    assert len(turns(model.stream(iter(np.array_split(clip, 50)), RATE))) == 2  # Live audio cannot wait.
    assert list(model.stream(iter(np.array_split(CLIPS[0], 9)), RATE)) == model.predict(CLIPS[0], RATE)


@pytest.mark.parametrize("kind", MUSIC)
@pytest.mark.parametrize(("first", "second"), [(6, 6), (0, 6), (6, 0)])
def test_hold_music_gets_a_row_of_its_own(model, kind, first, second):
    before, after = np.split(np.concatenate([synthesise_clip(0, "happy", n, 1.5) for n in range(8)]), 2)
    tune = music(np.random.default_rng(0), kind, 7)
    recording = np.concatenate([before[: first * RATE], tune / tune.std() / 10, after[: second * RATE]])
    (held,) = (row for row in model.predict(recording, RATE) if row.status == "no_speech")
    assert (held.start, held.end) == pytest.approx((first, first + 7), abs=0.75)


def test_pops_do_not_move_the_cuts(model):
    (recording, spans), rng = talk((0.4, 0.4)), np.random.default_rng(0)
    popped = recording.copy()
    for _, end in spans[:-1]:
        sound, start = pop(rng), round((end + 0.1) * RATE)
        popped[start : start + len(sound)] += 5 * sound / np.abs(sound).max()
    np.testing.assert_allclose(*(turns(model.predict(x, RATE)) for x in (popped, recording)), atol=0.2)


@pytest.mark.parametrize(("down", "delay"), [(15, 0), (15, 0.25), (30, 0.02), (300, 0)])
def test_the_sides_of_a_call_are_labelled_apart_and_crosstalk_is_no_speech(model, down, delay):
    recording, spans = call(down, delay)
    rows = model.predict(recording, RATE)
    assert_tiles(rows, len(recording) / RATE)
    for channel in (1, 2):
        np.testing.assert_allclose(turns(rows, channel), spans[channel - 1 :: 2], atol=0.4)
    alone = model.predict(recording, RATE, channel=2)
    np.testing.assert_allclose(turns(alone, 2), spans[1::2], atol=0.4)
    assert {row.channel for row in model.predict(recording, RATE, channel="mix")} == {None}


@pytest.mark.parametrize("down", [15, 30, 300])
def test_a_clips_echo_is_no_speech(model, down):
    clip = np.column_stack([CLIPS[0] * 10 ** (-down / 20), CLIPS[0]])
    assert [(row.channel, row.status) for row in model.predict(clip, RATE)] == [(1, "no_speech"), (2, "ok")]
    assert model.predict(clip, RATE, channel=1)[0].status == "no_speech"


@pytest.mark.parametrize("down", [0, 25])
def test_a_quiet_voice_under_a_loud_one_is_not_crosstalk(model, down):
    one, other = np.concatenate(CLIPS[:4])[:70000], np.concatenate(CLIPS[5:9])[:70000] * 10 ** (-down / 20)
    alone = [dataclasses.replace(model.predict(x, RATE)[0], channel=n) for n, x in enumerate([one, other], 1)]
    assert model.predict(np.column_stack([one, other]), RATE) == alone


def test_channels_with_one_sound_are_one(model):
    (recording, spans), rng = talk((0.3, 1)), np.random.default_rng(0)
    room = rng.normal(0, 0.02, 2000) * np.geomspace(1, 0.01, 2000) + np.eye(1, 2000, 80)[0]
    for right in (recording, -recording / 2, scipy.signal.fftconvolve(recording, room)[: len(recording)]):
        both = np.column_stack([recording, right + rng.normal(0, 3e-4, len(right))])
        rows = model.predict(both, RATE)
        assert rows == [dataclasses.replace(r, channel=1) for r in model.predict(both, RATE, channel="mix")]
        assert len(turns(rows)) == len(spans)


def test_channels_part_after_a_shared_announcement_and_pairs_stay_together(model):
    recording, _ = call(300)
    announced = np.vstack([np.tile(np.pad(CLIPS[0], (0, RATE))[:, None], 2), recording])
    rows = model.predict(announced[:, [0, 0, 1, 1]], RATE)
    assert_tiles(rows, len(announced) / RATE)
    assert [len(turns(rows, channel)) for channel in (1, 2, 3, 4)] == [6, 0, 5, 0]


@pytest.mark.parametrize("make", [lambda: talk((0.2, 2)), lambda: call(20)])
def test_a_stream_gives_the_rows_of_the_file_each_within_a_second_of_its_pause(model, make):
    (recording, spans), sent = make(), []

    def blocks():
        for start in range(0, len(recording), 320):
            sent.append((start + 320) / RATE)
            yield recording[start : start + 320]

    timed = [(row, sent[-1]) for row in model.stream(blocks(), RATE)]
    assert [row for row, _ in timed] == model.predict(recording, RATE)
    times = [time for row, time in timed if row.status == "ok"]
    assert max(np.array(times) - [end for _, end in spans]) < 0.8


@settings(max_examples=12)
@given(st.integers(0, 999), st.sampled_from([4000, 8000, 11025]), st.integers(1, 3), st.floats(10.1, 13))
def test_rows_tile_any_recording_however_it_arrives(model, seed, rate, channels, seconds):
    rng, count = np.random.default_rng(seed), round(seconds * rate)
    speech = np.resize(soxr.resample(np.concatenate(CLIPS), RATE, rate), (channels, count)).T
    levels = np.repeat(rng.choice([0, 0.01, 1], (count // 3000 + 1, channels)), 3000, axis=0)[:count]
    samples = (levels * speech + rng.choice([0, 1e-3]) * rng.normal(size=speech.shape)).astype(np.float32)
    rows = model.predict(samples, rate)
    assert_tiles(rows, count / rate)
    assert (
        list(model.stream(iter(np.split(samples, np.sort(rng.integers(0, 999, 400)).cumsum())), rate)) == rows
    )


def test_a_stream_copies_its_blocks_and_checks_them(model):
    buffer, (recording, _) = np.empty(1000, np.float32), talk((0.3, 0.3))
    parts = recording[: len(recording) // 1000 * 1000].reshape(-1, 1000)
    refilled = (np.copyto(buffer, part) or buffer for part in parts)
    assert list(model.stream(refilled, RATE)) == model.predict(parts.reshape(-1), RATE)
    assert list(model.stream(iter([]), RATE)) == []
    with pytest.raises(AudioError, match="2 channels, and the first had 1"):
        list(model.stream([np.zeros(99), np.zeros((99, 2))], RATE))


def test_memory_does_not_grow_with_a_streams_length(model):
    peaks, block = (
        [],
        np.pad(CLIPS[0], (0, 9 * RATE)) + room_noise(len(CLIPS[0]) + 9 * RATE, 30, np.random.default_rng(0)),
    )
    for count in (3, 18):
        tracemalloc.start()
        assert sum(row.status == "ok" for row in model.stream(itertools.repeat(block, count), RATE)) == count
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


@pytest.mark.full
@pytest.mark.usefixtures("ravdess")
def test_joined_clips_of_unheard_speakers_score_within_3_points_of_the_clips_alone(tmp_path):
    clips = corpora.ravdess()
    heard = sorted({speaker for _, speaker, _ in clips})[1::3]
    table = corpora.write_table(tmp_path / "train.csv", [clip for clip in clips if clip[1] in heard])
    model, (clips, truth) = emorec.train(table, experiment="svm", nj=1), recordings.unheard_clips("RAVDESS")
    both = recordings.alone_and_joined(model, clips, (0.2, 1.0), 25)
    alone, together = (recordings.accuracy(found, truth) for found in both)
    assert together > alone - 3 > 35
