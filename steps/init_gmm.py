#!/usr/bin/env python3
"""Fits one Gaussian to the frames of FEATS, as a DiagGMM file for estimate_gmm.py to split."""

import argparse
from pathlib import Path

from emorec.data.gmm_files import accumulate_archive, write_gmm
from emorec.io.console import friendly_errors
from emorec.models.gmm import estimate

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("feats", type=Path, help="an scp file")
parser.add_argument("output", type=Path)
args = parser.parse_args()

with friendly_errors():
    write_gmm(args.output, estimate(*accumulate_archive(None, args.feats)))
