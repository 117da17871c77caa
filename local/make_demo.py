#!/usr/bin/env python3
"""Writes the demo corpus, which is synthetic speech, and its table corpus.csv."""

import argparse
from pathlib import Path

from emorec.io.audio.demo import synthesise_demo
from emorec.io.console import friendly_errors

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path)

with friendly_errors():
    print(f"The synthetic demo corpus is listed in {synthesise_demo(parser.parse_args().folder)}")
