#!/usr/bin/env python3
"""Moves an experiment's results to its previous/ folder, once they can no longer pass for current."""

from emorec.recipe.previous import retire
from emorec.recipe.step import recipe_from_arguments

with recipe_from_arguments(__doc__) as recipe:
    retire(recipe.folder)
