#!/usr/bin/env python3
"""Checks and copies another program's features for the clips of the given blocks."""

import argparse
from pathlib import Path

from emorec.data.blocks import read_block
from emorec.data.extraction import checked
from emorec.data.lists import read_features
from emorec.io.archives import write_archive
from emorec.recipe.step import by_hand

parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
parser.add_argument("--yields", choices=("frames", "vector"), required=True)
parser.add_argument("feats", type=Path, help="an scp file")
parser.add_argument("blocks", type=Path, nargs="+", help="lists from exp/feats/<set>/split")
parser.add_argument("output", type=Path, help="an scp file; the ark goes beside it")


def main(args: argparse.Namespace) -> None:
    ids = [key for block in args.blocks for key, _, _ in read_block(block, allow_pipes=True)]
    features = checked(zip(ids, read_features(args.feats, ids)), args.yields, args.feats)
    write_archive(args.output.with_suffix(".ark"), features)


if __name__ == "__main__":
    by_hand(parser, main)
