"""A telephone, real noise and a room, none of them made by the code that augments training clips.

They need sox, pyroomacoustics, and the recorded sounds of Debian's lincity-ng-data.
"""

import functools
import subprocess
from pathlib import Path

import numpy as np
import scipy.signal
import soxr

from emorec.features.activity import active_blocks, block_power
from results.sounds import RATE, read

AMBIENCE = Path("/usr/share/games/lincity-ng/sounds")
PLACES = (
    "MarketFull1 DirtTrack2 Farm2 Fire3 SportsCroud1 SportsCroud3 School1 TraficHigh2 TraficLow2 "
    "IndustryHigh2 RailTrain3 Water4 Harbor2 ResidentialLowLow1 Recycle3"
)
RT60, ROOMS = 0.6, 6


def amr(x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    narrow = soxr.resample(x / (2 * np.abs(x).max()), RATE, 8000).tobytes()
    for command in ("-t f32 -r 8000 -c 1 - -t amr-nb -C 4 - sinc 300-3400", "-t amr-nb - -t f32 -"):
        narrow = subprocess.run(
            ["sox", *command.split()], input=narrow, capture_output=True, check=True
        ).stdout
    return soxr.resample(np.frombuffer(narrow, np.float32), 8000, RATE)


def noise(x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """10 dB below the active speech."""
    sound, power = read(AMBIENCE / f"{rng.choice(PLACES.split())}.wav"), block_power(x, RATE // 100)
    sound = np.resize(np.roll(sound - sound.mean(), rng.integers(len(sound))), len(x))
    return x + sound * np.sqrt(power[active_blocks(power)].mean() / 10) / sound.std()


def room(x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return scipy.signal.fftconvolve(x, _response(int(rng.integers(ROOMS))))


@functools.cache
def _response(number: int) -> np.ndarray:
    """By the image method, with the microphone 1 to 2 m away."""
    import pyroomacoustics as acoustics

    size = np.random.default_rng(number).uniform([4, 4, 2.6], [8, 6, 3.4])
    absorption, _ = acoustics.inverse_sabine(RT60, size)
    for _ in range(2):  # Sabine's formula misses the time in such rooms, so it is measured and corrected.
        box = acoustics.ShoeBox(size, RATE, materials=acoustics.Material(absorption), max_order=60)
        box.add_source([1.3, 1.5, 1.6])
        box.add_microphone([1.8 + 0.3 * number, 2.4, 1.2])
        box.compute_rir()
        absorption = 1 - (1 - absorption) ** (
            acoustics.experimental.measure_rt60(box.rir[0][0], RATE, 30) / RT60
        )
    return box.rir[0][0]


CONDITIONS = {"AMR at 7.4 kbit/s": amr, "Real noise at 10 dB SNR": noise, "A room with RT60 0.6 s": room}
