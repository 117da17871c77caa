"""Synthetic sounds that are not speech. Each maker takes a random generator and gives samples at 16 kHz."""

import numpy as np
import scipy.signal

RATE = 16000


def times(seconds):
    return np.arange(round(seconds * RATE)) / RATE


def band_noise(rng, count, low, high):
    sections = scipy.signal.butter(2, [low, high], "band", fs=RATE, output="sos")
    noise = scipy.signal.sosfilt(sections, rng.normal(size=count + 800))[800:]
    return noise / noise.std()


def log_uniform(rng, low, high):
    return np.exp(rng.uniform(np.log(low), np.log(high)))


def knock(rng):
    """A few low damped modes, lasting 30 to 350 ms."""
    decay, lowest = log_uniform(rng, 0.004, 0.05), log_uniform(rng, 60, 400)
    t = times(7 * decay)
    modes = [(1, 1), (rng.uniform(1.5, 2.5), rng.uniform(0, 0.6)), (rng.uniform(3, 5), rng.uniform(0, 0.3))]
    return sum(gain * np.sin(2 * np.pi * lowest * k * t) * np.exp(-t * k**0.5 / decay) for k, gain in modes)


def pop(rng):
    """One sample to 20 ms: a pulse, a burst of noise or a damped one."""
    t = times(log_uniform(rng, 1 / RATE, 0.02))
    noise = rng.normal(size=len(t))
    return [np.hanning(len(t) + 2)[1:-1], noise, noise * np.exp(-4 * t / (t[-1] + 1e-9))][rng.integers(3)]


def clap(rng):
    """A burst with a ring, and in half of the cases a room's tail of 0.15 to 0.6 s."""
    decay, reverberation = log_uniform(rng, 0.003, 0.02), rng.uniform(0.15, 0.6)
    t = times(max(reverberation, 7 * decay))
    burst = band_noise(rng, len(t), rng.uniform(300, 1000), rng.uniform(2500, 7500))
    ring = rng.uniform(0, 1) * np.sin(2 * np.pi * rng.uniform(700, 2200) * t)
    tail = rng.integers(2) * rng.uniform(0.05, 0.25) * 10 ** (-3 * t / reverberation)
    return (burst + ring) * np.exp(-t / decay) + burst * tail


def beep(rng):
    return np.sin(2 * np.pi * log_uniform(rng, 400, 2000) * times(rng.uniform(0.1, 0.8)))


def scattered(rng, make, gaps, seconds=3.0):
    """Sounds from `make`, each starting between `gaps` seconds after the last."""
    mix, start = np.zeros(round(seconds * RATE)), round(0.1 * RATE)
    while start < len(mix):
        sound = make(rng)[: len(mix) - start]
        mix[start : start + len(sound)] += sound * rng.uniform(0.5, 1) / (np.abs(sound).max() + 1e-9)
        start += round(rng.uniform(*gaps) * RATE)
    return mix


def dial_digit(rng):
    pair = rng.choice([697, 770, 852, 941]), rng.choice([1209, 1336, 1477])
    return np.sin(2 * np.pi * np.outer(times(rng.uniform(0.07, 0.18)), pair)).sum(axis=1)


def ringback(rng):
    t, pair = times(4), [(440, 480), (400, 450), (425, 425), (480, 620)][rng.integers(4)]
    return np.sin(2 * np.pi * np.outer(t, pair)).sum(axis=1) * (t / rng.uniform(0.5, 3) % 1 < 0.5)


def siren(rng):
    sweep = np.sin(2 * np.pi * log_uniform(rng, 0.3, 4) * times(3))
    pitch = rng.uniform(600, 1000) * 1.4 ** (sweep if rng.integers(2) else np.sign(sweep) / 2)
    return sum(np.sin(2 * np.pi * h * np.cumsum(pitch) / RATE) / h**2 for h in range(1, rng.integers(2, 6)))


def noise_burst(rng):
    count = round(rng.uniform(0.05, 0.5) * RATE)
    low = log_uniform(rng, 50, 2000)
    return band_noise(rng, count, low, min(low * rng.uniform(2, 30), 7500)) * np.hanning(count) ** 0.5


def music(rng, kind, seconds=3.0):
    """Notes of a major scale: plucked, organ chords, bowed with vibrato, a square wave, or with drums."""
    beat, key = rng.uniform(0.15, 0.5), log_uniform(rng, 130, 400)

    def note(rng):
        t = times(beat * (3 if kind in ("plucked", "band") else 1))
        pitch = key * 2 ** (rng.choice([0, 2, 4, 5, 7, 9, 11, 12]) / 12)
        phase = 2 * np.pi * pitch * (t + (kind == "bowed") * 3e-4 * np.sin(2 * np.pi * 5.5 * t))
        harmonics = np.arange(1, 9, 2 if kind == "square" else 1)[:, None]
        chord = (1, 1.26, 1.5) if kind in ("organ", "band") else (1,)
        waves = sum(np.sin(harmonics * ratio * phase) / harmonics for ratio in chord)
        if kind in ("plucked", "band"):
            return (waves * np.exp(-t * (2 + 2 * harmonics))).sum(axis=0)
        return waves.sum(axis=0) * scipy.signal.windows.tukey(len(t), 0.5 if kind == "bowed" else 0.1)

    tune = scattered(rng, note, (beat, beat), seconds)
    if kind == "band":
        tune += scattered(rng, lambda rng: (knock, clap)[rng.integers(2)](rng), (beat, beat), seconds)
    return tune


TRANSIENTS = {"knock": knock, "pop": pop, "clap": clap}
MUSIC = ("plucked", "organ", "bowed", "square", "band")
NOT_SPEECH = {
    "beeps": lambda rng: scattered(rng, beep, (0.8, 1.5)),
    "dial digits": lambda rng: scattered(rng, dial_digit, (0.2, 0.4)),
    "ringback": ringback,
    "siren": siren,
    "claps": lambda rng: scattered(rng, clap, (0.1, 0.6)),
    "knocks": lambda rng: scattered(rng, knock, (0.12, 0.6)),
    "typing": lambda rng: scattered(rng, lambda rng: (pop, clap)[rng.integers(2)](rng)[:600], (0.05, 0.25)),
    "noise bursts": lambda rng: scattered(rng, noise_burst, (0.2, 0.8)),
    **{f"{kind} music": lambda rng, kind=kind: music(rng, kind) for kind in MUSIC},
}


def with_sound(speech, sound, place, decibels, by, rng):
    """`speech` with `sound` before, within or after it, `decibels` above it.

    `by` "peak" compares the peaks; "RMS" compares the sound's loudest 10 ms with the RMS of the speech.
    """
    power = np.convolve(speech.astype(float) ** 2, np.ones(160) / 160, "same")
    loud = np.flatnonzero(power > power.max() / 300)
    if by == "peak":
        gain = np.abs(speech).max() / np.abs(sound).max()
    else:
        gain = speech[loud[0] : loud[-1]].std() / np.sqrt(np.convolve(sound**2, np.ones(160) / 160).max())
    gap = round(rng.uniform(0.05, 0.6) * RATE)
    start = {
        "before": loud[0] - gap - len(sound),
        "within": rng.integers(loud[0], loud[-1]),
        "after": loud[-1] + gap,
    }[place]
    mix = np.pad(speech, (max(-start, 0), max(start + len(sound) - len(speech), 0)))
    mix[max(start, 0) :][: len(sound)] += sound * gain * 10 ** (decibels / 20)
    return mix
