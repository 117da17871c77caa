#!/usr/bin/env python3
"""Moves results that can no longer pass for current to previous/: retire_results.py EXP"""

import sys
from pathlib import Path

from emorec.recipe.previous import retire

retire(Path(sys.argv[1]))
