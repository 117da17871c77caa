import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from emorec.features.fourier import Bank, band_energies, fft_size, power_spectra

SHAPES = st.integers(0, 999), st.integers(0, 5000), st.integers(9, 1300), st.integers(1, 700)


def framed(seed, count, length, hop):
    rng = np.random.default_rng(seed)
    samples, taper = rng.normal(0.5, 1, count).astype("f4"), rng.random(length).astype("f4")
    frames = [samples[start : start + length] for start in range(0, count - length + 1, hop)]
    return samples, taper, np.reshape(frames, (-1, length)).astype(float)


@given(*SHAPES)
def test_spectra_match_numpys(seed, count, length, hop):
    samples, taper, frames = framed(seed, count, length, hop)
    expected = np.abs(np.fft.rfft(frames * taper, fft_size(length))) ** 2
    found = power_spectra(samples, hop, taper)
    assert found.shape == expected.shape
    np.testing.assert_allclose(found**0.5, expected**0.5, atol=1e-6 * length)


@given(*SHAPES, st.integers(1, 40))
def test_band_energies_match_a_naive_version(seed, count, length, hop, bands):
    samples, taper, frames = framed(seed, count, length, hop)
    rng, bins = np.random.default_rng(seed), np.arange(fft_size(length) // 2)[:, None]
    filters = rng.random((len(bins), bands)) * (np.abs(bins - rng.integers(-9, len(bins), bands)) < 6)
    frames -= frames.mean(axis=1, keepdims=True)
    emphasised = frames - 0.9 * np.hstack([frames[:, :1], frames[:, :-1]])
    power = np.abs(np.fft.rfft(emphasised * taper, fft_size(length))[:, :-1]) ** 2
    found, energy = band_energies(samples, hop, taper, 0.9, Bank.of(filters))
    np.testing.assert_allclose(found, power @ filters, rtol=1e-4, atol=1e-5 * length)
    np.testing.assert_allclose(energy, (frames**2).sum(axis=1), rtol=1e-4)


def test_a_frame_does_not_depend_on_its_lane_or_its_neighbours():
    samples, taper, _ = framed(0, 8000, 400, 160)
    alone = power_spectra(samples[5 * 160 :][:400], 160, taper)
    samples[: 5 * 160] = np.nan
    np.testing.assert_array_equal(power_spectra(samples, 160, taper)[5:6], alone)
