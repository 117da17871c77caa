#!/usr/bin/env python3
"""Stage 1: reads every clip of DATA, writes FEATS/clips.h5, and prints the clips by speaker and class.

The recordings are read in blocks by inspect_audio.py, and only again once they change.
"""

from emorec.io.console import friendly_errors
from emorec.recipe.arguments import jobs_of, stage_parser
from emorec.recipe.stages import validate_data

args = stage_parser(__doc__, "data feats", "jobs drop_duplicates allow_pipes").parse_args()

with friendly_errors():
    validate_data(args.data, args.feats, jobs_of(args), args.drop_duplicates, args.allow_pipes)
