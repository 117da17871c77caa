"""Each name is checked by computing its column anew from what the name says."""

import re
from pathlib import Path

import numpy as np
import pytest
import scipy.linalg

import emorec
from emorec.features import contours, descriptors, modulation, summaries
from emorec.features.front_end import prepare
from emorec.features.mfcc import Mfcc
from emorec.features.pitch import track_pitch
from emorec.features.profile import Profile
from emorec.features.prosody import Prosody, contour_shapes
from emorec.features.syllables import find_syllables
from emorec.features.temporal import delta
from emorec.io.audio.demo import synthesise_clip

SAMPLES = synthesise_clip(0, "happy")
CONFS = [
    path for path in (Path(__file__).parents[2] / "conf").glob("*.conf") if "--type=" in path.read_text()
]


@pytest.fixture(scope="module")
def speech():
    return prepare(SAMPLES, 16000)


def named(features, speech):
    return dict(zip(features.column_names(), features.extract(speech).T, strict=True))


def track(speech, name):
    order, _, base = re.fullmatch(r"(delta(2)?_)?(.*)", name).groups()
    orders = speech.shared(descriptors.descriptors)[:, :, descriptors.NAMES.index(base)]
    return orders[[None, "delta_", "delta2_"].index(order)]


@pytest.mark.parametrize(
    "name", sorted(path.stem for path in CONFS if path.stem not in ("encoder", "general"))
)
def test_each_shipped_set_has_one_name_for_each_column(name):
    extractor = emorec.FeatureExtractor(name, 16000)
    names = extractor.get_feature_names_out()
    assert len(set(names)) == len(names) == extractor.transform([SAMPLES])[0].shape[-1]


def test_a_set_without_names_is_numbered(speech):
    assert list(named(Profile(), speech))[:2] == ["profile_1", "profile_2"]


def test_mfcc(speech):
    plain = {"vad": False, "norm_means": False, "use_energy": True}
    columns = named(Mfcc(deltas=2, sdc=True, warps=(0.9, 1.0), **plain), speech)
    for warp in (0.9, 1.0):
        statics = Mfcc(warps=(warp,), **plain).extract(speech)
        for name, index in (("energy", 0), ("c5", 5)):
            x = statics[:, index]
            np.testing.assert_allclose(columns[f"warp{warp:g}_{name}"], x, atol=1e-3)
            twice = delta(delta(statics))[:, index]
            np.testing.assert_allclose(columns[f"warp{warp:g}_delta2_{name}"], twice, atol=1e-3)
            np.testing.assert_allclose(columns[f"warp{warp:g}_sdc5_{name}"][:-4], x[4:] - x[2:-2], atol=1e-3)


def test_descriptors(speech):
    for name, column in named(descriptors.Descriptors(), speech).items():
        np.testing.assert_array_equal(column, track(speech, name))


def test_prosody(speech):
    columns, (start, _, stop) = named(Prosody(cepstra=True), speech), find_syllables(speech)[1]
    voiced = track_pitch(speech).hertz[start:stop] > 0
    assert columns["duration"][1] == stop - start
    tracks = dict(zip(contours.NAMES, contours.contours(speech)[start:stop][voiced].T))
    tracks["pitch"] = 12 * np.log2(tracks["pitch"])
    for name in ("pitch", "energy", "mfcc1", "mfcc12"):
        expected = contour_shapes(tracks[name][:, None])[0, 1:]
        np.testing.assert_allclose([columns[f"{name}_dct{n}"][1] for n in range(1, 6)], expected, atol=1e-3)


def test_voicing(speech):
    columns, voiced = named(summaries.Voicing(), speech), track_pitch(speech).hertz > 0
    for kind, frames in (("voiced", voiced), ("unvoiced", ~voiced), ("all", ...)):
        for name in ("pitch", "delta_energy", "delta2_c3"):
            x = track(speech, name)[frames]
            p10, p25, p75, p90 = np.percentile(x, [10, 25, 75, 90], method="nearest")
            expected = {
                "mean": x.mean(),
                "std": x.std(),
                "p10": p10,
                "p75_p25": p75 - p25,
                "p90_p10": p90 - p10,
            }
            assert {key: columns[f"{kind}_{name}_{key}"] for key in expected} == pytest.approx(
                expected, abs=1e-4
            )


def test_covariance(speech):
    columns = named(summaries.Covariance(), speech)
    gains = {
        prefix + name: gain * order
        for name, gain in summaries.COVARYING.items()
        for prefix, order in zip(("", "delta_", "delta2_"), summaries.DELTA_GAINS)
    }
    names = list(gains)
    covariance = np.cov([gains[name] * track(speech, name) for name in names])
    logarithm = scipy.linalg.logm(covariance + summaries.VARIANCE_FLOOR * np.eye(len(names)))
    for name, value in columns.items():
        assert value == pytest.approx(logarithm[tuple(map(names.index, name.split("_by_")))], abs=1e-3)


def test_course(speech):
    columns, weights = (
        named(summaries.Trajectory(), speech),
        (track_pitch(speech).hertz > 0) + summaries.UNVOICED_WEIGHT,
    )
    second = weights * np.interp(np.linspace(0, 4, len(weights)), [0, 1, 2], [0, 1, 0])
    for name in ("pitch", "c2"):
        slope = track(speech, f"delta_{name}")
        for measure, x in (("level", track(speech, name)), ("slope", slope), ("unrest", abs(slope))):
            mean, key = np.average(x, weights=second), f"stretch2_{name}_{measure}"
            assert columns[key] == pytest.approx(mean, abs=1e-4)
            assert columns[f"{key}_less_clip"] == pytest.approx(
                mean - np.average(x, weights=weights), abs=1e-4
            )


@pytest.mark.parametrize(("period", "hertz", "motion"), [(8, 4.5, "rising4.5hz"), (16, -15, "falling15hz")])
def test_modulation(speech, monkeypatch, period, hertz, motion):
    """A ripple whose crests move through the lower bands is strongest in the column named after it."""
    seconds, bands = np.ogrid[0:3:0.01, 0 : modulation.BANDS]
    ripple = np.cos(2 * np.pi * (bands / period - hertz * seconds)) * (bands < 32)
    monkeypatch.setattr(modulation, "floored_bands", lambda *_: np.exp(ripple))
    columns = {k: v for k, v in named(modulation.Modulation(), speech).items() if k.endswith("hz_log_mean")}
    match = re.fullmatch(rf"ripple{period}_band(\d+)_{motion}_log_mean", max(columns, key=columns.get))
    assert match and int(match[1]) < 32
