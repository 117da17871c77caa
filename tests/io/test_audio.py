import os
import shutil
import struct
import subprocess
import sys

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from emorec.errors import AudioError, EmorecError
from emorec.io import audio
from emorec.io.audio import Source, checked_samples, open_audio, read_audio

RATE = 16000
TIME = np.arange(6 * RATE) / RATE
SWEEP = (0.5 * np.sin(2 * np.pi * (200 * TIME + 100 * TIME**2))).astype(np.float32)


def write(path, samples=SWEEP, rate=RATE, **options):
    soundfile.write(path, samples, rate, **options)
    return path


def read(path, *span):
    return read_audio(Source(str(path), *span))[0]


def streamed(path):
    with open_audio(path) as stream:
        return np.concatenate(list(stream.blocks()))


def refusal(path, *span):
    with pytest.raises(AudioError) as caught:
        read(path, *span)
    assert str(caught.value).startswith(f"{path}: ")
    return str(caught.value).removeprefix(str(path))


def silent_wav(path, frames, rate=RATE, channels=1):
    """A sparse file, so that hours of it cost nothing."""
    size = 2 * channels * frames
    layout = struct.pack("<IHHIIHH", 16, 1, channels, rate, 2 * channels * rate, 2 * channels, 16)
    path.write_bytes(
        b"RIFF" + struct.pack("<I", size + 36) + b"WAVEfmt " + layout + b"data" + struct.pack("<I", size)
    )
    os.truncate(path, 44 + size)
    return path


@pytest.fixture
def convert(tmp_path):
    if not shutil.which("ffmpeg"):
        pytest.skip("needs ffmpeg")

    def run(name, *options, samples=SWEEP):
        source = write(tmp_path / "source.wav", samples)
        subprocess.run(["ffmpeg", "-v", "error", "-i", source, *options, tmp_path / name], check=True)
        return tmp_path / name

    return run


FORMATS = [
    ("WAV", "PCM_U8", 0.01),
    ("WAV", "PCM_16", 1e-4),
    ("WAVEX", "PCM_16", 1e-4),
    ("WAV", "PCM_24", 1e-6),
    ("WAV", "PCM_32", 1e-7),
    ("WAV", "FLOAT", 0),
    ("WAV", "DOUBLE", 0),
    ("WAV", "ULAW", 0.02),
    ("WAV", "ALAW", 0.02),
    ("WAV", "GSM610", 0.1),
    ("RF64", "PCM_16", 1e-4),
    ("W64", "PCM_16", 1e-4),
    ("AIFF", "PCM_16", 1e-4),
    ("AU", "ULAW", 0.02),
    ("FLAC", "PCM_16", 1e-4),
    ("OGG", "VORBIS", 0.03),
    ("OGG", "OPUS", 0.03),
    ("MP3", "MPEG_LAYER_III", 0.03),
    ("NIST", "PCM_16", 1e-4),
    ("NIST", "ULAW", 0.02),
]


