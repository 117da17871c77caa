#!/usr/bin/env python3
"""Joins the inner folds' scores: one for each training clip, by a model that never saw it."""

import argparse
from pathlib import Path

from emorec.io.atomic import write_bytes
from emorec.recipe.step import by_hand

parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
parser.add_argument("parts", type=Path, nargs="+")
parser.add_argument("output", type=Path)


def main(args: argparse.Namespace) -> None:
    first, *others = (part.read_bytes() for part in args.parts)
    write_bytes(args.output, first + b"".join(table.partition(b"\n")[2] for table in others))


if __name__ == "__main__":
    by_hand(parser, main)
