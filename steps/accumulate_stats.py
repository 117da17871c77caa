#!/usr/bin/env python3
"""The statistics of one pass over one shard of frames. Run a job for each shard, then sum_stats.py."""

import argparse
from pathlib import Path

from emorec.data.gmm_files import accumulate_archive, read_gmm
from emorec.data.lists import ModelInput
from emorec.io import hdf5
from emorec.recipe.step import by_hand
from emorec.systems import catalogue
from emorec.systems.training import summed
from emorec.work_log import log

parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
parser.add_argument("--list", type=Path, help="the training list of a model from train_model.py")
parser.add_argument("--shard", default="1/1", metavar="I/N", help="this part of that list")
parser.add_argument("--module", action="append", default=[], help="a .py file or module of your own")
parser.add_argument("model", type=Path, help="a DiagGMM file, or with --list a model between passes")
ModelInput.add_to(parser)
parser.add_argument("output", type=Path, help="the statistics, in HDF5")


def main(args: argparse.Namespace) -> None:
    if args.list:
        catalogue.import_modules(args.module)
        model, (shard, shards) = hdf5.load(args.model), map(int, args.shard.split("/"))
        batches = (
            ModelInput.given_in(args)
            .clips(args.list, model.target)
            .batches(model.value.rows, shard - 1, shards)
        )
        stats = summed(map(model.value.accumulate, batches))
    else:
        _, stats = accumulate_archive(read_gmm(args.model), args.inputs[0])
        frames = stats.counts.sum()
        log.info("log-likelihood per frame: %.5f, over %.0f frames", stats.log_likelihood / frames, frames)
    hdf5.save(args.output, stats)


if __name__ == "__main__":
    by_hand(parser, main)
