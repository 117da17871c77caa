#!/usr/bin/env python3
"""Stage 2: splits the clips into folds, and each training list into three inner folds.

Writes EXP/folds.csv, and the lists `train` and `test` in EXP/lists/<fold> and its inner1 to inner3.
Refuses folds with the same audio or speaker on both sides.
"""

from emorec.io.console import friendly_errors
from emorec.recipe.arguments import stage_parser
from emorec.recipe.previous import retired_on_failure
from emorec.recipe.stages import make_folds

parser = stage_parser(__doc__, "feats exp", "allow_shared_speakers drop_duplicates folds")
parser.add_argument("--no-test", action="store_true", help="one training list of every clip, and no more")
args = parser.parse_args()

with friendly_errors(), retired_on_failure(args.exp):
    make_folds(
        args.feats, args.exp, not args.no_test, args.allow_shared_speakers, args.drop_duplicates, args.folds
    )
