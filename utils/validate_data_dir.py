#!/usr/bin/env python3
"""Checks a Kaldi data directory and lists all that is wrong with it. Runs no command in wav.scp."""

import argparse
from pathlib import Path

from emorec.io.console import friendly_errors
from emorec.io.kaldi.checks import validate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_dir", type=Path)
    path = parser.parse_args().data_dir
    data = validate(path)
    print(f"{path}: valid, with {len(data.utterances)} utterances of {len(data.spk2utt)} speakers")


if __name__ == "__main__":
    with friendly_errors():
        main()
