#!/usr/bin/env python3
"""Trains a model, or what one needs, on a list of clips. Any other --name=value is an option of the model.

example: train_model.py --model=ubm --components=64 feats.scp exp/default/lists/03/train ubm.h5
"""

import argparse
from pathlib import Path

from emorec.config.options import build, one_of
from emorec.data.lists import ModelInput, read_list, read_target
from emorec.io import hdf5
from emorec.recipe.step import by_hand, quote_log
from emorec.systems import catalogue
from emorec.systems.base import Trainer
from emorec.systems.targets import Classes
from emorec.systems.training import begin, train
from emorec.work_log import log

parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
parser.add_argument(
    "--model", required=True, help="a model of an experiment, or ubm, session_stats, class_gmms, ..."
)
parser.add_argument(
    "--from", dest="needed", type=Path, action="append", default=[], metavar="FILE", help="what it builds on"
)
parser.add_argument(
    "--target", type=Path, metavar="FILE", help="as lists/target (default: the list's classes)"
)
parser.add_argument(
    "--first-pass", action="store_true", help="stop there, and leave it to accumulate_stats.py"
)
parser.add_argument("--module", action="append", default=[], help="a .py file or module of your own")
ModelInput.add_to(parser)
parser.add_argument("list", type=Path, help="lines of `utterance speaker corpus label`")
parser.add_argument("output", type=Path)
parser.set_defaults(options={})


def main(args: argparse.Namespace) -> None:
    catalogue.import_modules(args.module)
    trainer = build(one_of(catalogue.named(Trainer), args.model, "--model"), args.options)
    if len(args.needed) < len(trainer.needs()):
        parser.error(f"{args.model} needs --from for each of: {', '.join(t.name for t in trainer.needs())}")
    target = (
        read_target(args.target) if args.target else Classes(tuple(sorted(set(read_list(args.list).labels))))
    )
    clips = ModelInput.given_in(args).held(args.list, target)
    if args.needed:  # So that one log shows every pass behind the model.
        quote_log(args.needed[-1].with_suffix(".log"))
    log.info(
        "%s: %d rows, %d speakers, %d classes",
        trainer,
        len(clips.labels),
        clips.speakers.max() + 1,
        clips.classes,
    )
    needed = [hdf5.load(path) for path in args.needed]
    hdf5.save(args.output, (begin if args.first_pass else train)(trainer, clips, needed))


if __name__ == "__main__":
    by_hand(parser, main)
