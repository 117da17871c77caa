#!/usr/bin/env python3
"""Scores a list of clips, each alone. The scores are raw, and larger for likelier classes."""

import argparse
from pathlib import Path

import numpy as np

from emorec.data.lists import ModelInput, read_list, write_scores
from emorec.io import hdf5
from emorec.recipe.step import by_hand
from emorec.systems import catalogue
from emorec.work_log import log

parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
parser.add_argument("--module", action="append", default=[], help="a .py file or module of your own")
parser.add_argument("model", type=Path, help="from train_model.py")
ModelInput.add_to(parser)
parser.add_argument("list", type=Path, help="lines of `utterance speaker`")
parser.add_argument("output", type=Path)


def main(args: argparse.Namespace) -> None:
    catalogue.import_modules(args.module)
    model, ids = hdf5.load(args.model), read_list(args.list).ids
    inputs = ModelInput.given_in(args).reader(args.list, model.target)(np.arange(len(ids)))
    write_scores(args.output, ids, model.fit.score(inputs, len(ids)), model.target)
    log.info("%d clips", len(ids))


if __name__ == "__main__":
    by_hand(parser, main)
