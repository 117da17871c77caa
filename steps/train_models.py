#!/usr/bin/env python3
"""Stage 5: trains the class models, into EXP/<system>/<fold> and its inner folds.

For each training list, train_model.py writes model.h5 and train.log: MAP, eigenchannels, ML, MMI, HMMs or a
vector classifier. Where an option has several values, each has a folder candidate<N>.
"""

from emorec.recipe.arguments import jobs_of, planned, stage_parser
from emorec.recipe.stages import make_stage

args = stage_parser(__doc__, "experiment feats exp", "jobs").parse_args()

with planned(args) as plan:
    make_stage("train_models", plan, jobs_of(args))
