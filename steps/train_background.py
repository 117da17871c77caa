#!/usr/bin/env python3
"""Stage 4: trains what knows no classes, into EXP/<system>/<fold> and its inner folds.

For each training list, train_model.py writes ubm.h5, session_stats.h5 and, for VTLN, warp_gmm.h5. On a large
corpus or with --shards, each pass is accumulate_stats.py as jobs, then sum_stats.py and estimate_model.py.
"""

from emorec.recipe.arguments import jobs_of, planned, stage_parser
from emorec.recipe.stages import make_stage

args = stage_parser(__doc__, "experiment feats exp", "jobs").parse_args()

with planned(args) as plan:
    make_stage("train_background", plan, jobs_of(args))
