import pytest

import emorec


@pytest.fixture(scope="module")
def model(model_file):
    return emorec.load(model_file)
