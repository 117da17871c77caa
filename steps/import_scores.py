#!/usr/bin/env python3
"""Takes the scores of a list's clips from another program's table."""

import argparse
from pathlib import Path

from emorec.data.lists import read_list, read_target, write_scores
from emorec.recipe.step import by_hand
from emorec.systems.external import External

parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
parser.add_argument("--fold", required=True, help="its name in the table")
parser.add_argument("table", help="with the columns fold, utt and one for each class")
parser.add_argument("target", type=Path)
parser.add_argument("list", type=Path)
parser.add_argument("output", type=Path)


def main(args: argparse.Namespace) -> None:
    ids, target = read_list(args.list).ids, read_target(args.target)
    write_scores(args.output, ids, External(args.table).read(args.fold, ids, target.names), target)


if __name__ == "__main__":
    by_hand(parser, main)
