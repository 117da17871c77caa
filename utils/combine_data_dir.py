#!/usr/bin/env python3
"""Joins Kaldi data directories. The output comes first, as in Kaldi's combine_data.sh.

One key with two values is an error. A table that some input lacks is left out, and named, but
utt2channel is filled in.
"""

import argparse
from pathlib import Path

from emorec.io.console import friendly_errors
from emorec.io.kaldi.checks import validate, write_checked
from emorec.io.kaldi.datadir import check_distinct, combine


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out_dir", type=Path)
    parser.add_argument("data_dirs", type=Path, nargs="+")
    args = parser.parse_args()

    data, left_out = combine([validate(path) for path in args.data_dirs])
    check_distinct(args.out_dir, args.data_dirs)
    write_checked(data, args.out_dir)
    print(f"{args.out_dir}: {len(data.utterances)} utterances of {len(data.spk2utt)} speakers")
    if left_out:
        print(f"left out, because not every input has them: {', '.join(left_out)}")


if __name__ == "__main__":
    with friendly_errors():
        main()
