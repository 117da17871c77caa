"""What altered test audio does to a finished experiment.

Each test clip is altered before the front end, then labelled by the model of its own fold.
"""

import zlib
from collections.abc import Callable

import numpy as np
import scipy.signal

from emorec.errors import NoSpeechError
from emorec.features.activity import active_blocks, block_power
from emorec.features.front_end import prepare, to_mono
from emorec.io.audio import read_audio
from emorec.models import metrics
from emorec.recipe.outcome import exported
from results.conditions import room
from results.runs import Outcome
from results.sounds import telephone

Audio = tuple[np.ndarray, int]


def white_noise(x: np.ndarray, rate: int) -> Audio:
    """20 dB below the active speech."""
    power = block_power(x, rate // 100)
    level = np.sqrt(power[active_blocks(power)].mean()) / 10
    return x + np.random.default_rng(zlib.crc32(x.tobytes())).normal(0, level, len(x)), rate


def in_a_room(x: np.ndarray, rate: int) -> Audio:
    return room(x, np.random.default_rng(zlib.crc32(x.tobytes()))), rate


ALTERATIONS: dict[str, Callable[[np.ndarray, int], Audio]] = {
    "white noise at 20 dB SNR": white_noise,
    "telephone band": telephone,
    "a room with RT60 0.6 s": in_a_room,
    "20 dB quieter": lambda x, rate: (x / 10, rate),
    "20 dB quieter, rounded to 16 bits": lambda x, rate: (np.round(x * 3276.8) / 32768, rate),
    "resampled to 44.1 kHz": lambda x, rate: (scipy.signal.resample_poly(x, 44100, rate), 44100),
    "padded with 2 s of silence": lambda x, rate: (np.pad(x, rate), rate),
}


def measure(recipe: Outcome, names: list[str]) -> dict[str, tuple[float, float, float]]:
    """For each alteration: UA, and the percentages that keep their label and that are flagged as unlike."""
    plan, clean, labels = recipe.plan, recipe.results.systems[-1].posteriors, recipe.results.labels
    rows = {u.id: row for row, u in enumerate(recipe.results.utterances)}
    posteriors, flagged = np.full((len(names), *clean.shape), np.nan), np.zeros(len(names))
    for fold in plan.folds.tested:
        model = exported(plan, fold)
        for clip in (plan.dataset.utterances[i] for i in fold.test[plan.dataset.usable[fold.test]]):
            samples, rate = read_audio(clip.source)
            for number, name in enumerate(names):
                try:
                    speech = prepare(*ALTERATIONS[name](to_mono(samples), rate), model.band.rate)
                except NoSpeechError:  # It counts as an error.
                    continue
                features = model.extract(speech)
                posteriors[number, rows[clip.id]] = model.posteriors([features], model.final)[0]
                flagged[number] += model.unfamiliar(features) > 0.5
    same = [np.mean(metrics.decisions(altered) == metrics.decisions(clean)) for altered in posteriors]
    return {
        name: (
            metrics.unweighted_accuracy(posteriors[n], labels),
            100 * same[n],
            100 * flagged[n] / len(labels),
        )
        for n, name in enumerate(names)
    }
