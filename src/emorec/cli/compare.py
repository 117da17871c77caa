"""`emorec compare`."""

import argparse
from pathlib import Path
from typing import Any


def add_commands(commands: Any) -> None:
    parser = commands.add_parser(
        "compare",
        help="give paired differences between runs on the same clips",
        description="Prints each run's accuracy, and its lead over each run before it, with 95% intervals.",
        epilog="example: emorec compare my_study/exp/svm my_study/exp/default --format latex",
    )
    parser.add_argument("runs", type=Path, nargs="+", metavar="EXP_DIR", help="a folder with predictions.csv")
    parser.add_argument("--format", type=str.lower, choices=("markdown", "csv", "latex"), default="markdown")
    parser.set_defaults(run=compare)


def compare(arguments: argparse.Namespace) -> None:
    from emorec.evaluation.comparison import FORMATS, read_runs

    print(FORMATS[arguments.format](read_runs(arguments.runs)), end="")
