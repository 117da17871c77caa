#!/usr/bin/env python3
"""Runs jobs on this machine, with a log each: run.py [options] JOB=1:n log/name.JOB.log command..."""

from emorec.io.console import friendly_errors
from emorec.jobs.runner import run_as_command, run_locally

with friendly_errors():
    run_as_command(run_locally)
