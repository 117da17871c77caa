#!/usr/bin/env python3
"""Calibrates held-out scores. Of several candidates, it chooses the one with the least loss."""

import argparse
from pathlib import Path

from emorec.data.lists import read_labels, read_list, read_scores, read_target
from emorec.io import hdf5
from emorec.recipe.step import by_hand
from emorec.systems.targets import Choice
from emorec.work_log import log

parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
parser.add_argument("--raw", action="store_true", help="choose, but keep no calibration")
parser.add_argument("scores", type=Path, nargs="+", help="each candidate's held_out.csv")
parser.add_argument("target", type=Path)
parser.add_argument("list", type=Path, help="the training list")
parser.add_argument("output", type=Path)


def main(args: argparse.Namespace) -> None:
    ids, target = read_list(args.list).ids, read_target(args.target)
    choice, losses = target.choose(
        [read_scores(path, ids) for path in args.scores], read_labels(args.list, target)
    )
    for number, loss in enumerate(losses):
        log.info(
            "candidate %d: loss %.4f%s",
            number + 1,
            loss,
            ", chosen" * (number == choice.candidate),
        )
    hdf5.save(args.output, Choice(choice.candidate) if args.raw else choice)


if __name__ == "__main__":
    by_hand(parser, main)
