import numpy as np
import pytest
from scipy.ndimage import correlate1d

from emorec.config.options import read_feature_set
from emorec.errors import EmorecError
from emorec.features import kernels
from emorec.features.base import Speech
from emorec.features.descriptors import named_descriptors
from vowels import vowel

SMALL = kernels.Kernels(count=16)


def test_the_first_pool_is_a_plain_mean_over_filtered_contours():
    speech = Speech(vowel((100, 200)), 16000)
    middles, spreads = np.array(list(kernels.USUAL.values())).T
    contours = (named_descriptors(speech, kernels.USUAL)[0] - middles) / spreads
    shaped = [correlate1d(x, shape, mode="nearest")[::3] for x in contours.T for shape in kernels._shapes().T]
    chosen, gains, biases = (part[:2] for part in kernels._weights(SMALL))
    expected = np.maximum((np.transpose(shaped)[:, chosen] * gains).sum(axis=2) + biases, 0).mean(axis=0)
    assert expected.any()
    np.testing.assert_allclose(SMALL.extract(speech)[:2] ** 2, expected, atol=1e-4)


def test_a_rise_differs_from_the_same_pitches_falling():
    rise, again, fall = (
        kernels.Kernels(("pitch",)).extract(Speech(vowel(glide), 16000))
        for glide in ((100, 200), (101, 202), (200, 100))
    )
    assert np.linalg.norm(rise - fall) > 10 * np.linalg.norm(rise - again)


def test_the_weights_on_which_stored_models_rely_stay_the_same():
    sums = [
        sum(np.abs(part).sum(dtype=float) for part in kernels._weights(read_feature_set(n))[1:])
        for n in ("kernels", "prosodic_kernels")
    ]
    np.testing.assert_allclose(
        [*sums, np.abs(kernels._shapes()).sum()], [4460.23262, 3501.66105, 20.7403], rtol=1e-6
    )


@pytest.mark.parametrize("options", [{"contours": ("f9",)}, {"count": 12}, {"count": 10**9}, {"fan_in": 0}])
def test_bad_options_are_refused(options):
    with pytest.raises(EmorecError, match=next(iter(options)).replace("_", "-")):
        kernels.Kernels(**options)


@pytest.mark.parametrize("name", ["rasta_dd", "descriptors"])
def test_subsampling_keeps_every_second_frame(name):
    speech = Speech(vowel((100, 200)), 16000)
    whole, half = (read_feature_set(conf).extract(speech) for conf in (name, f"{name}_50hz"))
    np.testing.assert_array_equal(half, whole[::2])
