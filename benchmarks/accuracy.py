"""Runs the recipes on real corpora, and prints the tables of accuracy in docs/ and each RESULTS.md.

EMOREC_CORPORA is a folder that holds emodb/, ravdess/, cremad/ and nemo/.
A rerun in one WORK redoes only what has changed.
"""

import argparse
from pathlib import Path

from pages import publish
from results import defaults, general, overlap, papers, ratings, readings, recordings, sounds
from results.runs import Runs

TABLES = {
    table.__name__: table
    for module in (papers, readings, defaults, general, ratings, sounds, overlap, recordings)
    for table in module.TABLES
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--write", action="store_true", help="replace the tables and plots in those pages")
parser.add_argument("--nj", type=int, default=0, help="parallel jobs")
parser.add_argument("work", type=Path, metavar="WORK")
parser.add_argument("tables", nargs="*", metavar="TABLE", help=f"any of {', '.join(TABLES)} (default: all)")
args = parser.parse_args()
if unknown := set(args.tables) - set(TABLES):
    parser.error(f"no table called {', '.join(unknown)}")

runs = Runs(args.work, args.nj, args.write)
for name in args.tables or TABLES:
    publish(name, TABLES[name](runs), args.write)
