"""Runs benchmark suites and prints their tables. With --write, replaces those in docs/."""

import argparse
import importlib
import itertools
import tempfile
from pathlib import Path

from pages import publish

SUITES = (
    "kernels",
    "experiments",
    "prediction",
    "streams",
    "service",
    "encoder",
    "features",
    "models",
    "interfaces",
    "archive",
    "growth",
    "scale",
)

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--write", action="store_true")
parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"any of {', '.join(SUITES)} (default: all)")
args = parser.parse_args()
if unknown := set(args.suites) - set(SUITES):
    parser.error(f"no suite called {', '.join(unknown)}")

for name in args.suites or SUITES:
    suite = importlib.import_module(f"suites.{name}")
    with tempfile.TemporaryDirectory(prefix="emorec-benchmark-") as scratch:
        publish(name, itertools.chain([suite.COLUMNS], suite.rows(Path(scratch))), args.write)
