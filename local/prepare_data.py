#!/usr/bin/env python3
"""Writes the data directory DATA/all from a table, a folder per class or a Kaldi data directory.

For another layout, build a list of `emorec.io.corpus.Utterance` here and pass it to `write_corpus`.
"""

import argparse
from pathlib import Path

from emorec.data.corpora import prepare_data_dir
from emorec.io.console import friendly_errors
from emorec.io.reading import Reading

parser = argparse.ArgumentParser(description=__doc__)
Reading.add_to(parser)
parser.add_argument("corpus", type=Path)
parser.add_argument("data", type=Path)
arguments = parser.parse_args()

with friendly_errors():
    prepare_data_dir(arguments.data / "all", [arguments.corpus], (), Reading(**Reading.given_in(arguments)))
