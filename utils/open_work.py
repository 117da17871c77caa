#!/usr/bin/env python3
"""Locks a work folder through a descriptor that run.sh keeps open, and prints the paths of its stages.

usage: open_work.py FD PID WORK EXPERIMENT CONF_DIR DATA
"""

import sys
from pathlib import Path

from emorec.config.files import Layout
from emorec.io.console import friendly_errors
from emorec.recipe.workdir import lock

with friendly_errors():
    descriptor, process, work, experiment, conf, data = sys.argv[1:]
    lock(int(descriptor), Path(work), int(process))
    print(*Layout.of(Path(work), experiment, [Path(conf)], data), sep="\n")
