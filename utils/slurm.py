#!/usr/bin/env python3
"""Runs jobs as a Slurm array, with a log each: slurm.py [options] JOB=1:n log/name.JOB.log command..."""

from pathlib import Path

from emorec.io.console import friendly_errors
from emorec.jobs.runner import run_as_command
from emorec.jobs.slurm import run_on_slurm

SHIPPED_CONFIG = Path(__file__).resolve().parents[1] / "conf" / "slurm.conf"

with friendly_errors():
    run_as_command(lambda call: run_on_slurm(call, SHIPPED_CONFIG))
