#!/usr/bin/env python3
"""Writes the data directory DATA/all from a table, a folder per class or a Kaldi data directory.

For another layout, build a list of `emorec.io.corpus.Utterance` here and pass it to `write_corpus`.
"""

import argparse
from pathlib import Path

from emorec.data.corpora import prepare_data_dir
from emorec.io.console import friendly_errors

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--allow-pipes", action="store_true", help="accept commands in a Kaldi wav.scp")
parser.add_argument("--label-map", type=Path, help="a table with the columns from,to")
parser.add_argument("corpus", type=Path)
parser.add_argument("data", type=Path)
arguments = parser.parse_args()

with friendly_errors():
    prepare_data_dir(
        arguments.data / "all", [arguments.corpus], (), arguments.label_map, arguments.allow_pipes
    )
