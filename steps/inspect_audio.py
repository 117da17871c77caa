#!/usr/bin/env python3
"""Reads a block of recordings: what is usable, and each clip's digest, length and audio print."""

import argparse
from pathlib import Path

from emorec.data.blocks import read_block
from emorec.data.inspection import inspect_block
from emorec.io import hdf5
from emorec.recipe.step import by_hand
from emorec.work_log import log

parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
parser.add_argument("--allow-pipes", action="store_true", help="run the commands in the list")
parser.add_argument("block", type=Path, help="a list from exp/feats/<set>/audio")
parser.add_argument("output", type=Path)


def main(args: argparse.Namespace) -> None:
    found = inspect_block([source for _, _, source in read_block(args.block, args.allow_pipes)])
    log.info("%d clips, %.1f seconds", len(found[0]), sum(clip.seconds for clip in found[0]))
    for problem in filter(None, (clip.problem for clip in found[0])):
        log.info("%s", problem)
    hdf5.save(args.output, found)


if __name__ == "__main__":
    by_hand(parser, main)
