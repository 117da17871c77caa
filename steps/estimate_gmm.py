#!/usr/bin/env python3
"""The M step of a GMM from summed statistics, and then perhaps a split."""

import argparse
from pathlib import Path

from emorec.data.gmm_files import read_gmm, read_stats, write_gmm
from emorec.io.console import friendly_errors
from emorec.models.gmm import estimate, split

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--components", type=int, help="split towards this size; a call at most doubles it")
parser.add_argument("gmm", type=Path, help="the DiagGMM file that gave the statistics")
parser.add_argument("stats", type=Path)
parser.add_argument("output", type=Path)
args = parser.parse_args()

with friendly_errors():
    gmm = read_gmm(args.gmm)
    stats = read_stats(args.stats, gmm.means)
    gmm = estimate(gmm, stats)
    write_gmm(args.output, split(gmm, args.components, stats.counts.sum()) if args.components else gmm)
