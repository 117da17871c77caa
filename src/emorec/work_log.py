"""Where training and the steps show their work: a step's own log, or its terminal when run by hand."""

import logging

log = logging.getLogger("emorec.work")
log.propagate = False
log.setLevel(logging.INFO)
