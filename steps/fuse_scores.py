#!/usr/bin/env python3
"""Stage 7: calibrates, chooses among candidates, and trains and scores the systems that take scores.

calibrate_scores.py writes calibration.h5. All of this learns from held_out.csv alone.
"""

from emorec.recipe.arguments import jobs_of, planned, stage_parser
from emorec.recipe.stages import make_stage

args = stage_parser(__doc__, "experiment feats exp", "jobs").parse_args()

with planned(args) as plan:
    make_stage("fuse_scores", plan, jobs_of(args))
