#!/usr/bin/env python3
"""Prints any of emorec's HDF5 files as text: a model, a UBM, statistics, a calibration or folds."""

import argparse
import sys
from pathlib import Path

import numpy as np

from emorec.io import hdf5
from emorec.io.console import friendly_errors

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--brief", action="store_true", help="show only the corners of large arrays")
parser.add_argument("file", type=Path)
args = parser.parse_args()


def show(name: str, node: object, indent: str) -> None:
    if isinstance(node, list) and any(isinstance(item, dict | list) for item in node):
        for index, item in enumerate(node):
            show(f"{name}[{index}]", item, indent)
    elif isinstance(node, dict) and "array" in node:
        array = arrays[node["array"]]
        text = np.array2string(
            array, max_line_width=sys.maxsize, threshold=100 if args.brief else sys.maxsize
        )
        print(f"{indent}{name}: {array.shape}", *text.splitlines(), sep=f"\n{indent}  ")
    elif isinstance(node, dict):
        print(f"{indent}{name}: {node['type']}")
        for field, value in node["fields"].items():
            show(field, value, indent + "  ")
    else:
        print(f"{indent}{name}: {node}")


with friendly_errors():
    _, tree, arrays = hdf5.read(args.file)
    show(args.file.name, tree, "")
