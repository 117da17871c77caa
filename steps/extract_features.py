#!/usr/bin/env python3
"""Extracts one feature set for a block of recordings. Any other --name=value is an option of the set."""

import argparse
from pathlib import Path

from emorec.config.options import build, one_of
from emorec.data.extraction import extract_block
from emorec.features.augment import AUGMENTATIONS
from emorec.features.band import Band
from emorec.io.archives import write_archive
from emorec.recipe.step import by_hand
from emorec.systems import catalogue
from emorec.work_log import log

parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
parser.add_argument("--type", required=True, help="as in a conf file")
parser.add_argument("--sample-rate", type=int, choices=(8000, 16000), default=16000, help="of the analysis")
parser.add_argument("--cutoff", type=int, default=0, help="first remove all above this, in Hz")
parser.add_argument("--augment", choices=AUGMENTATIONS)
parser.add_argument("--module", action="append", default=[], help="a .py file or module of your own")
parser.add_argument("--allow-pipes", action="store_true", help="run the commands in the list")
parser.add_argument("block", type=Path, help="a list from exp/feats/<set>/split")
parser.add_argument("output", type=Path, help="an scp file; the ark goes beside it")
parser.set_defaults(options={})


def main(args: argparse.Namespace) -> None:
    catalogue.import_modules(args.module)
    feature_set = build(one_of(catalogue.feature_sets(), args.type, "--type"), args.options)
    band = Band(args.sample_rate, args.cutoff)
    features = list(extract_block(feature_set, args.block, band, args.augment, args.allow_pipes))
    frames = sum(len(x) if x.ndim == 2 else 1 for _, x in features)
    log.info("%d clips, %d rows of %d columns", len(features), frames, features[0][1].shape[-1])
    write_archive(args.output.with_suffix(".ark"), features)


if __name__ == "__main__":
    by_hand(parser, main)