@pytest.mark.parametrize(("container", "coding", "tolerance"), FORMATS)
def test_each_format_reads_whole_in_blocks_and_in_part_but_not_truncated(
    tmp_path, container, coding, tolerance
):
    path = write(tmp_path / "named wrongly.wav", format=container, subtype=coding)
    samples, rate = read_audio(Source(str(path)))
    assert (rate, samples.shape, samples.dtype) == (RATE, (len(SWEEP), 1), np.float32)
    assert np.std(samples[:, 0] - SWEEP) <= tolerance
    np.testing.assert_array_equal(streamed(path), samples)
    np.testing.assert_allclose(read(path, 4.5, 5.0), samples[72000:80000], atol=tolerance / 2)

    os.truncate(path, path.stat().st_size * 3 // 4)
    assert "truncated" in refusal(path)
    with pytest.raises(AudioError, match="truncated"):
        streamed(path)


@pytest.mark.parametrize("rate", [4000, 8000, 11025, 44100, 384000])
@pytest.mark.parametrize("second_channel", [0, -1])
def test_16_bit_wav_equals_libsndfile_at_any_rate_and_keeps_its_channels(tmp_path, rate, second_channel):
    path = write(tmp_path / "a.wav", np.outer(SWEEP[:5000], [1, second_channel]), rate)
    samples, found_rate = read_audio(Source(str(path)))
    assert found_rate == rate
    np.testing.assert_array_equal(samples, soundfile.read(path, dtype="float32")[0])


def test_chunks_before_and_after_the_samples_are_not_audio(tmp_path):
    path = write(tmp_path / "a.wav")
    expected, content = read(path), path.read_bytes()
    odd_chunk = b"LIST" + struct.pack("<I", 2001) + b"x" * 2001 + b"\0"
    path.write_bytes(content[:36] + odd_chunk + content[36:] + odd_chunk)
    np.testing.assert_array_equal(read(path), expected)


@pytest.mark.parametrize(
    ("coding", "size"),
    [
        ("PCM_16", 0),
        ("PCM_16", 0x7FFFF000),
        ("PCM_16", 0xFFFFFFFF),
        ("PCM_24", 0x7FFFEFFF),
        ("PCM_24", 0xFFFFFFFF),
    ],
)
def test_a_streamed_wav_with_a_bogus_length_is_read_to_its_end(tmp_path, coding, size):
    path = write(tmp_path / "a.wav", subtype=coding)
    expected, content = read(path), bytearray(path.read_bytes())
    content[4:8], content[40:44] = struct.pack("<I", min(size + 36, 2**32 - 1)), struct.pack("<I", size)
    path.write_bytes(content)
    np.testing.assert_array_equal(read(path), expected)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"<html>404</html>" * 20, "not audio"),
        (b"RIFF\x24\0\0\0WAVEfmt ", "truncated"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 5\n", "git lfs pull"),
        (b"ffconcat version 1.0\nfile good.wav\n", "not audio"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, content, cause):
    (tmp_path / "a.wav").write_bytes(content)
    assert cause in refusal(tmp_path / "a.wav")


def test_what_is_not_a_file_with_samples_is_refused(tmp_path):
    os.mkfifo(tmp_path / "fifo.wav")
    assert "not a regular file" in refusal(tmp_path / "fifo.wav")
    assert "No such file" in refusal(tmp_path / "missing.wav")
    assert "folder" in refusal(tmp_path)
    assert "no samples" in refusal(silent_wav(tmp_path / "a.wav", 0))


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_samples_must_be_finite(tmp_path, value):
    samples = np.append(SWEEP, value)
    assert "NaN or infinite" in refusal(write(tmp_path / "a.wav", samples, subtype="FLOAT"))
    with pytest.raises(AudioError, match=r"a\.wav: .*NaN"):
        streamed(tmp_path / "a.wav")
    with pytest.raises(AudioError, match="NaN"):
        checked_samples(samples, RATE)


@pytest.mark.parametrize(
    ("frames", "rate", "channels", "cause"),
    [
        (100, 3999, 1, "3999 Hz"),
        (100, 0, 1, "0 Hz"),
        (100, 384001, 1, "384001 Hz"),
        (100, RATE, 33, "33 channels"),
        (600 * RATE + 1, RATE, 1, "10 minutes"),
        (300 * 384000, 384000, 4, "2.91 minutes"),
        (24 * 3600 * 4000 + 1, 4000, 1, "24 hours"),
    ],
)
def test_limits(tmp_path, frames, rate, channels, cause):
    assert cause in refusal(silent_wav(tmp_path / "a.wav", frames, rate, channels))


def test_a_long_recording_gives_segments_and_blocks(tmp_path):
    path = silent_wav(tmp_path / "a.wav", 20 * 3600 * RATE)
    assert read(path, 70000.0, 70001.0).shape == (RATE, 1)
    with open_audio(path) as stream:
        assert next(stream.blocks()).shape == (audio.BLOCK_SECONDS * RATE, 1)


@pytest.mark.parametrize("name", ["a.wav", "a.flac"])
def test_segments_round_and_overshoot_as_in_kaldi(tmp_path, name):
    path = write(tmp_path / name)
    whole = read(path)
    np.testing.assert_array_equal(read(path, 100.6 / RATE, 4000.4 / RATE), whole[101:4000])
    np.testing.assert_array_equal(read(path, 5.0, 6.5), whole[80000:])
    np.testing.assert_array_equal(read(path, 5.0), whole[80000:])
    assert "the recording ends at 6.00 s" in refusal(path, 5.0, 6.51)
    assert "no samples from 6.1 s" in refusal(path, 6.1, 6.3)
    assert "cannot run" in refusal(path, 2.0, 1.0)


@pytest.fixture(scope="module")
def small_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("audio")
    return [write(folder / f"a.{suffix}", SWEEP[:2000]) for suffix in ("wav", "flac", "aiff", "nist")]


@given(st.integers(0, 3), st.dictionaries(st.integers(4, 60), st.integers(0, 255), min_size=1, max_size=4))
def test_a_damaged_header_gives_samples_or_an_audio_error_and_leaks_nothing(small_files, which, damage):
    content = bytearray(small_files[which].read_bytes())
    for offset, byte in damage.items():
        content[offset] = byte
    path = small_files[0].with_name("damaged")
    path.write_bytes(content)
    next_descriptor = os.dup(0)
    os.close(next_descriptor)
    try:
        assert np.isfinite(read(path)).all()
    except AudioError as error:
        assert str(path) in str(error)
    assert os.dup(0) == next_descriptor
    os.close(next_descriptor)


def test_m4a_needs_no_ffmpeg_program_whatever_its_name(convert, tmp_path, monkeypatch):
    path = convert("a.m4a", "-movflags", "faststart", "-metadata", b"title=Latin-1: caf\xe9")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", "")
    for name in ("-i é $(x).m4a", "concat:b.m4a|c.m4a"):
        shutil.copy(path, name)
        assert np.std(read(name)[: len(SWEEP), 0] - SWEEP) < 0.03
    assert np.std(read(path, 4.5, 5.0)[:, 0] - SWEEP[72000:80000]) < 0.03
    np.testing.assert_array_equal(streamed(path), read(path))
    os.truncate(path, path.stat().st_size // 2)
    assert "truncated" in refusal(path)


def test_a_24_bit_wav_whose_recorder_never_wrote_its_length(convert):
    path = convert("a.wav", "-c:a", "pcm_s24le")
    expected, content = read(path), bytearray(path.read_bytes())
    size_at = content.index(b"data") + 4
    content[4:8] = content[size_at : size_at + 4] = bytes(4)
    path.write_bytes(content)
    np.testing.assert_array_equal(read(path), expected)


@pytest.mark.parametrize(
    "playlist",
    [
        "ffconcat version 1.0\nfile other.aac\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:6\n#EXTINF:6,\nother.aac\n#EXT-X-ENDLIST\n",
    ],
)
def test_a_playlist_is_not_followed(convert, tmp_path, monkeypatch, playlist):
    assert len(read(convert("other.aac")))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "list.m3u8").write_text(playlist)
    assert "not audio" in refusal(tmp_path / "list.m3u8")


PICTURES = "-f lavfi -i testsrc=d=8:s=16x16:r=5"  # They outlast the sound.


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("index_last.m4a", ""),
        ("alac.m4a", "-c:a alac -movflags faststart"),
        ("a.aac", ""),
        ("a.webm", ""),
        ("a.wma", ""),
        ("a.wv", ""),
        ("flac.oga", ""),
        ("g722.wav", "-c:a g722"),
        ("mp3.wav", "-c:a libmp3lame"),
        ("a.mp4", f"{PICTURES} -movflags faststart"),
        ("a.mkv", PICTURES),
        ("a.avi", PICTURES),
    ],
)
def test_each_container_reads_whole_in_blocks_and_in_part_but_not_truncated(convert, name, options):
    path = convert(name, *options.split())
    samples, rate = read_audio(Source(str(path)))
    assert len(samples) / rate == pytest.approx(6, abs=0.15)
    assert samples.std() == pytest.approx(SWEEP.std(), rel=0.1)
    np.testing.assert_array_equal(streamed(path), samples)
    slack = rate // 500 * name.endswith(("webm", "wma", "mkv"))  # Their clocks count milliseconds.
    part, first = read(path, 4.5, 5.0), rate * 9 // 2
    assert min(np.std(part - samples[first + n :][: rate // 2]) for n in range(-slack, slack + 1)) < 0.01
    assert "no samples from 9 s" in refusal(path, 9.0, 10.0)

    os.truncate(path, path.stat().st_size * 2 // 3)
    assert "truncated" in refusal(path)


def test_a_video_without_sound_is_refused(convert):
    assert "no audio track" in refusal(convert("a.mp4", *PICTURES.split(), "-an"))


def test_a_track_that_changes_its_layout_keeps_the_first(convert):
    path, other = convert("a.aac"), convert("b.aac", "-ar", "44100", "-ac", "2")
    path.write_bytes(path.read_bytes() + other.read_bytes())
    assert read(path).shape == (pytest.approx(12 * RATE, rel=0.02), 1)


def ogg_pages(content):
    while content:
        size = 27 + content[26] + sum(content[27 : 27 + content[26]])
        yield bytearray(content[:size])
        content = content[size:]


def test_opus_with_two_last_pages_or_two_streams_is_read_in_full(tmp_path):
    path = write(tmp_path / "a.ogg", subtype="OPUS")
    pages = list(ogg_pages(content := path.read_bytes()))
    pages[-2][5], pages[-2][22:26], checksum = 4, bytes(4), 0
    for byte in pages[-2]:
        checksum ^= byte << 24
        for _ in range(8):
            checksum = checksum << 1 ^ 0x104C11DB7 * (checksum >> 31)
    pages[-2][22:26] = struct.pack("<I", checksum)
    path.write_bytes(b"".join(pages))
    samples, rate = read_audio(Source(str(path)))
    assert np.std(samples[:: rate // RATE, 0] - SWEEP) < 0.05

    path.write_bytes(content + write(path, subtype="OPUS").read_bytes())
    assert len(read(path)) / rate == pytest.approx(12, abs=0.02)


@pytest.mark.parametrize(("magic", "rate", "size"), [(b"#!AMR\n", 8000, 12), (b"#!AMR-WB\n", 16000, 17)])
def test_amr_keeps_its_pauses(tmp_path, magic, rate, size):
    """Frames of the lowest mode, with random bits, around a silence descriptor and frames without data."""
    rng = np.random.default_rng(0)
    sound = b"".join(b"\x04" + rng.bytes(size) for _ in range(100))
    pause = (b"\x44" if rate == 8000 else b"\x4c") + bytes(5) + b"\x7c" * 49
    (tmp_path / "a.amr").write_bytes(magic + pause + sound + pause + sound)
    seconds = read(tmp_path / "a.amr").reshape(6, rate)
    assert list(seconds.any(axis=1)) == [False, True, True, False, True, True]
    assert list(read(tmp_path / "a.amr", 3.0, 5.0).reshape(2, rate).any(axis=1)) == [False, True]


def test_shorten_coded_sphere(tmp_path):
    def rice(value, low_bits):
        return "0" * (value >> low_bits) + f"{1 << low_bits | value % (1 << low_bits):b}"

    def number(value):
        return rice(9, 2) + rice(value, 9)

    integers = (SWEEP[: 3 * RATE] * 1000).astype(int)
    bits = "".join(map(number, (5, 1, 250, 0, 0, 0)))  # 16-bit mono in blocks of 250, with no prediction.
    for block in integers.reshape(-1, 250).tolist():
        bits += rice(0, 2) + rice(8, 3) + "".join(rice(2 * x if x >= 0 else ~x * 2 + 1, 9) for x in block)
    bits += rice(4, 2)
    bits += "0" * (-len(bits) % 32)
    fields = f"channel_count -i 1\nsample_count -i {3 * RATE}\nsample_rate -i {RATE}\nsample_n_bytes -i 2"
    header = f"NIST_1A\n   1024\n{fields}\nsample_coding -s26 pcm,embedded-shorten-v2.00\nend_head\n"
    path = tmp_path / "a.sph"
    path.write_bytes(header.encode().ljust(1024) + b"ajkg\2" + int(bits, 2).to_bytes(len(bits) // 8))
    np.testing.assert_array_equal(read(path)[:, 0] * 2**15, integers)
    np.testing.assert_array_equal(read(path, 2.5)[:, 0] * 2**15, integers[40000:])
    os.truncate(path, path.stat().st_size // 2)
    assert "truncated" in refusal(path)


def test_long_tags_hide_no_truncation(tmp_path):
    with soundfile.SoundFile(path := tmp_path / "a.wav", "w", RATE, 1, "PCM_24") as file:
        file.title = file.comment = file.artist = "x" * 1900
        file.write(SWEEP)
    assert len(read(path)) == len(SWEEP)
    os.truncate(path, path.stat().st_size // 2)
    assert "truncated" in refusal(path)


@pytest.mark.parametrize("coding", ["PCM_16", "PCM_24"])
@pytest.mark.parametrize("size", [0, 10**6])
def test_a_wav_from_a_pipe_may_misstate_its_length(tmp_path, coding, size):
    path = write(tmp_path / "a.wav", subtype=coding)
    expected, content = read(path), path.read_bytes()
    path.write_bytes(content[:40] + struct.pack("<I", size) + content[44:])
    np.testing.assert_array_equal(read(f"cat {path}", 0.0, None, True), expected)


def test_the_usual_formats_do_not_import_pyav(tmp_path):
    paths = [write(tmp_path / f"a.{suffix}") for suffix in ("wav", "flac", "ogg", "mp3")]
    script = "import sys; from emorec.io.audio import *; [read_audio(Source(p)) for p in sys.argv[1:]]"
    subprocess.run([sys.executable, "-c", f"{script}; assert 'av' not in sys.modules", *paths], check=True)


@pytest.mark.parametrize("options", [("-b:a", "64k"), ("-q:a", "4")])
@pytest.mark.parametrize("direction", [1, -1])
def test_an_mp3_that_does_not_state_its_length_is_read_in_full(convert, options, direction):
    noise_then_silence = np.r_[np.random.default_rng(0).normal(0, 0.1, RATE), np.zeros(5 * RATE)]
    path = convert("a.mp3", "-write_xing", "0", *options, samples=noise_then_silence[::direction])
    assert 6 <= len(read(path)) / RATE < 6.2


def test_a_pipe_runs_once_for_the_segments_of_its_recording(tmp_path):
    path = write(tmp_path / "a.wav")
    command = f"echo run >> {tmp_path}/runs; cat {path}"
    for start in (1.0, 2.0):
        np.testing.assert_array_equal(read(command, start, start + 1, True), read(path, start, start + 1))
    assert (tmp_path / "runs").read_text() == "run\n"
    np.testing.assert_array_equal(read(command, 0.0, None, True), read(path))


def test_a_failed_pipe_stops_the_run_even_if_it_printed_audio(tmp_path):
    path = write(tmp_path / "a.wav")
    with pytest.raises(EmorecError, match=r"exit code 3\nbad disk") as caught:
        read(f"(cat {path}; echo bad disk >&2; exit 3) | cat", 0.0, None, True)
    assert not isinstance(caught.value, AudioError)


def test_an_endless_pipe_is_stopped(monkeypatch):
    monkeypatch.setattr(audio, "MAX_PIPE_BYTES", 1000)
    with pytest.raises(EmorecError, match="more than 1000 bytes"):
        read("yes", 0.0, None, True)


def test_a_path_is_never_run(tmp_path):
    assert "No such file" in refusal(f"touch {tmp_path}/ran |")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int16, np.uint16, np.int32])
def test_integer_arrays_are_scaled_by_their_type(dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    integers = (SWEEP.astype(float) * (high - low + 1) / 2 + (high + low + 1) / 2).round().astype(dtype)
    np.testing.assert_allclose(checked_samples(integers, RATE)[:, 0], SWEEP, atol=1 / 255)


def test_arrays_may_be_lists_and_have_channels_first_or_last():
    np.testing.assert_array_equal(checked_samples([0, 16384, -32768], RATE), [[0], [0.5], [-1]])
    stereo = np.outer(SWEEP, [1.0, 0.5])
    for array in (stereo, stereo.T):
        samples = checked_samples(array, 16000.0)
        assert samples.dtype == np.float32
        np.testing.assert_array_equal(samples, stereo)


@pytest.mark.parametrize(
    ("samples", "rate"),
    [
        ([], RATE),
        (["a"], RATE),
        (np.ones((2, 2, 99)), RATE),
        (np.ones((99, 99)), RATE),
        (SWEEP, 16),
        (SWEEP, None),
    ],
)
def test_bad_arrays_are_refused(samples, rate):
    with pytest.raises(AudioError):
        checked_samples(samples, rate)


def test_a_corpus_may_hold_telephone_audio_without_a_header(tmp_path):
    samples = 0.5 * np.sin(np.arange(8000) / 5)
    soundfile.write(tmp_path / "call.ULAW", samples, 8000, "ULAW", format="RAW")
    decoded, rate = read_audio(Source(str(tmp_path / "call.ULAW"), 0.25, 0.5))
    assert rate == 8000
    np.testing.assert_allclose(decoded.ravel(), samples[2000:4000], atol=0.02)
