#!/usr/bin/env python3
"""Joins the blocks' scp files into one."""

import argparse
from pathlib import Path

from emorec.io.atomic import write_bytes
from emorec.recipe.step import by_hand

parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
parser.add_argument("parts", type=Path, nargs="+")
parser.add_argument("output", type=Path)


def main(args: argparse.Namespace) -> None:
    write_bytes(args.output, b"".join(part.read_bytes() for part in args.parts))


if __name__ == "__main__":
    by_hand(parser, main)
