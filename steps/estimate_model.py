#!/usr/bin/env python3
"""Ends a pass: from a model between passes and its summed statistics, the next such model or the last."""

import argparse
from pathlib import Path

from emorec.io import hdf5
from emorec.recipe.step import by_hand
from emorec.systems import catalogue

parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
parser.add_argument("--module", action="append", default=[], help="a .py file or module of your own")
parser.add_argument("model", type=Path, help="from train_model.py --first-pass, or from this step")
parser.add_argument("stats", type=Path)
parser.add_argument("output", type=Path)


def main(args: argparse.Namespace) -> None:
    catalogue.import_modules(args.module)
    hdf5.save(args.output, hdf5.load(args.model).estimate(hdf5.load(args.stats)))


if __name__ == "__main__":
    by_hand(parser, main)
