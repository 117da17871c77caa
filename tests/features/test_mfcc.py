import dataclasses
import subprocess

import numpy as np
import pytest
import scipy.fft
import scipy.signal
import soundfile
from hypothesis import given
from hypothesis import strategies as st

import emorec
from emorec.config.options import read_feature_set
from emorec.features import temporal
from emorec.features.base import Speech
from emorec.features.front_end import prepare
from emorec.features.mfcc import Mfcc
from emorec.io.archives import read_ark
from emorec.io.audio.demo import synthesise_clip

CLIP = synthesise_clip(0, "neutral")
TABLE_1 = {
    "mfcc": 13,
    "rasta": 13,
    "rasta_d": 26,
    "rasta_dd": 39,
    "rasta_ddd": 52,
    "sdc": 56,
    "dpe": 13,
    "dpec": 85,
}


@pytest.mark.parametrize("rate", [8000, 16000])
@pytest.mark.parametrize(("name", "dimension"), [*TABLE_1.items(), ("mfcc_dd", 39)])
def test_each_set_has_its_stated_dimension(name, dimension, rate):
    frames = emorec.extract(CLIP, 16000, features=name, working_rate=rate)
    assert frames.shape[1] == dimension
    assert frames.dtype == np.float32
    assert len(frames) > 2
    assert np.isfinite(frames).all()


def test_cepstra_match_a_naive_version():
    edges = np.linspace(*(1127 * np.log(1 + f / 700) for f in (20, 7600)), 27)
    mels = 1127 * np.log(1 + np.arange(256) * 16000 / 512 / 700)
    banks = np.array([np.interp(mels, edges[b : b + 3], [0, 1, 0]) for b in range(25)])
    expected = []
    for start in range(0, len(CLIP) - 319, 160):
        x = CLIP[start : start + 320].astype(float) * 32768
        x -= x.mean()
        spectrum = np.fft.rfft((x - 0.97 * np.append(x[0], x[:-1])) * np.hamming(320), 512)
        cepstrum = scipy.fft.dct(np.log(banks @ np.abs(spectrum[:256]) ** 2), norm="ortho")[:13]
        expected.append(cepstrum * (1 + 11 * np.sin(np.pi * np.arange(13) / 22)))
    np.testing.assert_allclose(Mfcc().statics(Speech(CLIP, 16000))[0], expected, atol=1e-3)


@given(st.integers(0, 999), st.integers(1, 60))
def test_temporal_filters_match_their_equations(seed, count):
    x = np.random.default_rng(seed).normal(50, 5, (count, 3)).astype(np.float32)
    numerator, denominator = 0.1 * np.array([2, 1, 0, -1, -2]), [1, -0.98]
    steady = np.outer(scipy.signal.lfilter_zi(numerator, denominator), x[0])
    expected = scipy.signal.lfilter(numerator, denominator, x, axis=0, zi=steady)[0]
    np.testing.assert_allclose(temporal.rasta(x, 0.98), expected, atol=1e-3)

    def at(shift):
        return x[np.clip(np.arange(count) + shift, 0, count - 1)]

    np.testing.assert_allclose(temporal.delta(x), sum(k * (at(k) - at(-k)) for k in (1, 2)) / 10, atol=1e-5)
    np.testing.assert_array_equal(
        temporal.shifted_deltas(x), [at(3 * i + 1) - at(3 * i - 1) for i in range(-3, 4)]
    )


def test_warps_lie_side_by_side_and_undo_a_shorter_vocal_tract():
    plain = Mfcc(deltas=1, vad=False, use_energy=True)
    warped = dataclasses.replace(plain, warps=(0.9, 1.0, 1.1))
    speech = prepare(CLIP, 16000)
    np.testing.assert_allclose(warped.extract(speech)[:, 26:52], plain.extract(speech), atol=1e-3)
    shorter = Speech(scipy.signal.resample_poly(speech.samples, 9, 10).astype(np.float32), 16000)
    averages = warped.statics(shorter)[0].mean(axis=0).reshape(3, 13)
    assert np.linalg.norm((averages - plain.statics(speech)[0].mean(axis=0))[:, 1:], axis=1).argmin() == 0


@pytest.mark.parametrize("gain", [1e-3, 10])
def test_the_vad_drops_pauses_at_any_level(gain):
    samples = np.concatenate([CLIP, np.random.default_rng(0).normal(0, 1e-5, 16000).astype("f4"), CLIP])
    kept = Mfcc().extract(Speech(samples, 16000))
    assert 100 < len(kept) < len(samples) / 160 - 95
    np.testing.assert_allclose(Mfcc().extract(Speech(samples * np.float32(gain), 16000)), kept, atol=0.05)


@pytest.mark.full
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("mfcc_kaldi", ""),
        (
            "mfcc",
            "--frame-length=20 --window-type=hamming --num-mel-bins=25 --high-freq=-400 --use-energy=false",
        ),
    ],
)
@pytest.mark.parametrize("lifter", [0, 22])
def test_cepstra_match_kaldi(name, options, lifter, kaldi, emodb, tmp_path):
    files = sorted(emodb.glob("wav/*.wav"))
    (tmp_path / "wav.scp").write_text("".join(f"{file.stem} {file}\n" for file in files))
    command = [
        kaldi("compute-mfcc-feats"),
        "--dither=0",
        f"--cepstral-lifter={lifter}",
        *options.split(),
        "scp:wav.scp",
        "ark:feats.ark",
    ]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    theirs = dict(read_ark(tmp_path / "feats.ark"))
    feature_set = dataclasses.replace(read_feature_set(name), cepstral_lifter=lifter)
    ours = [feature_set.statics(Speech(*soundfile.read(file, dtype="float32")))[0] for file in files]
    differences = np.abs(np.vstack(ours) - np.vstack([theirs[file.stem] for file in files])).max(axis=1)
    print(
        f"{np.mean(differences < 1e-3):.2%} of frames within 1e-3 of Kaldi; at worst {differences.max():.1e}"
    )
    # The lifter multiplies float32 rounding, Kaldi's as well as ours, by up to 12.
    assert differences.max() < (5e-3 if lifter else 1e-3)
    assert np.mean(differences < 1e-3) > 0.995
