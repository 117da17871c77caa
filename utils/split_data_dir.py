#!/usr/bin/env python3
"""Splits a Kaldi data directory into DATA_DIR/splitN/1 to N, keeping speakers whole where it can.

The parts are balanced by utterances. Speakers are divided only if N is greater than their number.
"""

import argparse
from pathlib import Path

from emorec.errors import EmorecError
from emorec.io.console import friendly_errors
from emorec.io.kaldi.checks import validate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_dir", type=Path)
    parser.add_argument("jobs", type=int, metavar="N")
    args = parser.parse_args()

    parts = validate(args.data_dir).split(args.jobs)
    if len(parts) < args.jobs:
        raise EmorecError(f"{args.data_dir}: {len(parts)} utterances cannot fill {args.jobs} jobs")
    folder = args.data_dir / f"split{args.jobs}"
    for job, part in enumerate(parts, 1):
        part.write(folder / str(job))
    print(f"{folder}: {' + '.join(str(len(part.utterances)) for part in parts)} utterances")


if __name__ == "__main__":
    with friendly_errors():
        main()
