#!/usr/bin/env python3
"""Adds the statistics of accumulate_stats.py. List the files: a glob could catch an older run's."""

import argparse
from pathlib import Path

from emorec.data.gmm_files import matching_stats
from emorec.io import hdf5
from emorec.recipe.step import by_hand
from emorec.systems import catalogue
from emorec.systems.training import summed

parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
parser.add_argument("--module", action="append", default=[], help="a .py file or module of your own")
parser.add_argument("stats", type=Path, nargs="+")
parser.add_argument("output", type=Path)


def main(args: argparse.Namespace) -> None:
    catalogue.import_modules(args.module)
    hdf5.save(args.output, summed(matching_stats(args.stats)))


if __name__ == "__main__":
    by_hand(parser, main)
