"""The `emorec` command. Each subcommand imports what it needs only when it runs."""

import argparse
import os
from collections.abc import Sequence

from emorec.cli import compare, evaluate, init, predict, serve
from emorec.io.console import friendly_errors
from emorec.version import VERSION


def main(argv: Sequence[str] | None = None) -> None:
    # Work is parallel by process. Set before NumPy loads, this also spares starting its threads.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    parser = argparse.ArgumentParser(
        prog="emorec", description="Recognise emotion in speech.", suggest_on_error=True
    )
    parser.add_argument("--version", action="version", version=f"emorec {VERSION}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in (evaluate, predict, compare, serve, init):
        module.add_commands(commands)
    arguments = parser.parse_args(argv)
    with friendly_errors():
        arguments.run(arguments)
