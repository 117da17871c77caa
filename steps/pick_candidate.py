#!/usr/bin/env python3
"""Copies the file of the candidate that calibrate_scores.py chose."""

import argparse
from pathlib import Path

import emorec.systems.targets  # noqa: F401 (defines what is loaded)
from emorec.io import hdf5
from emorec.io.atomic import write_bytes
from emorec.recipe.step import by_hand

parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
parser.add_argument("calibration", type=Path)
parser.add_argument("candidates", type=Path, nargs="+")
parser.add_argument("output", type=Path)


def main(args: argparse.Namespace) -> None:
    write_bytes(args.output, args.candidates[hdf5.load(args.calibration).candidate].read_bytes())


if __name__ == "__main__":
    by_hand(parser, main)
