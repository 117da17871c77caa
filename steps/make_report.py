#!/usr/bin/env python3
"""Stage 8: writes results.csv, predictions.csv, report.html and final.h5 to EXP.

The results pool the test clips of all folds.
"""

import shlex
import sys
from pathlib import Path

from emorec.recipe.arguments import jobs_of, planned, stage_parser
from emorec.recipe.learning import train_on_subsets
from emorec.recipe.stages import make_report

args = stage_parser(__doc__, "experiment feats exp", "jobs learning_curve embed_audio").parse_args()

with planned(args) as plan:
    subsets = train_on_subsets(plan, jobs_of(args)) if args.learning_curve else ()
    print(make_report(plan, ["make_report", *sys.argv[1:]], args.embed_audio, subsets).summary())
    print(f"\nReport: {args.exp / 'report.html'}")
    if (model := args.exp / "final.h5").exists():
        modules = [f"--module={module}" for module in plan.experiment.modules]
        command = [Path(sys.executable).with_name("emorec"), "predict", *modules, model]
        print(f"Next, label a recording: {shlex.join(map(str, command))} AUDIO...")
