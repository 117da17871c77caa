import os
import platform
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from emorec.jit import kernel
from emorec.simd import LANES, aligned, any_above, exp_above, load, store


@kernel
def exponentials(x, result, found):
    for row in range(len(x)):
        store(result, row, 0, exp_above(load(x, row, 0), -12.0))
        found[row] = any_above(load(x, row, 0), -12.0)


def test_the_exponential_is_as_exact_as_it_says_and_zero_below_its_floor():
    x = np.r_[-np.inf, -1e30, np.linspace(-200, 0, 4000 * LANES - 2)].astype("f4").reshape(-1, LANES)
    result, found = np.empty_like(x), np.empty(len(x), bool)
    exponentials(x, result, found)
    np.testing.assert_allclose(result, np.exp(x.astype(float)) * (x > -12), rtol=4e-6)
    np.testing.assert_array_equal(found, (x > -12).any(axis=1))


@pytest.mark.parametrize("rows", [0, 1, 7, 5000])
def test_aligned_arrays_are_zeros_on_a_cache_line(rows):
    array = aligned(rows, 48)
    assert array.shape == (rows, 48)
    assert array.ctypes.data % 64 == 0
    assert not array.any()


@pytest.mark.full
@pytest.mark.parametrize("features", ["", "+avx2,+fma"][: 1 + (platform.machine() == "x86_64")])
def test_narrower_registers_give_the_same_answers(features, tmp_path):
    tests = Path(__file__).parent
    narrow = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": features, "NUMBA_CACHE_DIR": str(tmp_path)}
    files = [tests / "test_simd.py", tests / "features/test_fourier.py", tests / "models/test_gmm.py"]
    command = [sys.executable, "-m", "pytest", "-q", "-k", "naive or numpys or exponential", *files]
    done = subprocess.run(command, env=os.environ | narrow, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
