#!/usr/bin/env python3
"""Copies part of a Kaldi data directory, with every table."""

import argparse
from pathlib import Path

from emorec.io.console import friendly_errors
from emorec.io.kaldi.checks import validate
from emorec.io.kaldi.datadir import check_distinct, read_keys


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    choice = parser.add_mutually_exclusive_group(required=True)
    choice.add_argument("--utt-list", type=Path, metavar="FILE", help="the utterances that start its lines")
    choice.add_argument("--spk-list", type=Path, metavar="FILE", help="the speakers that start its lines")
    choice.add_argument("--count", type=int, metavar="N", help="N utterances, evenly spaced")
    parser.add_argument("data_dir", type=Path)
    parser.add_argument("out_dir", type=Path)
    args = parser.parse_args()

    data = validate(args.data_dir)
    check_distinct(args.out_dir, [args.data_dir])
    if args.utt_list:
        part = data.subset(read_keys(args.utt_list))
    elif args.spk_list:
        part = data.of_speakers(read_keys(args.spk_list))
    else:
        part = data.spread(args.count)
    part.write(args.out_dir)
    print(f"{args.out_dir}: {len(part.utterances)} of {len(data.utterances)} utterances")


if __name__ == "__main__":
    with friendly_errors():
        main()
