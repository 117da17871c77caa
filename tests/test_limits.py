"""A small file that asks for far too much is refused by its limit, under a cap on memory and on CPU time."""

import resource
import shutil
import sys

import h5py
import openpyxl
import pytest

from recipes import run

SYSTEM = 'final = "a"\n[systems]\na = {{ features = "mfcc", {} }}\n'
FUSIONS = "".join(
    f'{side}{n} = {{ model = "fusion", scores = {[f"x{n - 1}", f"y{n - 1}"] if n else ["a"]} }}\n'
    for n in range(60)
    for side in "xy"
)
EXPERIMENTS = {
    "combinations": SYSTEM.format(
        'model = "isv", '
        + ", ".join(
            f"{o} = {list(range(1, 99))}" for o in ("components", "passes", "top", "rank", "relevance_factor")
        )
    ),
    "300 systems": SYSTEM.format(f'model = "ml", sweep = "components", components = {list(range(1, 999))}'),
    "chain of scores": SYSTEM.format('model = "ml"') + FUSIONS,
    "states is 1000000": SYSTEM.format('model = "hmm", states = 1000000'),
    "nested too deeply": "a = " + "[" * 20_000 + "]" * 20_000,
    "too deeply": "a" + ".a" * 40_000 + " = 1",
    "100 kB": "#" * 200_000,
    "name of a folder": 'data = "../../x"\n' + SYSTEM.format('model = "ml"'),
}


def refusal(*arguments):
    def capped():
        resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

    done = run(sys.executable, "-m", "emorec", *arguments, check=False, preexec_fn=capped)
    assert (done.returncode, "Traceback" in done.stderr) == (1, False), done.stderr
    return done.stderr


@pytest.mark.parametrize("cause", EXPERIMENTS)
def test_an_experiment(cause, table, tmp_path):
    (tmp_path / "big.toml").write_text(EXPERIMENTS[cause])
    error = refusal("evaluate", table, "--work", tmp_path / "work", "--experiment", tmp_path / "big.toml")
    assert "big.toml" in error and cause in error


@pytest.mark.parametrize(("cause", "place"), [("exceed its own size", None), ("no plain array", "other.bin")])
def test_a_model_file(cause, place, model_file, rows, tmp_path):
    with h5py.File(shutil.copy(model_file, tmp_path / "big.h5"), "r+") as file:
        del file["arrays/priors"]
        file.create_dataset("arrays/priors", (3 if place else 10**11,), "f8", external=place)
    error = refusal("predict", tmp_path / "big.h5", rows[0]["file"])
    assert "big.h5" in error and cause in error


def test_a_workbook_with_far_cells(tmp_path):
    book = openpyxl.Workbook()
    for row in range(1, 50_000):
        book.active.cell(row, 16_000, "x")
    book.save(tmp_path / "big.xlsx")
    error = refusal("train", tmp_path / "big.xlsx", "--out", tmp_path / "model.h5")
    assert "big.xlsx" in error and "cells" in error
