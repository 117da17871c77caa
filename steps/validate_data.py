#!/usr/bin/env python3
"""Stage 1: reads every clip of DATA, writes FEATS/clips.h5, and prints the clips by speaker and class.

The recordings are read in blocks by inspect_audio.py, and only again once they change.
"""

from emorec.io.console import friendly_errors
from emorec.io.reading import Reading
from emorec.recipe.arguments import jobs_of, stage_parser
from emorec.recipe.stages import validate_data

parser = stage_parser(__doc__, "data feats", "jobs drop_duplicates")
Reading.add_to(parser, only=("targets", "allow_pipes"))
args = parser.parse_args()

with friendly_errors():
    validate_data(
        args.data, args.feats, jobs_of(args), args.drop_duplicates, Reading(**Reading.given_in(args))
    )
