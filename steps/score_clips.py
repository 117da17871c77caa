#!/usr/bin/env python3
"""Stage 6: scores each fold's test clips, and the clips that each inner fold holds out.

score_list.py writes scores.csv beside each model.h5, and join_scores.py joins the inner ones as held_out.csv.
"""

from emorec.recipe.arguments import jobs_of, planned, stage_parser
from emorec.recipe.stages import make_stage

args = stage_parser(__doc__, "experiment feats exp", "jobs").parse_args()

with planned(args) as plan:
    make_stage("score_clips", plan, jobs_of(args))
