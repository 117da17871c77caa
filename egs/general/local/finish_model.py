#!/usr/bin/env python3
"""Makes the ready model of a final.h5: it knows both corpora whole, and favours neutral less."""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

import emorec
from emorec.io import hdf5
from emorec.io.console import friendly_errors
from emorec.recipe.stages import read_dataset

# Other corpora's emotions sound neutral to the head. docs/general.md says where this figure was chosen.
NEUTRAL_OFFSET = -0.7

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("model", type=Path)
parser.add_argument("feats", type=Path, help="the folder of both corpora's clips.h5")
parser.add_argument("output", type=Path)
args = parser.parse_args()

with friendly_errors():
    model, whole = emorec.load(args.model).model, read_dataset(args.feats)
    (system,) = model.systems
    offsets = system.calibration.offsets + NEUTRAL_OFFSET * (np.array(model.target.names) == "neutral")
    system = replace(system, calibration=replace(system.calibration, offsets=offsets))
    hdf5.save(args.output, replace(model, systems=(system,), heard=whole.heard(np.flatnonzero(whole.usable))))
    print(f"Wrote {args.output}")
