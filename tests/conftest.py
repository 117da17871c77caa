"""Options and fixtures for the whole suite."""

import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

import emorec
from calls import call_file, numbers_file  # noqa: F401
from recipes import make_rows, write_table
from slurm_cluster import slurm  # noqa: F401

settings.register_profile("quick", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the slow tests, marked `full`")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--full"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("full")])
        items[:] = [item for item in items if not item.get_closest_marker("full")]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.skipped and os.environ.get("EMOREC_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"EMOREC_NO_SKIPS is set, so this skip is a failure: {report.longrepr}"
    return report


def corpus(name):
    root = os.environ.get("EMOREC_CORPORA")
    if not root or not (Path(root) / name).is_dir():
        pytest.skip(f"set EMOREC_CORPORA to a folder that holds {name}/")
    return (Path(root) / name).resolve()


@pytest.fixture(scope="session")
def emodb():
    return corpus("emodb")


@pytest.fixture(scope="session")
def ravdess():
    return corpus("ravdess")


@pytest.fixture(scope="session")
def kaldi():
    """Gives the path of one of Kaldi's programs, from EMOREC_KALDI_BIN or else from PATH."""

    def find(program):
        path = shutil.which(program, path=os.environ.get("EMOREC_KALDI_BIN"))
        return path or pytest.skip(f"set EMOREC_KALDI_BIN to a folder that holds {program}")

    return find


@pytest.fixture(scope="session")
def rows(tmp_path_factory):
    """The table rows of a small synthetic corpus: 4 speakers, 3 classes, 3 takes. Do not change its files."""
    return make_rows(tmp_path_factory.mktemp("clips"))


@pytest.fixture(scope="session")
def table(rows, tmp_path_factory):
    return write_table(tmp_path_factory.mktemp("table") / "corpus.csv", rows)


@pytest.fixture(scope="session")
def model_file(table, tmp_path_factory):
    """The default experiment, trained on that corpus."""
    path = tmp_path_factory.mktemp("model") / "model.h5"
    emorec.train(table, nj=1, speaker_norm=True).save(path)
    return path
