#!/usr/bin/env python3
"""Writes the UBM of a model's gmm_ubm or isv system in Kaldi's DiagGMM format.

To import one, give a system the option ubm_file.
"""

import argparse
from pathlib import Path

from emorec.config.options import errors_in, one_of
from emorec.data.gmm_files import write_gmm
from emorec.io.console import friendly_errors
from emorec.recognizer.model_file import read_model
from emorec.systems.gmm_ubm import AdaptedGmms

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("model", type=Path, help="final.h5, or a file from `emorec train`")
parser.add_argument("system", help="its name in the experiment")
parser.add_argument("output", type=Path)
args = parser.parse_args()

with friendly_errors():
    classifiers = {system.name: system.fit.classifier for system in read_model(args.model).systems}
    ubms = {name: fitted.ubm for name, fitted in classifiers.items() if isinstance(fitted, AdaptedGmms)}
    with errors_in(args.model):
        ubm = one_of(ubms, args.system, "the system with a UBM")
    write_gmm(args.output, ubm)
