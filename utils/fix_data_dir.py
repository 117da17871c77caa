#!/usr/bin/env python3
"""Sorts a Kaldi data directory, keeps the utterances that all its tables share, and writes spk2utt.

Repeated lines are dropped. Files that change are copied to .backup/, and on later runs to .backup1/ and on.
"""

import argparse
from pathlib import Path

from emorec.io.console import friendly_errors
from emorec.io.kaldi.checks import fix


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_dir", type=Path)
    path = parser.parse_args().data_dir
    kept, total, backup = fix(path)
    print(
        f"{path}: kept {kept} of {total} utterances" + (f"; the originals are in {backup}" if backup else "")
    )


if __name__ == "__main__":
    with friendly_errors():
        main()
