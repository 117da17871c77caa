"""MFCCs and all that Kockmann et al. and Vlasenko et al. build on them."""

from typing import Literal

import numpy as np

from emorec.errors import EmorecError
from emorec.features import spectrum, temporal
from emorec.features.activity import active_blocks
from emorec.features.base import FeatureSet, Speech
from emorec.features.fourier import band_energies, fft_size
from emorec.stored import stored

INT16_SCALE = 32768.0  # Kaldi's energies are those of 16-bit samples.
ENERGY_FLOOR = float(np.finfo(np.float32).eps)


@stored
class Mfcc(FeatureSet):
    """Statics, then RASTA, deltas or SDC, speech frames only, and normalisation, in that order."""

    name = "mfcc"
    yields = "frames"

    frame_length: float = 20.0  # Milliseconds. The shift is always 10.
    window_type: Literal["hamming", "hann", "povey"] = "hamming"
    preemphasis_coefficient: float = 0.97
    num_mel_bins: int = 25
    low_freq: float = 20.0
    high_freq: float = -400.0  # From Nyquist if not positive. Resamplers roll off above this.
    num_ceps: int = 13
    cepstral_lifter: float = 22.0
    use_energy: bool = False  # Log energy in place of C0.
    rasta: bool = False
    rasta_pole: float = 0.98
    deltas: int = 0
    sdc: bool = False
    vad: bool = True
    norm_means: bool = True
    norm_vars: bool = False
    warps: tuple[float, ...] = (1.0,)  # Several give a copy of the features each, side by side.
    subsample: int = 1  # Keeps every nth frame, as Kaldi's subsample-feats does.

    def __post_init__(self) -> None:
        if not 0 < self.num_ceps <= self.num_mel_bins:
            raise EmorecError("num-ceps must lie between 1 and num-mel-bins")
        if not 0 <= self.deltas <= 3:
            raise EmorecError("deltas must lie between 0 and 3")
        if not 5 <= self.frame_length <= 80:
            raise EmorecError("frame-length must lie between 5 and 80 milliseconds")
        if not 0 <= self.rasta_pole < 1:
            raise EmorecError("rasta-pole must lie between 0 and 1")
        if self.subsample < 1:
            raise EmorecError("subsample must be positive")

    def extract(self, speech: Speech) -> np.ndarray:
        statics, energy = self.statics(speech)
        if self.rasta:
            statics = temporal.rasta(statics, self.rasta_pole)
        blocks = [statics]
        for _ in range(self.deltas):
            blocks.append(temporal.delta(blocks[-1]))
        if self.sdc:
            blocks += temporal.shifted_deltas(statics)
        by_warp = (len(statics), len(self.warps), self.num_ceps)
        frames = np.concatenate([block.reshape(by_warp) for block in blocks], axis=2)
        frames = frames.reshape(len(statics), len(blocks) * statics.shape[1])
        if self.vad:
            frames = frames[active_blocks(energy)]
        if self.norm_means and len(frames):
            frames -= frames.mean(axis=0)
        if self.norm_vars and len(frames):
            frames /= np.maximum(frames.std(axis=0), 1e-3)
        return frames[:: self.subsample]

    def column_names(self) -> list[str]:
        statics = ["energy" if self.use_energy else "c0", *(f"c{n}" for n in range(1, self.num_ceps))]
        names = temporal.with_deltas(statics, self.deltas)
        if self.sdc:
            names += [f"sdc{block + 1}_{name}" for block in range(temporal.SDC_BLOCKS) for name in statics]
        if len(self.warps) == 1:
            return names
        return [f"warp{warp:g}_{name}" for warp in self.warps for name in names]

    def statics(self, speech: Speech) -> tuple[np.ndarray, np.ndarray]:
        """The (frames, warps * num_ceps) cepstra of every frame, and the (frames,) energies."""
        rate = speech.rate
        taper = spectrum.window(self.window_type, round(rate * self.frame_length / 1000))
        high = self.high_freq if self.high_freq > 0 else rate / 2 + self.high_freq
        if not 0 <= self.low_freq < high <= rate / 2:
            raise EmorecError(f"low-freq and high-freq give {self.low_freq} to {high} Hz, at {rate} Hz")
        size = fft_size(len(taper))
        banks = spectrum.mel_banks(rate, size, self.num_mel_bins, self.low_freq, high, self.warps)
        hop = rate // spectrum.FRAMES_PER_SECOND
        bands, energy = band_energies(speech.samples, hop, taper, self.preemphasis_coefficient, banks)

        transform = spectrum.dct_matrix(self.num_mel_bins, self.num_ceps)
        if lifter := self.cepstral_lifter:
            gains = 1 + lifter / 2 * np.sin(np.pi / lifter * np.arange(self.num_ceps, dtype=np.float32))
            transform = transform * gains
        cepstra = log_energy(bands).reshape(-1, self.num_mel_bins) @ transform
        if self.use_energy:
            cepstra[:, 0] = np.repeat(log_energy(energy), len(self.warps))
        return cepstra.reshape(len(bands), len(self.warps) * self.num_ceps), energy


def log_energy(power: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(power * INT16_SCALE**2, ENERGY_FLOOR))
