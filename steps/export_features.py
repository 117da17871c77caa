#!/usr/bin/env python3
"""Extracts one feature set for a corpus, into OUTPUT/feats.ark and the Kaldi data directory OUTPUT/data.

A clip that cannot be used is left out and named, and makes the exit code 1.
"""

import argparse
from pathlib import Path

from emorec.config.options import read_feature_set
from emorec.data.export import export_features
from emorec.errors import EmorecError
from emorec.io.console import friendly_errors
from emorec.io.corpus import Reading, read_corpus

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument(
    "--sample-rate", type=int, choices=(8000, 16000), default=16000, help="the rate of analysis"
)
parser.add_argument(
    "--vad", action="store_true", help="also write vad.scp, for features that keep every frame"
)
parser.add_argument("--csv", action="store_true", help="also write features.csv, for a vector feature set")
parser.add_argument("--allow-pipes", action="store_true", help="run the commands in a Kaldi wav.scp")
parser.add_argument("features", help="a name in conf/, or the path of a .conf file")
parser.add_argument("corpus", type=Path, help="a data directory, a table or a folder per class")
parser.add_argument("output", type=Path)
args = parser.parse_args()

with friendly_errors():
    feature_set, clips = (
        read_feature_set(args.features),
        read_corpus(args.corpus, Reading(allow_pipes=args.allow_pipes)),
    )
    if problems := export_features(feature_set, clips, args.output, args.sample_rate, args.vad, args.csv):
        raise EmorecError("\n".join([f"{len(problems)} clips are left out of {args.output}:", *problems]))
