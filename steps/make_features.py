#!/usr/bin/env python3
"""Stage 3: extracts each feature set of EXPERIMENT into FEATS/<feature set>/feats.scp.

Each block of recordings goes through extract_features.py, in the band that the folds in EXP chose.
Augmented copies go into a subfolder.
"""

from emorec.recipe.arguments import jobs_of, planned, stage_parser
from emorec.recipe.stages import make_features

args = stage_parser(__doc__, "experiment exp feats", "jobs").parse_args()

with planned(args) as plan:
    make_features(plan, jobs_of(args))
